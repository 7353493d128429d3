import type { Cause } from '../../engine/contract.ts';
import { ApiError, isTransient } from '../kube/api-error.ts';
import { persist } from '../kube/backoff.ts';
import { because } from '../reasons.ts';
import type { Site } from '../workers/site.ts';

/** An object of another owner has the name, as just after an experiment was deleted and made again. */
export class NameTaken extends Error {
  override readonly name = 'NameTaken';
}

/** Repeats writes until they are stored, and shows those that keep failing as one obstacle. */
export class WriteTrouble {
  readonly #site: Site;
  readonly #failing = new Map<string, Cause>();
  #told?: Cause;

  constructor(site: Site) {
    this.#site = site;
  }

  async insist(what: string, write: () => Promise<void>): Promise<void> {
    await persist(this.#site.signal, write, (error, failures) => {
      if (!(error instanceof ApiError || error instanceof NameTaken)) throw error;
      this.#site.log[failures === 1 ? 'info' : 'debug']({ problem: error.message }, `${what} was not written`);
      if (failures < (isTransient(error) ? 6 : 4)) return;
      const reason = error instanceof NameTaken ? 'NameTaken' : 'WriteFailed';
      this.#failing.set(what, because(reason, `cannot write ${what}: ${error.message}`));
      this.#tell();
    });
    if (this.#failing.delete(what)) this.#tell();
  }

  #tell(): void {
    const [cause] = this.#failing.values();
    if (cause?.message === this.#told?.message) return;
    this.#told = cause;
    this.#site.tell({ type: 'stall', key: 'writes', cause });
  }
}
