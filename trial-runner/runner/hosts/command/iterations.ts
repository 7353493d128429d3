import type { LineMetrics } from './metric-line.ts';

/** Endless names, or huge values, in lines that never end an iteration must not fill the memory. */
const MAX_NAMES = 1024;
const MAX_VALUE_CHARS = 1024;

export type Source = 'output' | 'file';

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
 * Groups metric lines into iterations. A line with the objective opens one, which takes in what was printed since the
 * last. While it is open, a line with only new names joins it too: scripts print the objective first as often as last.
 */
export class Iterations {
  readonly closed: Iteration[] = [];
  /** What no iteration has taken yet. */
  loose: LineMetrics = new Map();
  count = 0;
  /** Set once the script is known to mark the ends of its iterations, so that they need not be guessed. */
  marked = false;
  readonly #objective: string | undefined;
  readonly #countIn: Record<Source, number> = { output: 0, file: 0 };
  #open: Iteration | undefined;
  #since: number;

  constructor(objective: string | undefined, now: number) {
    this.#objective = objective;
    this.#since = now;
  }

  get isOpen(): boolean {
    return this.#open !== undefined;
  }

  add(metrics: LineMetrics, source: Source, now: number): void {
    if (this.#isIteration(metrics)) {
      this.#countIn[source] += 1;
      // A script that prints its metrics and writes them to its file has done each iteration once.
      if (this.#countIn[source] > this.count) this.#begin(metrics, now);
      else this.#addEcho(metrics, source);
    } else if (this.#open && ![...metrics.keys()].some((name) => this.#open?.metrics.has(name))) {
      mergeInto(this.#open.metrics, metrics);
    } else {
      if (!this.marked) this.close();
      mergeInto(this.loose, metrics);
    }
  }

  close(): void {
    if (this.#open) this.closed.push(this.#open);
    this.#open = undefined;
  }

  /** The script was waiting until now, which is no part of its next iteration. */
  resume(now: number): void {
    this.#since = now;
  }

  #isIteration(metrics: LineMetrics): boolean {
    if (this.#objective !== undefined) return typeof metrics.get(this.#objective) === 'number';
    return [...metrics.values()].some((value) => typeof value === 'number');
  }

  #begin(metrics: LineMetrics, now: number): void {
    this.close();
    this.#open = { metrics: mergeInto(this.loose, metrics), seconds: (now - this.#since) / 1000 };
    if (this.#objective !== undefined) this.#open.metrics.set(this.#objective, metrics.get(this.#objective));
    this.loose = new Map();
    this.#since = now;
    this.count += 1;
  }

  #addEcho(metrics: LineMetrics, source: Source): void {
    // Its iteration may be waiting still, or be gone, and then the next one takes what is new.
    const all = this.#open ? [...this.closed, this.#open] : this.closed;
    const target = all[all.length - 1 - (this.count - this.#countIn[source])]?.metrics ?? this.loose;
    const isNew = (name: string): boolean => name !== this.#objective && (target === this.loose || !target.has(name));
    mergeInto(target, new Map([...metrics].filter(([name]) => isNew(name))));
  }
}
