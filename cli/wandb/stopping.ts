import type { SpecInput } from '../../operator/api/spec.ts';
import type { Findings } from '../conversion/findings.ts';
import type { Sweep } from './schema.ts';

const FIELD = 'early_terminate';
const MAX_FACTOR = 100;

/** W&B's hyperband has one bracket, pauses nothing and never waits, so it is what Tunelet calls `asha`. */
export function convertStopping({ early_terminate: rule, metric }: Sweep, findings: Findings): SpecInput['scheduler'] {
  if (!rule) return undefined;
  if (!metric) findings.refuse('metric', `is required, since ${FIELD} compares runs by it`);
  const { min_iter: least, max_iter: most, s, eta } = rule;
  const bands = most && s ? bandsBelow(most, s, eta) : undefined;
  const first = bands ? bands[0] : least;
  if (first === undefined) {
    findings.refuse(FIELD, bands ? 'max_iter must be at least eta' : 'needs min_iter, or max_iter and s');
    return undefined;
  }
  if (bands && least) findings.noteDifference(`${FIELD}.min_iter`, 'is dropped, since max_iter and s set the brackets');
  if (most && !s) findings.noteDifference(`${FIELD}.max_iter`, 'is dropped, since it needs s');
  const factor = Math.min(MAX_FACTOR, Math.max(2, Math.round(eta)));
  if (factor !== eta) findings.warn(`${FIELD}.eta`, `must be whole and at most ${MAX_FACTOR} here, so it is ${factor}`);
  const rungs = [0, 1, 2].map((rung) => first * factor ** rung).join(', ');
  findings.noteDifference(
    FIELD,
    `hyperband becomes scheduler.asha, which compares trials after ${rungs}, ... logged values of ${metric?.name}` +
      `${bands ? `; W&B only after ${bands.join(', ')}` : ''}. It decides at once and keeps the best 1/${factor}. ` +
      'W&B checks every few minutes and is more lenient, so more trials stop here',
  );
  return { asha: { minIterations: first, reductionFactor: factor } };
}

function bandsBelow(most: number, count: number, eta: number): number[] {
  const bands: number[] = [];
  for (let band = most / eta; band >= 1 && bands.length < Math.min(count, 100); band /= eta)
    bands.unshift(Math.floor(band));
  return bands;
}
