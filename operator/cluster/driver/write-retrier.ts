import { because, type Cause } from '../../../reasons/table.ts';
import type { ExperimentContext } from '../context.ts';
import { ApiError, isTransient } from '../kube/api-error.ts';
import { retryUntilDone } from '../kube/backoff.ts';

/** An object of another owner has the name, as just after an experiment was deleted and created again. */
export class NameTaken extends Error {
  override readonly name = 'NameTaken';
}

/** Repeats writes until they are stored, and shows those that keep failing as one stall cause. */
export class WriteRetrier {
  readonly #context: ExperimentContext;
  readonly #failing = new Map<string, Cause>();
  #reported?: Cause;

  constructor(context: ExperimentContext) {
    this.#context = context;
  }

  async retryWrite(what: string, write: () => Promise<void>): Promise<void> {
    await retryUntilDone(this.#context.signal, write, (error, failures) => {
      if (!(error instanceof ApiError || error instanceof NameTaken)) throw error;
      this.#context.log[failures === 1 ? 'info' : 'debug']({ problem: error.message }, `cannot write ${what}`);
      if (failures < (isTransient(error) ? 6 : 4)) return;
      const reason = error instanceof NameTaken ? 'NameTaken' : 'WriteFailed';
      this.#failing.set(what, because(reason, `cannot write ${what}: ${error.message}`));
      this.#report();
    });
    if (this.#failing.delete(what)) this.#report();
  }

  #report(): void {
    const [cause] = this.#failing.values();
    if (cause?.message === this.#reported?.message) return;
    this.#reported = cause;
    this.#context.notify({ type: 'stall', key: 'writes', cause });
  }
}
