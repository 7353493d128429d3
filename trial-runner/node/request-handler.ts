import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { HostReply, HostRequest } from '../protocol/host.ts';
import { openPermissions } from './checkpoint.ts';
import { loadDriver } from './load.ts';
import { CurrentTrial, type Driver } from './trial.ts';
import { ContractError, RESCUE_FILE } from './wire.ts';

const OK = { type: 'ok' } as const;

export async function flushOutput(): Promise<void> {
  for (const stream of [process.stdout, process.stderr]) {
    if (stream.writableLength > 0) await new Promise((done) => stream.write('', done));
  }
}

/** The trainable's side of the host protocol, apart from the socket. */
export class RequestHandler {
  readonly #trial = new CurrentTrial();
  #driver: Driver | undefined;
  /** The latest step's result, until that step is saved in a checkpoint. */
  #unsaved: HostReply | undefined;

  async load(target: string): Promise<HostReply> {
    this.#driver = await loadDriver(target, this.#trial);
    return this.#driver.loaded;
  }

  async answer(request: Exclude<HostRequest, { type: 'exit' }>): Promise<HostReply> {
    const driver = this.#driver;
    if (!driver) throw new ContractError('load', 'the trainable is not loaded');
    switch (request.type) {
      case 'start':
        this.#unsaved = undefined;
        return (await driver.start(request)) ? OK : { type: 'declined' };
      case 'step': {
        const reply = await driver.step();
        if (reply.type === 'result') this.#unsaved = reply;
        return reply;
      }
      case 'save': {
        const saved = await driver.save(request.dir);
        this.#unsaved = undefined;
        return { type: 'saved', empty: !saved };
      }
      case 'export':
        await driver.export(request.dir);
        return OK;
      case 'end':
        this.#unsaved = undefined;
        await driver.end();
        await flushOutput();
        return OK;
    }
  }

  /** Saves after the runner has gone. The next attempt turns this into a checkpoint. */
  async rescue(): Promise<void> {
    const dir = this.#trial.request?.rescueDir;
    if (!dir || !this.#unsaved || !this.#driver?.loaded.canSave) return;
    mkdirSync(dir, { recursive: true });
    if (!(await this.#driver.save(dir))) return;
    const marker = join(dir, RESCUE_FILE);
    writeFileSync(marker, JSON.stringify({ iteration: this.#trial.iteration, result: this.#unsaved }));
    openPermissions(marker);
  }

  async cleanup(): Promise<void> {
    await this.#driver?.cleanup();
  }
}
