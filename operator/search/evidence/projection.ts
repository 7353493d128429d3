import type { Observation } from '../contract.ts';
import { median } from '../numerics/statistics.ts';

/**
 * What each trial's first objective would be at the end. A trial that has only reached a rung is moved by the
 * median change, from that rung on, of the trials that went further. BOHB (Falkner et al. 2018) models one rung
 * at a time; this way every trial counts, and one model serves all rungs. Undefined where nothing is known yet.
 */
export function projectedValues(trials: Observation[]): (number | undefined)[] {
  const projected = trials.map(({ state, values }) => (state === 'complete' ? values?.[0] : undefined));
  const byRung = new Map<number, { trial: number; value: number; last: boolean }[]>();
  trials.forEach((trial, index) => {
    const curve = curveOf(trial);
    curve.forEach(({ iteration, value }, i) => {
      if (!byRung.has(iteration)) byRung.set(iteration, []);
      byRung.get(iteration)?.push({ trial: index, value, last: i === curve.length - 1 });
    });
  });

  let change = 0;
  for (const [, arrivals] of [...byRung].sort(([a], [b]) => b - a)) {
    const changes = arrivals.flatMap(({ trial, value }) => {
      const end = projected[trial];
      return end === undefined ? [] : [end - value];
    });
    if (changes.length > 0) change = median(changes);
    for (const { trial, value, last } of arrivals) if (last) projected[trial] ??= value + change;
  }
  return projected;
}

function curveOf({ state, rungs = [], values, iteration }: Observation): { iteration: number; value: number }[] {
  if (state === 'failed') return [];
  const curve = rungs.filter(({ value }) => Number.isFinite(value));
  const latest = values?.[0];
  return curve.length === 0 && state === 'cut' && latest !== undefined ? [{ iteration, value: latest }] : curve;
}
