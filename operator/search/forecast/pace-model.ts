import { subsample } from '../history/ranking.ts';
import { covariance } from '../numerics/kernel.ts';
import { fitKernel } from '../numerics/kernel-fit.ts';
import { Posterior } from '../numerics/posterior.ts';
import { deviation, mean } from '../numerics/statistics.ts';
import { inputOf, unorderedInputs } from '../samplers/model-input.ts';
import type { PointScore, SearchContext } from '../samplers/sampler.ts';
import type { Space } from '../space/space.ts';

const MAX_MODELLED = 40;

/** Predicts the logarithm of a configuration's seconds for an iteration, over those of a typical trial. */
export function paceModel({ history }: SearchContext, space: Space): PointScore {
  const timed = subsample(history.firstObjectiveOutcomes().successes(), MAX_MODELLED)
    .flatMap(({ trial }) => history.curveOf(trial) ?? [])
    .filter(({ pace }) => pace > 0);
  const logs = timed.map(({ pace }) => Math.log(pace));
  const [centre, spread] = [mean(logs), deviation(logs)];
  if (spread === 0 || space.axes.length === 0) return () => 0;
  const unordered = unorderedInputs(space);
  const inputs = timed.map(({ point }) => inputOf(point, unordered));
  const targets = Float64Array.from(logs, (log) => (log - centre) / spread);
  const { kernel, noise } = fitKernel(inputs, unordered, targets);
  const posterior = new Posterior(
    (a, b) => covariance(kernel, a, b),
    inputs.map((x, i) => ({ x, y: targets[i] as number, noise })),
  );
  return (point) => spread * posterior.predict(inputOf(point, unordered)).mean;
}
