import type { HistoryChange } from '../contract.ts';
import { PackedTrials, sameCells } from '../history/packed-trials.ts';
import type { PackedChanges } from '../history/stored-history.ts';

/** So many trials take some milliseconds to pack or to send. */
export const BATCH_TRIALS = 500;

/** The main thread's copy of a history, from which a new thread is filled. It knows what its thread still lacks. */
export class HistoryCopy {
  readonly #store = new PackedTrials();
  #size = 0;
  #unsent: number[] = [];
  /** The sizes of the dictionaries that the thread has. Undefined when it has nothing. */
  #sent?: { names: number; choices: number };

  get size(): number {
    return this.#size;
  }

  get isSent(): boolean {
    return this.#sent !== undefined && this.#unsent.length === 0;
  }

  apply(changes: HistoryChange[]): void {
    for (const { trial, observation } of changes) {
      const [old, packed] = [this.#store.get(trial), this.#store.pack(observation)];
      if (sameCells(old, packed)) continue;
      this.#size += Math.sign(packed.length) - Math.sign(old.length);
      this.#store.set(trial, packed);
      this.#unsent.push(trial);
    }
  }

  /** The thread has lost everything. */
  markUnsent(): void {
    this.#sent = undefined;
    this.#unsent = [...this.#store.trials()];
  }

  /** The next changes to send, which count as sent from now on. */
  takeBatch(): PackedChanges {
    const { names, choices } = this.#store;
    const sent = this.#sent;
    this.#sent = { names: names.size, choices: choices.size };
    return {
      replace: !sent,
      names: names.from(sent?.names ?? 0),
      choices: choices.from(sent?.choices ?? 0),
      // Without `slice`, a message would copy the whole page that the trial is on.
      trials: this.#unsent.splice(0, BATCH_TRIALS).map((trial) => [trial, this.#store.get(trial).slice()]),
    };
  }
}
