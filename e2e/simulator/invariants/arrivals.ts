import type { Decision, Result } from '../history.ts';
import type { Step } from '../runner/trainable.ts';
import type { World } from '../world.ts';
import { directionOf } from './results.ts';
import type { Entrant, Rule } from './rules.ts';

export interface Arrival extends Entrant {
  time: number;
}

/** The step that decides a decision point: the first at or past it that has the objective. */
export function decidingStep(steps: Step[], point: number): Step | undefined {
  return steps.find(({ iteration, hasObjective }) => hasObjective && iteration >= point);
}

/** A curve up to a point. It has the first score of each iteration, and the latest of the one that the trial is in. */
function curveOf(steps: Step[], point: number): number[] {
  const scored = steps.filter(({ hasObjective, score }) => hasObjective && Number.isFinite(score));
  const last = scored.at(-1);
  return scored
    .filter((step, index) =>
      step.iteration === last?.iteration ? step === last : step.iteration !== scored[index - 1]?.iteration,
    )
    .flatMap(({ iteration, score }) => (iteration >= 1 && iteration <= point ? [score] : []));
}

/**
 * The trials that reached a decision point, each with the time at which it first did. A curve changes while its trial
 * is in the point's iteration, so each is taken as it speaks most for the decision.
 */
export function arrivalsAt(world: World, point: number, by: Rule['by'], decision: Decision): Arrival[] {
  const sign = directionOf(world);
  const byPeak = world.experiment.spec.objectives[0]?.scope === 'best';
  const [ownMost, othersMost] = decision.kind === 'continue' ? [Math.max, Math.min] : [Math.min, Math.max];
  const hasArrived = ({ steps }: Result): boolean =>
    (steps.at(-1) as Step).iteration >= point && (by === 'average' || !!decidingStep(steps, point));
  // A Trial that was deleted and created again may have two different scores.
  const runs = Map.groupBy(
    world.history.results.filter(hasArrived),
    ({ trial, steps }) => `${trial}/${steps[0]?.score}`,
  );
  return [...runs.values()].map((results) => {
    const { trial, time } = results[0] as Result;
    const steps = results.find((result) => decidingStep(result.steps, point))?.steps ?? [];
    const deciding = decidingStep(steps, point);
    const latest = sign * (deciding?.score ?? NaN);
    const earlier = steps.slice(0, steps.indexOf(deciding as Step)).filter(({ hasObjective }) => hasObjective);
    const score = byPeak ? Math.max(latest, ...earlier.map((step) => sign * step.score)) : latest;
    if (by === 'score') return { trial, time, score, best: NaN, average: NaN };
    const curves = results
      .filter(
        (result, index) =>
          index === 0 || (result.time <= decision.time && results[index - 1]?.steps.at(-1)?.iteration === point),
      )
      .map((result) => curveOf(result.steps, point).map((value) => sign * value));
    const averages = curves
      .map((curve) => curve.reduce((sum, value) => sum + value, 0) / curve.length)
      .filter(Number.isFinite);
    const best = ownMost(...curves.map((curve) => Math.max(score, ...curve)));
    return { trial, time, score, best, average: othersMost(...averages) };
  });
}
