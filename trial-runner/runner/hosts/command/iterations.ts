import type { LineMetrics } from './metric-line.ts';
import { isCounter, isLogged, isResult, isRounded, type Reading, type Source } from './reading.ts';

/** Lines that never end an iteration must not fill the memory with endless names or huge values. */
const MAX_NAMES = 1024;
const MAX_VALUE_CHARS = 1024;

export interface Iteration {
  metrics: LineMetrics;
  seconds: number;
}

function mergeInto(target: LineMetrics, metrics: LineMetrics): LineMetrics {
  for (const [name, value] of metrics) {
    const isSmall = typeof value === 'number' || JSON.stringify(value).length <= MAX_VALUE_CHARS;
    if (isSmall && (target.size < MAX_NAMES || target.has(name))) target.set(name, value);
  }
  return target;
}

/**
 * Groups metric lines into iterations. A line with the objective opens an iteration, which also gets the metrics that
 * were printed since the previous one. While it is open, a line with only new names joins it too, because scripts print
 * the objective first as often as last.
 */
export class Iterations {
  readonly #objective: string | undefined;
  readonly #countIn: Record<Source, number> = { output: 0, file: 0, csv: 0, events: 0 };
  readonly #closed: Iteration[] = [];
  #open: Iteration | undefined;
  #unassigned: LineMetrics = new Map();
  #count = 0;
  /** The script prints `tunelet:ready` at the end of each iteration, so the ends need not be guessed. */
  #hasExplicitEnds = false;
  #since: number;

  constructor(objective: string | undefined, now: number) {
    this.#objective = objective;
    this.#since = now;
  }

  /** The iterations that are complete and have not been taken, oldest first. */
  get closed(): readonly Iteration[] {
    return this.#closed;
  }

  /** The metrics that belong to no iteration yet. */
  get unassigned(): LineMetrics {
    return this.#unassigned;
  }

  /** How many iterations have been opened. */
  get count(): number {
    return this.#count;
  }

  get isOpen(): boolean {
    return this.#open !== undefined;
  }

  add({ metrics, source, at }: Reading): void {
    if (isResult(metrics, this.#objective)) {
      this.#countIn[source] += 1;
      // A script may both print its metrics and write them to its file. That is still one iteration.
      if (this.#countIn[source] > this.#count) this.#begin(metrics, at);
      else this.#addRepeat(metrics, source);
    } else if (this.#open && this.#joins(this.#open.metrics, metrics)) {
      mergeInto(this.#open.metrics, metrics);
    } else {
      this.closeByGuess();
      mergeInto(this.#unassigned, metrics);
    }
  }

  /** The latest result has come again, perhaps with more digits. If it has been taken, these may be the final metrics. */
  refineLast(metrics: LineMetrics): void {
    mergeInto(this.#untaken(0) ?? this.#unassigned, metrics);
  }

  takeClosed(): Iteration | undefined {
    return this.#closed.shift();
  }

  close(): void {
    if (this.#open) this.#closed.push(this.#open);
    this.#open = undefined;
  }

  /** Closes the open iteration, unless the script itself says where its iterations end. */
  closeByGuess(): void {
    if (!this.#hasExplicitEnds) this.close();
  }

  stopGuessing(): void {
    this.#hasExplicitEnds = true;
  }

  /** The script was waiting until now, and that time is not part of its next iteration. */
  resume(now: number): void {
    this.#since = now;
  }

  #joins(open: LineMetrics, metrics: LineMetrics): boolean {
    // A first epoch that falls was the total, from the script's echo of its settings.
    const wasTotal = (name: string): boolean =>
      this.#count === 1 && name === 'epoch' && Number(metrics.get(name)) < Number(open.get(name));
    return metrics.keys().every((name) => !open.has(name) || wasTotal(name));
  }

  #begin(metrics: LineMetrics, now: number): void {
    this.close();
    this.#open = { metrics: mergeInto(this.#unassigned, metrics), seconds: Math.max(0, now - this.#since) / 1000 };
    if (this.#objective !== undefined) this.#open.metrics.set(this.#objective, metrics.get(this.#objective));
    this.#unassigned = new Map();
    this.#since = now;
    this.#count += 1;
  }

  /** Adds to an iteration that another source has already opened. A log's values replace printed, rounded ones. */
  #addRepeat(metrics: LineMetrics, source: Source): void {
    const target = this.#untaken(this.#count - this.#countIn[source]);
    const objective = this.#objective ?? '';
    const isExact = target && isLogged(source) && isRounded(target.get(objective), metrics.get(objective));
    // If that iteration has already been taken, the next one gets the new metrics, but not a log's old step.
    const isNew = (name: string): boolean =>
      name !== objective && (target ? !target.has(name) : !(isLogged(source) && isCounter(name)));
    const isKept = (name: string): boolean => isNew(name) || (isExact === true && !isCounter(name));
    mergeInto(target ?? this.#unassigned, new Map([...metrics].filter(([name]) => isKept(name))));
  }

  /** The metrics of the iteration that is `age` before the latest, unless it has been taken. */
  #untaken(age: number): LineMetrics | undefined {
    if (this.#open && age === 0) return this.#open.metrics;
    return this.#closed[this.#closed.length - age - (this.#open ? 0 : 1)]?.metrics;
  }
}
