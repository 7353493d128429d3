import type { LineMetrics } from '../metric-line.ts';
import { isCounter } from '../reading.ts';

/** How long a step stays open for more rows, and for an `epoch` that the steps before it had. */
const QUIET_MS = 100;
const EPOCH_WAIT_MS = 2000;

/** A row of a CSV file, or an event. */
export interface Row {
  metrics: LineMetrics;
  step: unknown;
  /** When the script logged it, by the wall clock. */
  time?: number;
}

export const rowOf = (metrics: LineMetrics): Row => ({ metrics, step: metrics.get('step') ?? metrics.get('epoch') });

const hasEpoch = ({ metrics }: Row): boolean => metrics.has('epoch') || metrics.has('train/epoch');

/** Joins the consecutive rows of one step. Loggers write each scalar, or each call's scalars, as a row of its own. */
export class Steps {
  readonly #objective: string | undefined;
  readonly #onStep: (row: Row) => void;
  #open: Row | undefined;
  #changedAt = 0;
  #expectsEpoch = false;
  #lastResult: { step: unknown; value: unknown } | undefined;

  constructor(objective: string | undefined, onStep: (row: Row) => void) {
    this.#objective = objective;
    this.#onStep = onStep;
  }

  add(row: Row, now: number): void {
    if (this.#open && !this.#belongsTo(this.#open, row)) this.close();
    this.#changedAt = now;
    if (this.#open) for (const [name, value] of row.metrics) this.#open.metrics.set(name, value);
    else this.#open = row;
  }

  closeIfQuiet(now: number): void {
    const wait = this.#open && this.#expectsEpoch && !hasEpoch(this.#open) ? EPOCH_WAIT_MS : QUIET_MS;
    if (now - this.#changedAt >= wait) this.close();
  }

  close(): void {
    const row = this.#open;
    if (!row) return;
    this.#open = undefined;
    const { metrics, step } = row;
    const value = metrics.get(this.#objective ?? '');
    if (value !== undefined) {
      this.#expectsEpoch = hasEpoch(row);
      // A Trainer that evaluates once more after training logs its last result again. Without a step, all are at 0.
      if (step && this.#lastResult?.step === step && this.#lastResult.value === value)
        metrics.delete(this.#objective ?? '');
      this.#lastResult = { step, value };
    }
    if (row.time !== undefined && !metrics.has('step')) metrics.set('step', step);
    this.#onStep(row);
  }

  #belongsTo(open: Row, { metrics, step }: Row): boolean {
    if (step === undefined || step !== open.step) return false;
    const names = [...metrics.keys()];
    // An event with only `epoch` follows the scalars that it is about.
    if (names.every(isCounter)) return true;
    return names.every(
      (name) => !open.metrics.has(name) || (isCounter(name) && open.metrics.get(name) === metrics.get(name)),
    );
  }
}
