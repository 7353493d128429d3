import type { Outcomes } from '../history/outcomes.ts';
import { type Outcome, ranked, rankingOf, subsample, succeeded } from '../history/ranking.ts';
import { usefulPrior } from '../history/warm-start.ts';
import { covariance } from '../numerics/kernel.ts';
import { fitKernel } from '../numerics/kernel-fit.ts';
import { logExpectedImprovement } from '../numerics/normal.ts';
import { type Covariance, Posterior } from '../numerics/posterior.ts';
import { warpOf } from '../numerics/warp.ts';
import type { Point } from '../space/space.ts';
import { optimizeAcquisition } from './acquisition.ts';
import { defaultPrior } from './default-prior.ts';
import { MAX_CLASSIFIED, withFailureRisk } from './failure-risk.ts';
import { initialDesign } from './initial-design.ts';
import { inputOf, unorderedInputs } from './model-input.ts';
import type { PointScore, SampleContext } from './sampler.ts';
import { sampleSobol } from './sobol.ts';

/** A model costs the cube of its number of points, so these limit the time of a suggestion. */
const MAX_MODELLED = 150;
const MAX_FITTED = 80;
const MAX_RUNNING = 64;
/** How many of the latest trials show whether the search is learning anything. */
const RECENT = 6;

/** A successful trial, of this experiment or of a warm start. */
interface Row extends Outcome {
  own: boolean;
}

/**
 * A factor on the model's uncertainty. A result that exactly equals another shows a plateau, such as an accuracy at
 * chance or a small validation set. The model takes that for precision and would stay there, so ties widen the search.
 */
export function explorationScale(outcomes: Outcomes, known: Outcome[]): number {
  const isTied = ({ loss }: Outcome): boolean => known.filter((other) => other.loss === loss).length > 1;
  return 1 + outcomes.last(RECENT).filter(isTied).length / 2;
}

/** `rows` has the best first. */
function expectedImprovement(context: SampleContext, outcomes: Outcomes, rows: Row[]): PointScore {
  // Under a warm start, one more input says whose trial it is.
  const unordered = unorderedInputs(context.space, ...(rows.every(({ own }) => own) ? [] : ['unordered' as const]));
  const warp = warpOf(rows.map(({ loss }) => loss));
  const measured = rows.map((row) => ({
    ...row,
    x: inputOf(row.point, unordered, Number(row.own)),
    y: warp.to(row.loss),
  }));
  const fitted = subsample(rankingOf(measured), MAX_FITTED);
  const { kernel, noise } = fitKernel(
    fitted.map(({ x }) => x),
    unordered,
    Float64Array.from(fitted, ({ y }) => y),
  );
  const kernelCovariance: Covariance = (a, b) => covariance(kernel, a, b);
  const measurements = measured.map(({ x, y }) => ({ x, y, noise }));
  const known = new Posterior(kernelCovariance, measurements);
  // A running trial is assumed to end as predicted, which leaves nothing to gain near it (Ginsbourger et al. 2010).
  const running = outcomes.lastRunning(MAX_RUNNING).map((point) => inputOf(point, unordered, 1));
  const assumed = running.map((x) => ({ x, y: known.predict(x).mean, noise: 0 }));
  const posterior = assumed.length > 0 ? new Posterior(kernelCovariance, [...measurements, ...assumed]) : known;
  const own = measured.filter((row) => row.own);
  const leaders = (own.length > 0 ? own : measured).slice(0, 10).map(({ x }) => x);
  // The best prediction, not the best measurement, which under noise is partly luck.
  const best = Math.min(...[...leaders, ...running].map((x) => known.predict(x).mean));
  const scale = explorationScale(outcomes, own);
  return (point) => {
    const { mean, deviation } = posterior.predict(inputOf(point, unordered, 1));
    return logExpectedImprovement(mean, scale * deviation, best);
  };
}

/** Bayesian optimisation: log expected improvement under a Gaussian process, weighted by the probability of success. */
export function sampleGp(context: SampleContext): Point[] {
  const { space, index, random, promise } = context;
  const [outcomes, earlier] = [context.history.outcomes(index), context.prior.outcomes(index)];
  const initial = initialDesign(context, outcomes, earlier);
  if (initial) return initial;

  const prior = usefulPrior(earlier, outcomes);
  const own = [...subsample(outcomes.successes(), MAX_MODELLED), ...outcomes.lastFailures(MAX_CLASSIFIED)];
  const all = [...prior.map((row) => ({ ...row, own: false })), ...own.map((row) => ({ ...row, own: true }))];
  const rows = ranked(all.filter(succeeded));
  // While most results tie with the best, a model has no slope to follow, and would only visit the corners.
  if (rows[0]?.loss === rows[rows.length >> 1]?.loss) return [...sampleSobol(context)];
  const improvement = promise && prior.length === 0 ? promise : expectedImprovement(context, outcomes, rows);
  const acquisition = withFailureRisk(improvement, space, all, outcomes.last(10));
  const nearDefaults = defaultPrior(context, outcomes);
  const score: PointScore = (point) => acquisition(point) + nearDefaults(point);
  return optimizeAcquisition({
    space,
    score,
    startPoints: rows.slice(0, 5).map(({ point }) => point),
    evaluations: (promise ? 0.5 : 1) * Math.min(1000, 200 + 60 * space.free.length),
    random,
  });
}
