import type { Recorder } from '../record/recorder.ts';

const MAX_HOLD_MS = 2000;

/**
 * The pods that the engine has stopped. While a status is being written, one that can write the record is kept a
 * moment longer, so that an experiment's last status needs no helper pod.
 */
export class LeavingPods {
  readonly #recorder: Recorder | undefined;
  readonly #stop: (worker: string) => void;
  readonly #workers = new Set<string>();
  #timer?: NodeJS.Timeout;

  constructor(recorder: Recorder | undefined, stop: (worker: string) => void) {
    this.#recorder = recorder;
    this.#stop = stop;
  }

  add(worker: string): void {
    this.#workers.add(worker);
  }

  /** Call it after each decision. `mayHold` is false when another pod is about to need the GPU. */
  release(mayHold: boolean): void {
    for (const worker of this.#workers) {
      if (mayHold && this.#recorder?.client.uses(worker)) continue;
      this.#workers.delete(worker);
      this.#recorder?.flush(worker);
      this.#recorder?.client.stopUsing(worker);
      // `workerGone` may follow at once, and the engine must get no input until all its commands are executed.
      queueMicrotask(() => this.#stop(worker));
    }
    if (this.#workers.size > 0) this.#timer ??= setTimeout(() => this.release(false), MAX_HOLD_MS).unref();
    else {
      clearTimeout(this.#timer);
      this.#timer = undefined;
    }
  }
}
