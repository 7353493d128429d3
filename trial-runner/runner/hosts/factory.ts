import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { HOST_ENV, STYLE_VARIABLE } from '../../protocol/host.ts';
import type { Settings } from '../../protocol/orders.ts';
import type { Host, HostAnswer, RunnerOptions } from '../contract.ts';
import type { Notifier } from '../notifier.ts';
import { CommandHost } from './command/host.ts';
import { acceptConnection, ProcessHost } from './process-host.ts';
import { PYTHON_STACK_DEFAULTS } from './python-stacks.ts';
import { listen, type SocketServer } from './socket-server.ts';
import { StackServer } from './stack-server.ts';

/** Python buffers what it prints into a pipe, which would delay logs and a command's metrics. */
const COMMON_DEFAULTS = { PYTHONUNBUFFERED: '1', ...PYTHON_STACK_DEFAULTS };

const randomId = (bytes: number): string => randomBytes(bytes).toString('hex');

/** Starts the right kind of host for a trainable, and ends those that are left. */
export class HostFactory {
  readonly #options: RunnerOptions;
  readonly #warn: Notifier['warn'];
  readonly #live = new Set<Host & { exited: Promise<HostAnswer> }>();
  readonly #expected = new Map<string, ProcessHost>();
  #server: SocketServer | undefined;
  #stacks: StackServer | undefined;

  constructor(options: RunnerOptions, warn: Notifier['warn']) {
    this.#warn = warn;
    this.#options = options;
  }

  start(settings: Settings, env: Record<string, string>, defaults: Record<string, string>): Host {
    const { spawn, runDir, hostsDir, group } = this.#options;
    const launch = { env, defaults: { ...COMMON_DEFAULTS, ...defaults } };
    const host = settings.trainable.command
      ? new CommandHost({ spawn, settings, runDir, hostsDir, group: group?.(), warn: this.#warn, ...launch })
      : this.#startProcess(settings, launch.env, launch.defaults);
    this.#live.add(host);
    void host.exited.then(() => this.#live.delete(host));
    return host;
  }

  async close(): Promise<void> {
    const hosts = [...this.#live];
    for (const host of hosts) host.kill();
    await Promise.all(hosts.map((host) => host.exited));
    await this.#server?.close();
    await this.#stacks?.close();
    this.#server = this.#stacks = undefined;
  }

  #startProcess(
    { trainable: { node, python, interpreter, style }, stepTimeout, trialSeconds }: Settings,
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
    if (node !== undefined) this.#stacks ??= new StackServer(runDir, `${randomId(4)}.sock`);
    const address = {
      [HOST_ENV.socket]: this.#server.path,
      [HOST_ENV.id]: id,
      ...(style && { [STYLE_VARIABLE]: style }),
      ...(this.#stacks && { [HOST_ENV.stackSocket]: this.#stacks.path }),
      ...(this.#stacks && (stepTimeout || trialSeconds) && { [HOST_ENV.timed]: 'true' }),
    };
    const nodeStack = async (): Promise<string> => this.#stacks?.stackOf(id) ?? '';
    const host = new ProcessHost(spawn, { argv, env: { ...env, ...address }, defaults }, nodeStack);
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
