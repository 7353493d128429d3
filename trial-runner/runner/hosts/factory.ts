import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { HOST_ENV } from '../../protocol/host.ts';
import type { Settings } from '../../protocol/orders.ts';
import type { Host, HostAnswer, RunnerOptions } from '../contract.ts';
import { CommandHost } from './command/host.ts';
import { acceptConnection, ProcessHost } from './process-host.ts';
import { listen, type SocketServer } from './socket-server.ts';

/** Python buffers what it prints into a pipe, which would delay logs and a command's metrics. */
const COMMON_DEFAULTS = { PYTHONUNBUFFERED: '1' };

const randomId = (bytes: number): string => randomBytes(bytes).toString('hex');

/** Starts the right kind of host for a trainable, and ends those that are left. */
export class HostFactory {
  readonly #options: RunnerOptions;
  readonly #live = new Set<Host & { exited: Promise<HostAnswer> }>();
  readonly #expected = new Map<string, ProcessHost>();
  #server: SocketServer | undefined;

  constructor(options: RunnerOptions) {
    this.#options = options;
  }

  start(settings: Settings, env: Record<string, string>, defaults: Record<string, string>): Host {
    const { spawn, runDir } = this.#options;
    const launch = { env, defaults: { ...COMMON_DEFAULTS, ...defaults } };
    const host = settings.trainable.command
      ? new CommandHost({ spawn, settings, runDir, ...launch })
      : this.#startProcess(settings.trainable, launch.env, launch.defaults);
    this.#live.add(host);
    void host.exited.then(() => this.#live.delete(host));
    return host;
  }

  async close(): Promise<void> {
    const hosts = [...this.#live];
    for (const host of hosts) host.kill();
    await Promise.all(hosts.map((host) => host.exited));
    await this.#server?.close();
    this.#server = undefined;
  }

  #startProcess(
    { node, python, interpreter }: Settings['trainable'],
    env: Record<string, string>,
    defaults: Record<string, string>,
  ): ProcessHost {
    const { spawn, hostsDir, runDir } = this.#options;
    this.#server ??= listen(runDir, `${randomId(4)}.sock`, (socket) =>
      acceptConnection(socket, (id) => this.#claim(id)),
    );
    const argv =
      node === undefined
        ? [...(interpreter ?? ['python3']), join(hostsDir, 'python', 'host.py'), python ?? '']
        : [...(interpreter ?? ['node']), join(hostsDir, 'node-host.mjs'), node];
    // Any user may connect, so the id is a secret that only this host is given.
    const id = randomId(16);
    const address = { [HOST_ENV.socket]: this.#server.path, [HOST_ENV.id]: id };
    const host = new ProcessHost(spawn, { argv, env: { ...env, ...address }, defaults });
    this.#expected.set(id, host);
    void host.exited.then(() => this.#expected.delete(id));
    return host;
  }

  #claim(id: string): ProcessHost | undefined {
    const host = this.#expected.get(id);
    this.#expected.delete(id);
    return host;
  }
}
