import type { LineMetrics } from '../metric-line.ts';
import { isCounter } from '../reading.ts';

const MAX_NAMES = 1024;

/** What has been printed as `name=value` or in an object is not also taken from looser text. */
export class PlainNames {
  readonly #names = new Set<string>();
  readonly #possibleTotals = new Set<string>();

  has(name: string): boolean {
    return this.#names.has(name);
  }

  /**
   * Before any result, a first `epoch=10` may be the total, and must not silence the `Epoch 1/10` lines that follow.
   * Returns whether the line has such an epoch.
   */
  add(metrics: LineMetrics, isBeforeResults: boolean): boolean {
    let mayHaveTotal = false;
    for (const [name, value] of metrics) {
      if (this.#names.size + this.#possibleTotals.size >= MAX_NAMES) break;
      const isFirst = isBeforeResults && !this.#names.has(name) && !this.#possibleTotals.has(name);
      const mayBeTotal = isFirst && isCounter(name) && Number(value) > 1;
      (mayBeTotal ? this.#possibleTotals : this.#names).add(name);
      mayHaveTotal ||= mayBeTotal && name === 'epoch';
    }
    return mayHaveTotal;
  }
}
