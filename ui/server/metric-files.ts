import type { Trial } from '../../operator/api/trial.ts';
import type { MetricCurves } from '../data.ts';
import type { Source } from './contract.ts';

const MOST_POINTS = 200;
const MOST_KEPT = 256;

/** Reads the curve of any metric from the trials' files, and again only for a trial that has moved on. */
export class MetricFiles {
  readonly #source: Source;
  readonly #kept = new Map<string, { state: string; curve: number[][] }>();

  constructor(source: Source) {
    this.#source = source;
  }

  async curves(trials: Trial[], metric: string): Promise<MetricCurves> {
    const curves: MetricCurves = [];
    for (const trial of trials) {
      const { attempt, iteration, phase } = trial.status ?? {};
      const [key, state] = [`${trial.spec.number} ${metric}`, `${attempt} ${iteration} ${phase}`];
      const kept = this.#kept.get(key);
      const curve = kept?.state === state ? kept.curve : await this.#read(trial, metric);
      this.#kept.delete(key);
      this.#kept.set(key, { state, curve });
      curves.push({ name: trial.metadata.name, curve });
    }
    for (const key of this.#kept
      .keys()
      .take(Math.max(0, this.#kept.size - MOST_KEPT))
      .toArray())
      this.#kept.delete(key);
    return curves;
  }

  async #read(trial: Trial, metric: string): Promise<number[][]> {
    const points: [number, number][] = [];
    await this.#source.forEachStep(trial, ({ iteration, metrics }) => {
      const value = metrics[metric];
      if (typeof value !== 'number') return;
      // An attempt that resumes from an earlier checkpoint replaces what came after that.
      while ((points.at(-1)?.[0] ?? -1) >= iteration) points.pop();
      points.push([iteration, value]);
    });
    const stride = Math.ceil(points.length / MOST_POINTS);
    return points.filter((_, i) => (points.length - 1 - i) % stride === 0);
  }
}
