import { gather, type Outcome, ranked, succeeded, thinned, usefulPrior } from '../evidence/evidence.ts';
import { classifier } from '../numerics/classifier.ts';
import { covariance } from '../numerics/kernel.ts';
import { fitKernel } from '../numerics/kernel-fit.ts';
import { logExpectedImprovement } from '../numerics/normal.ts';
import { type Covariance, Posterior } from '../numerics/posterior.ts';
import { clamp } from '../numerics/statistics.ts';
import { logWarp, noWarp } from '../numerics/warp.ts';
import { shuffled } from '../random-source.ts';
import type { Point, Space } from '../space/space.ts';
import { climb } from './climb.ts';
import { opening } from './opening.ts';
import { rematches } from './rematch.ts';
import type { Task } from './sampler.ts';

/** A model costs the cube of its number of points, so these bound the time of a suggestion. */
const MOST_MODELLED = 150;
const MOST_FITTED = 80;
const MOST_RUNNING = 64;
const MOST_REMATCHES = 32;

/** The chance of not failing counts to this power, and to a far higher one below the least that is acceptable. */
const CAUTION = { usual: 2, strict: 50 };
/** Failure is nearly certain or nearly impossible at most points, and the border between them is smooth. */
const BORDER = { sharpness: 300, smoothing: 0.3, heaviestWeight: 3 };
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

function improvement(measured: Row[], running: Float64Array[], unordered: Uint8Array, daring: number): Score {
  const fitted = thinned(measured, MOST_FITTED);
  const { kernel, noise, logOffset } = fitKernel(inputs(fitted), unordered, logWarp(losses(fitted)), {
    mayRipple: true,
  });
  const { targets } = logWarp(losses(measured))(logOffset);
  const between: Covariance = (a, b) => covariance(kernel, a, b);
  const measurements = measured.map(({ x }, i) => ({ x, y: targets[i] as number, noise }));
  const known = new Posterior(between, measurements);
  // A running trial is believed to end as predicted, which leaves nothing to gain beside it (Ginsbourger et al. 2010).
  const believed = running.map((x) => ({ x, y: known.predict(x).mean, noise: 0 }));
  const posterior = believed.length > 0 ? new Posterior(between, [...measurements, ...believed]) : known;
  const own = measured.filter((row) => row.own);
  const leaders = inputs(own.length > 0 ? own : measured).slice(0, 10);
  // The best prediction, not the best measurement, which under noise is partly luck.
  const best = Math.min(...[...leaders, ...running].map((x) => known.predict(x).mean));
  return (x) => {
    const { mean, deviation } = posterior.predict(x);
    return logExpectedImprovement(mean, daring * deviation, best);
  };
}

/** Failures get a model of their own. As very bad losses they would spoil the fit beside a cliff, where the best is. */
function survival(rows: Row[], unordered: Uint8Array): Score {
  const failed = rows.filter((row) => !succeeded(row));
  // The latest failures lie nearest to where the search is now.
  const kept = failed.slice(-Math.max(MOST_FITTED / 2, MOST_FITTED - (rows.length - failed.length)));
  kept.push(...thinned(rows.filter(succeeded), MOST_FITTED - kept.length));
  const labels = kept.map((row) => (succeeded(row) ? 1 : -1));
  const { kernel } = fitKernel(inputs(kept), unordered, noWarp(labels));
  const weights = kernel.weights.map((weight) => Math.min(weight * BORDER.smoothing, BORDER.heaviestWeight));
  const smooth = { ...kernel, weights };
  return classifier((a, b) => BORDER.sharpness * covariance(smooth, a, b), inputs(kept), labels);
}

/**
 * Beyond a cliff the loss looks ever better, so a small chance there can outweigh every safe point. Therefore a
 * trial has to have a fair chance, and a better one the more of the latest trials have failed.
 */
function withCaution(gain: Score, safety: Score, outcomes: Outcome[]): Score {
  const failures = outcomes.slice(-10).filter((outcome) => !succeeded(outcome)).length;
  const least = Math.log(Math.min(0.9, 0.3 + failures / 10));
  return (x) => {
    const [hope, chance] = [gain(x), safety(x)];
    // Once the model is sure, the safe points' logarithms run into the thousands, which no penalty could match.
    const bounded = hope > -6 ? hope : -6 - Math.log(-5 - hope);
    return bounded + CAUTION.usual * chance + CAUTION.strict * Math.min(0, chance - least);
  };
}

/** About 1 for each axis on which the point lies at a bound, and nearly 0 a little way in. */
function edginess({ free, axes }: Space, point: Point): number {
  return free.reduce((sum, i) => sum + ((axes[i]?.ordered && (2 * (point[i] as number) - 1) ** 8) || 0), 0);
}

/** Bayesian optimisation: log expected improvement under a Gaussian process, weighed by the chance of not failing. */
export function sampleGp(task: Task): Point[] {
  const { request, space, index, random } = task;
  const evidence = gather(request, index);
  const first = opening(task, evidence);
  if (first) return first;

  const prior = usefulPrior(evidence);
  const unordered = Uint8Array.from([
    ...space.axes.map(({ ordered }) => Number(!ordered)),
    ...(prior.length ? [1] : []),
  ]);
  const rowsOf = (outcomes: Outcome[], own: boolean): Row[] =>
    outcomes.map(({ point, loss }) => ({ point, loss, own, x: inputOf(point, unordered, own) }));
  const failures = evidence.outcomes.filter((outcome) => !succeeded(outcome)).slice(-MOST_FITTED);
  const rows = [
    ...rowsOf(prior, false),
    ...rowsOf([...thinned(evidence.outcomes.filter(succeeded), MOST_MODELLED), ...failures], true),
  ];
  const measured = ranked(rows.filter(succeeded));
  const running = evidence.running.slice(-MOST_RUNNING).map((point) => inputOf(point, unordered, true));

  // Exploring pays only through later trials, so it is halved over the budget's second half.
  const daring = clamp(1.5 - request.number / (request.trials ?? Number.POSITIVE_INFINITY), 0.5, 1);
  const gain = improvement(measured, running, unordered, daring);
  const worth = rows.every(succeeded) ? gain : withCaution(gain, survival(rows, unordered), evidence.outcomes);
  const score = (point: Point): number =>
    worth(inputOf(point, unordered, true)) - EDGE_PENALTY * edginess(space, point);
  const swaps = shuffled(rematches(task, evidence), random)
    .slice(0, MOST_REMATCHES)
    .map((point) => ({ point, score: score(point) }));
  const peaks = climb({
    space,
    score,
    anchors: measured.slice(0, 5).map(({ point }) => point),
    evaluations: Math.min(1000, 200 + 60 * space.free.length),
    random,
  });
  return [...swaps.sort((a, b) => b.score - a.score).map(({ point }) => point), ...peaks];
}
