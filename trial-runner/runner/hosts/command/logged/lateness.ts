import type { Warn } from '../reading.ts';

/** This many results at once, this long after they were due, show a writer that buffers. */
const BURST = 3;
const LATE_MS = 10_000;
/** A table has no times, and a slow start may be followed by quick epochs. So only a long wait is telling. */
const LATE_TABLE_MS = 30_000;

const ADVICE = {
  csv: 'Write each row when it is known, and flush the file.',
  events: "Call the writer's flush() after each evaluation.",
};

/** Warns of a log that is written so late that a scheduler or a budget cannot stop the script in time. */
export class Lateness {
  readonly #source: keyof typeof ADVICE;
  readonly #warn: Warn;
  readonly #began = Date.now();
  #lastWrite: number | undefined;

  constructor(source: keyof typeof ADVICE, warn: Warn) {
    this.#source = source;
    this.#warn = warn;
  }

  /** The file exists, and may still be empty. */
  onFound(): void {
    this.#lastWrite ??= Date.now();
  }

  /** `times` has an entry for each result in one read: when it was logged, if the file says so. */
  onRead(times: (number | undefined)[]): void {
    const now = Date.now();
    const [first] = times;
    const delay = now - (first ?? this.#lastWrite ?? this.#began);
    const limit = first === undefined ? LATE_TABLE_MS : LATE_MS;
    // The file's own times show that the results were spread out, and that it is not the runner that was held up.
    const span = first === undefined ? delay : (times.at(-1) ?? first) - first;
    this.#lastWrite = now;
    if (times.length < BURST || delay < limit || span < LATE_MS / 2) return;
    const problem = `${times.length} results reached the ${this.#source === 'csv' ? 'CSV' : 'event'} file at once, up to ${Math.round(delay / 1000)} s late.`;
    const effect = 'A trial trains on meanwhile, so it is stopped too late, and its model may be newer than its value.';
    this.#warn('MetricsLate', this.#source, `${problem} ${effect} ${ADVICE[this.#source]}`);
  }
}
