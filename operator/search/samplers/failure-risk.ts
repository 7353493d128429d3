import { type Outcome, rankingOf, subsample, succeeded } from '../history/ranking.ts';
import { classifier } from '../numerics/classifier.ts';
import { covariance } from '../numerics/kernel.ts';
import { fitKernel } from '../numerics/kernel-fit.ts';
import type { Point, Space } from '../space/space.ts';
import { inputOf, unorderedInputs } from './model-input.ts';
import type { PointScore } from './sampler.ts';

export const MAX_CLASSIFIED = 80;

/** The exponent of the probability of success. It is far higher below the lowest acceptable probability. */
const SUCCESS_EXPONENT = { usual: 2, strict: 50 };
/** Failure is nearly certain or nearly impossible at most points, and the boundary between them is smooth. */
const FAILURE_BOUNDARY = { sharpness: 300, smoothing: 0.3, maxWeight: 3 };

/** Failures get their own model. As very bad losses they would spoil the fit near a cliff, where the best often is. */
function successModel(outcomes: Outcome[], space: Space): PointScore {
  const failed = outcomes.filter((outcome) => !succeeded(outcome));
  // The latest failures lie nearest to where the search is now.
  const kept = failed.slice(-Math.max(MAX_CLASSIFIED / 2, MAX_CLASSIFIED - (outcomes.length - failed.length)));
  kept.push(...subsample(rankingOf(outcomes.filter(succeeded)), MAX_CLASSIFIED - kept.length));
  const unordered = unorderedInputs(space);
  const inputs = kept.map(({ point }) => inputOf(point, unordered));
  const labels = kept.map((outcome) => (succeeded(outcome) ? 1 : -1));
  const { kernel } = fitKernel(inputs, unordered, Float64Array.from(labels));
  const weights = kernel.weights.map((weight) =>
    Math.min(weight * FAILURE_BOUNDARY.smoothing, FAILURE_BOUNDARY.maxWeight),
  );
  const smooth = { ...kernel, weights };
  const logProbability = classifier((a, b) => FAILURE_BOUNDARY.sharpness * covariance(smooth, a, b), inputs, labels);
  return (point: Point) => logProbability(inputOf(point, unordered));
}

/**
 * Beyond a cliff the predicted loss keeps improving, so a small probability of success there can outweigh every safe
 * point. Therefore a trial needs a minimum probability, which rises with the number of failures among the `latest`.
 */
export function withFailureRisk(
  improvement: PointScore,
  space: Space,
  outcomes: Outcome[],
  latest: Outcome[],
): PointScore {
  if (outcomes.every(succeeded)) return improvement;
  const success = successModel(outcomes, space);
  const failures = latest.filter((outcome) => !succeeded(outcome)).length;
  const logMinimum = Math.log(Math.min(0.9, 0.3 + failures / 10));
  return (point) => {
    const [logEI, logProbability] = [improvement(point), success(point)];
    // Once the model is sure, the safe points' logarithms run into the thousands, which no penalty could match.
    const bounded = logEI > -6 ? logEI : -6 - Math.log(-5 - logEI);
    return (
      bounded +
      SUCCESS_EXPONENT.usual * logProbability +
      SUCCESS_EXPONENT.strict * Math.min(0, logProbability - logMinimum)
    );
  };
}
