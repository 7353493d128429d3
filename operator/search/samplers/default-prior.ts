import { defaultValues } from '../../api/initial-points.ts';
import type { Outcomes } from '../history/outcomes.ts';
import type { Point } from '../space/space.ts';
import type { PointScore, SampleContext } from './sampler.ts';

const DEFAULTS_TRIAL = 0;
/** The prior's standard deviation, as a share of each range. */
const WIDTH = 0.25;
/** It is gone after this many trials. A stronger or longer one made the search worse even with good defaults. */
const FADES_BY = 16;
/** The defaults are compared with so many trials after theirs, and lose all trust once 3 of those are as good. */
const [COMPARED, ALLOWED_BETTER] = [8, 3];

/** With NaN for a parameter that has no default. Undefined if none has one. */
export function defaultPoint({ space }: SampleContext): Point | undefined {
  const point = space.encode(defaultValues(space.parameters));
  return point.every(Number.isNaN) ? undefined : point;
}

function trustInDefaults(outcomes: Outcomes): number {
  if (outcomes.trials[0] !== DEFAULTS_TRIAL) return 1;
  const next = outcomes.trials.subarray(1, 1 + COMPARED);
  const better = next.filter((trial) => outcomes.lossOf(trial) <= outcomes.lossOf(DEFAULTS_TRIAL)).length;
  return Math.max(0, 1 - better / ALLOWED_BETTER);
}

/** The logarithm of a fading weight on the acquisition function, after Hvarfner et al. 2022, "πBO". */
export function defaultPrior(context: SampleContext, outcomes: Outcomes): PointScore {
  const centre = defaultPoint(context);
  if (!centre) return () => 0;
  const { axes, free } = context.space;
  const strength = 0.5 * trustInDefaults(outcomes) * Math.max(0, 1 - context.index / FADES_BY);
  return (point) => {
    let total = 0;
    for (const i of free) {
      const gap = (point[i] as number) - (centre[i] as number);
      if (gap) total += axes[i]?.ordered ? 0.5 * (gap / WIDTH) ** 2 : 1;
    }
    return -strength * total;
  };
}
