import type { LineMetrics } from './metric-line.ts';

/** Lines that never end an iteration must not fill the memory with endless names or huge values. */
const MAX_NAMES = 1024;
const MAX_VALUE_CHARS = 1024;

/** Where a line came from: what the script printed, or `metrics.file`. */
export type LineSource = 'output' | 'file';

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
  readonly #countIn: Record<LineSource, number> = { output: 0, file: 0 };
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

  add(metrics: LineMetrics, source: LineSource, now: number): void {
    if (this.#isIteration(metrics)) {
      this.#countIn[source] += 1;
      // A script may both print its metrics and write them to its file. That is still one iteration.
      if (this.#countIn[source] > this.#count) this.#begin(metrics, now);
      else this.#addRepeat(metrics, source);
    } else if (this.#open && ![...metrics.keys()].some((name) => this.#open?.metrics.has(name))) {
      mergeInto(this.#open.metrics, metrics);
    } else {
      this.closeByGuess();
      mergeInto(this.#unassigned, metrics);
    }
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

  #isIteration(metrics: LineMetrics): boolean {
    if (this.#objective !== undefined) return typeof metrics.get(this.#objective) === 'number';
    return [...metrics.values()].some((value) => typeof value === 'number');
  }

  #begin(metrics: LineMetrics, now: number): void {
    this.close();
    this.#open = { metrics: mergeInto(this.#unassigned, metrics), seconds: (now - this.#since) / 1000 };
    if (this.#objective !== undefined) this.#open.metrics.set(this.#objective, metrics.get(this.#objective));
    this.#unassigned = new Map();
    this.#since = now;
    this.#count += 1;
  }

  /** Adds a line about an iteration that the other source has already opened. */
  #addRepeat(metrics: LineMetrics, source: LineSource): void {
    // If that iteration has already been taken, the next one gets the new metrics.
    const all = this.#open ? [...this.#closed, this.#open] : this.#closed;
    const target = all[all.length - 1 - (this.#count - this.#countIn[source])]?.metrics ?? this.#unassigned;
    const isNew = (name: string): boolean =>
      name !== this.#objective && (target === this.#unassigned || !target.has(name));
    mergeInto(target, new Map([...metrics].filter(([name]) => isNew(name))));
  }
}
