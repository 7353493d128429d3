import { type Outcome, ranked, rankingOf, subsample, succeeded } from '../history/ranking.ts';
import { usefulPrior } from '../history/warm-start.ts';
import { classifier } from '../numerics/classifier.ts';
import { covariance } from '../numerics/kernel.ts';
import { fitKernel } from '../numerics/kernel-fit.ts';
import { logExpectedImprovement } from '../numerics/normal.ts';
import { type Covariance, Posterior } from '../numerics/posterior.ts';
import { clamp } from '../numerics/statistics.ts';
import { logWarp, noWarp } from '../numerics/warp.ts';
import { shuffled } from '../random-source.ts';
import type { Point, Space } from '../space/space.ts';
import { optimizeAcquisition } from './acquisition.ts';
import { initialDesign } from './initial-design.ts';
import { neglectedChoices } from './neglected-choices.ts';
import type { SampleContext } from './sampler.ts';

/** A model costs the cube of its number of points, so these limit the time of a suggestion. */
const MAX_MODELLED = 150;
const MAX_FITTED = 80;
const MAX_RUNNING = 64;
const MAX_NEGLECTED = 32;

/** The exponent of the probability of success. It is far higher below the lowest acceptable probability. */
const SUCCESS_EXPONENT = { usual: 2, strict: 50 };
/** Failure is nearly certain or nearly impossible at most points, and the boundary between them is smooth. */
const FAILURE_BOUNDARY = { sharpness: 300, smoothing: 0.3, maxWeight: 3 };
/** A model is least sure at the bounds and so visits them too often, while people put the best inside their ranges. */
const EDGE_PENALTY = 0.5;

interface Row extends Outcome {
  x: Float64Array;
  own: boolean;
}

/** A logarithm, so that scores add up. */
type Score = (x: Float64Array) => number;

const inputs = (rows: Row[]): Float64Array[] => rows.map(({ x }) => x);
const losses = (rows: Row[]): number[] => rows.map(({ loss }) => loss);

/** The model's input: the positions, and under a warm start one more that says whose trial it is. */
function inputOf(point: Point, unordered: Uint8Array, own: boolean): Float64Array {
  const x = new Float64Array(unordered.length).fill(Number(own));
  for (let i = 0; i < point.length; i++) {
    const inactive = unordered[i] ? -1 : 0.5;
    x[i] = Number.isNaN(point[i]) ? inactive : (point[i] as number);
  }
  return x;
}

function expectedImprovement(
  measured: Row[],
  running: Float64Array[],
  unordered: Uint8Array,
  explorationScale: number,
): Score {
  const fitted = subsample(rankingOf(measured), MAX_FITTED);
  const { kernel, noise, logOffset } = fitKernel(inputs(fitted), unordered, logWarp(losses(fitted)), {
    tryShortScale: true,
  });
  const { targets } = logWarp(losses(measured))(logOffset);
  const kernelCovariance: Covariance = (a, b) => covariance(kernel, a, b);
  const measurements = measured.map(({ x }, i) => ({ x, y: targets[i] as number, noise }));
  const known = new Posterior(kernelCovariance, measurements);
  // A running trial is assumed to end as predicted, which leaves nothing to gain near it (Ginsbourger et al. 2010).
  const assumed = running.map((x) => ({ x, y: known.predict(x).mean, noise: 0 }));
  const posterior = assumed.length > 0 ? new Posterior(kernelCovariance, [...measurements, ...assumed]) : known;
  const own = measured.filter((row) => row.own);
  const bestInputs = inputs(own.length > 0 ? own : measured).slice(0, 10);
  // The best prediction, not the best measurement, which under noise is partly luck.
  const best = Math.min(...[...bestInputs, ...running].map((x) => known.predict(x).mean));
  return (x) => {
    const { mean, deviation } = posterior.predict(x);
    return logExpectedImprovement(mean, explorationScale * deviation, best);
  };
}

/** Failures get their own model. As very bad losses they would spoil the fit near a cliff, where the best often is. */
function successModel(rows: Row[], unordered: Uint8Array): Score {
  const failed = rows.filter((row) => !succeeded(row));
  // The latest failures lie nearest to where the search is now.
  const kept = failed.slice(-Math.max(MAX_FITTED / 2, MAX_FITTED - (rows.length - failed.length)));
  kept.push(...subsample(rankingOf(rows.filter(succeeded)), MAX_FITTED - kept.length));
  const labels = kept.map((row) => (succeeded(row) ? 1 : -1));
  const { kernel } = fitKernel(inputs(kept), unordered, noWarp(labels));
  const weights = kernel.weights.map((weight) =>
    Math.min(weight * FAILURE_BOUNDARY.smoothing, FAILURE_BOUNDARY.maxWeight),
  );
  const smooth = { ...kernel, weights };
  return classifier((a, b) => FAILURE_BOUNDARY.sharpness * covariance(smooth, a, b), inputs(kept), labels);
}

/**
 * Beyond a cliff the predicted loss keeps improving, so a small probability of success there can outweigh every safe
 * point. Therefore a trial needs a minimum probability, which rises with the number of recent failures.
 */
function withFailureRisk(improvement: Score, success: Score, latest: Outcome[]): Score {
  const failures = latest.filter((outcome) => !succeeded(outcome)).length;
  const logMinimum = Math.log(Math.min(0.9, 0.3 + failures / 10));
  return (x) => {
    const [logEI, logProbability] = [improvement(x), success(x)];
    // Once the model is sure, the safe points' logarithms run into the thousands, which no penalty could match.
    const bounded = logEI > -6 ? logEI : -6 - Math.log(-5 - logEI);
    return (
      bounded +
      SUCCESS_EXPONENT.usual * logProbability +
      SUCCESS_EXPONENT.strict * Math.min(0, logProbability - logMinimum)
    );
  };
}

/** About 1 for each axis on which the point lies at a bound, and nearly 0 a little way in. */
function closenessToBounds({ free, axes }: Space, point: Point): number {
  return free.reduce((sum, i) => sum + ((axes[i]?.ordered && (2 * (point[i] as number) - 1) ** 8) || 0), 0);
}

/** Bayesian optimisation: log expected improvement under a Gaussian process, weighted by the probability of success. */
export function sampleGp(context: SampleContext): Point[] {
  const { request, space, index, random } = context;
  const [outcomes, earlier] = [context.history.outcomes(index), context.prior.outcomes(index)];
  const initial = initialDesign(context, outcomes, earlier);
  if (initial) return initial;

  const prior = usefulPrior(earlier, outcomes);
  const unordered = Uint8Array.from([
    ...space.axes.map(({ ordered }) => Number(!ordered)),
    ...(prior.length ? [1] : []),
  ]);
  const rowsOf = (chosen: Outcome[], own: boolean): Row[] =>
    chosen.map(({ point, loss }) => ({ point, loss, own, x: inputOf(point, unordered, own) }));
  const rows = [
    ...rowsOf(prior, false),
    ...rowsOf([...subsample(outcomes.successes(), MAX_MODELLED), ...outcomes.lastFailures(MAX_FITTED)], true),
  ];
  const measured = ranked(rows.filter(succeeded));
  const running = outcomes.lastRunning(MAX_RUNNING).map((point) => inputOf(point, unordered, true));

  // Exploration helps only later trials, so it is halved over the budget's second half.
  const explorationScale = clamp(1.5 - request.number / (request.trials ?? Number.POSITIVE_INFINITY), 0.5, 1);
  const improvement = expectedImprovement(measured, running, unordered, explorationScale);
  const acquisition = rows.every(succeeded)
    ? improvement
    : withFailureRisk(improvement, successModel(rows, unordered), outcomes.last(10));
  const score = (point: Point): number =>
    acquisition(inputOf(point, unordered, true)) - EDGE_PENALTY * closenessToBounds(space, point);
  const neglected = shuffled(neglectedChoices(context, outcomes), random)
    .slice(0, MAX_NEGLECTED)
    .map((point) => ({ point, score: score(point) }));
  const maxima = optimizeAcquisition({
    space,
    score,
    startPoints: measured.slice(0, 5).map(({ point }) => point),
    evaluations: Math.min(1000, 200 + 60 * space.free.length),
    random,
  });
  return [...neglected.sort((a, b) => b.score - a.score).map(({ point }) => point), ...maxima];
}
