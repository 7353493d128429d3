import type { LineMetrics } from '../metric-line.ts';
import { isCounter } from '../reading.ts';

/**
 * Tells the new rows of a CSV file from those that a rewrite brings back. Lightning rewrites its file to add a column,
 * and pandas to add a row.
 */
export class SeenRows {
  readonly #objective: string | undefined;
  /** How often each row has been in one version of the file, and how often it is in this version so far. */
  readonly #most = new Map<string, number>();
  readonly #now = new Map<string, number>();
  #rows = 0;

  constructor(objective: string | undefined) {
    this.#objective = objective;
  }

  /** The rows of this version so far. */
  get rows(): number {
    return this.#rows;
  }

  onRewrite(): void {
    this.#now.clear();
    this.#rows = 0;
  }

  forget(): void {
    this.onRewrite();
    this.#most.clear();
  }

  isNew(row: LineMetrics): boolean {
    // A later version may fill in other cells of a result, or put the columns in another order.
    const hasObjective = this.#objective !== undefined && row.has(this.#objective);
    const cells = [...row].filter(([name]) => !hasObjective || name === this.#objective || isCounter(name));
    const key = cells
      .map(([name, value]) => `${name}=${value}`)
      .sort()
      .join();
    // A file that starts with another row has been started again, and a value in it may come a second time.
    if (this.#rows++ === 0 && !this.#most.has(key) && !cells.some(([name]) => isCounter(name))) this.#most.clear();
    const count = (this.#now.get(key) ?? 0) + 1;
    this.#now.set(key, count);
    if (count <= (this.#most.get(key) ?? 0)) return false;
    this.#most.set(key, count);
    return true;
  }
}
