import { gather, type Outcome, rescaled, succeeded, thinned } from '../evidence/evidence.ts';
import { classifier } from '../numerics/classifier.ts';
import { covariance } from '../numerics/kernel.ts';
import { fitKernel } from '../numerics/kernel-fit.ts';
import { logExpectedImprovement } from '../numerics/normal.ts';
import { type Covariance, Posterior } from '../numerics/posterior.ts';
import { clamp, standardized } from '../numerics/statistics.ts';
import { logWarp, noWarp } from '../numerics/warp.ts';
import type { Point, Space } from '../space/space.ts';
import { climb } from './climb.ts';
import { opening } from './opening.ts';
import type { Task } from './sampler.ts';

/** A fit costs the cube of its number of points, so these bound the time of a suggestion. */
const MOST_OUTCOMES = 160;
const MOST_FITTED = 100;
const MOST_RUNNING = 64;
const MOST_PRIOR = 60;

interface Row extends Outcome {
  x: Float64Array;
  own: boolean;
}

type Score = (x: Float64Array) => number;

/** The model's inputs: the positions, and under a warm start whether the trial is of this experiment. */
function inputsOf(
  space: Space,
  warm: boolean,
): { unordered: Uint8Array; of(point: Point, own?: boolean): Float64Array } {
  const unordered = Uint8Array.from([...space.axes.map((axis) => Number(!axis.ordered)), ...(warm ? [1] : [])]);
  return {
    unordered,
    of(point, own = true) {
      const x = new Float64Array(unordered.length).fill(Number(own));
      for (let i = 0; i < point.length; i++)
        x[i] = Number.isNaN(point[i]) ? (unordered[i] ? -1 : 0.5) : (point[i] as number);
      return x;
    },
  };
}

function improvement(rows: Row[], running: Float64Array[], unordered: Uint8Array, daring: number): Score {
  const measured = thinned(rows.filter(succeeded), MOST_OUTCOMES);
  const fitted = thinned(measured, MOST_FITTED);
  const { kernel, noise, logOffset } = fitKernel(
    fitted.map(({ x }) => x),
    unordered,
    logWarp(fitted.map(({ loss }) => loss)),
  );
  const { targets } = logWarp(measured.map(({ loss }) => loss))(logOffset);
  const between: Covariance = (a, b) => covariance(kernel, a, b);
  const measurements = measured.map(({ x }, i) => ({ x, y: targets[i] as number, noise }));
  const known = new Posterior(between, measurements);
  // A running trial is believed to end as predicted, which leaves nothing to gain beside it (Ginsbourger et al. 2010).
  const believed = running.map((x) => ({ x, y: known.predict(x).mean, noise: 0 }));
  const posterior = believed.length > 0 ? new Posterior(between, [...measurements, ...believed]) : known;
  const own = measured.filter((row) => row.own);
  // The best prediction, not the best measurement, which under noise is partly luck.
  const best = Math.min(
    ...(own.length > 0 ? own : measured).slice(0, 10).map(({ x }) => known.predict(x).mean),
    ...believed.map(({ y }) => y),
  );
  return (x) => {
    const { mean, deviation } = posterior.predict(x);
    return logExpectedImprovement(mean, daring * deviation, best);
  };
}

/** Failures get a model of their own. As very bad losses, they would spoil the fit beside a cliff, where the best is. */
function survival(rows: Row[], unordered: Uint8Array): Score {
  if (rows.every(succeeded)) return () => 0;
  const kept = thinned(rows, MOST_FITTED);
  const points = kept.map(({ x }) => x);
  const labels = kept.map((row) => (succeeded(row) ? 1 : -1));
  const { kernel } = fitKernel(points, unordered, noWarp(labels));
  const smooth = { ...kernel, weights: kernel.weights.map((weight) => Math.min(weight * 0.3, 3)) };
  const SHARP = 300;
  return classifier((a, b) => SHARP * covariance(smooth, a, b), points, labels);
}

/** Bayesian optimisation: log expected improvement under a Gaussian process, weighed by the chance of not failing. */
export function sampleGp(task: Task): Point[] {
  const { request, space, index, random } = task;
  const evidence = gather(request, index);
  const first = opening(task, evidence);
  if (first) return first;

  const prior = thinned(
    rescaled(evidence.prior, evidence.outcomes),
    Math.max(0, MOST_PRIOR - evidence.outcomes.filter(succeeded).length),
  );
  const inputs = inputsOf(space, prior.length > 0);
  const rowsOf = (outcomes: Outcome[], own: boolean): Row[] =>
    outcomes.map(({ point, loss }) => ({ point, loss, own, x: inputs.of(point, own) }));
  const rows = [...rowsOf(evidence.outcomes, true), ...rowsOf(prior, false)];
  const running = evidence.running.slice(-MOST_RUNNING).map((point) => inputs.of(point));

  const progress = request.number / (request.trials ?? Number.POSITIVE_INFINITY);
  const daring = 1 * (1 - 0.5 * clamp((progress - 0.5) * 2, 0, 1));
  const gain = improvement(rows, running, inputs.unordered, daring);
  const safety = survival(rows, inputs.unordered);
  const CAUTION = 3;
  return climb({
    space,
    score(point) {
      const x = inputs.of(point);
      return gain(x) + CAUTION * safety(x);
    },
    anchors: thinned(rows, MOST_OUTCOMES)
      .filter(succeeded)
      .slice(0, 5)
      .map(({ point }) => point),
    evaluations: Math.min(1000, 200 + 60 * space.free.length),
    random,
  });
}
