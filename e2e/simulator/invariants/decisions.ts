import { isDeepStrictEqual } from 'node:util';
import { schedulerKind, traitsOf } from '../../../operator/api/scheduler.ts';
import type { Mark, Trial } from '../../../operator/api/trial.ts';
import { plannedTrials } from '../../../operator/search/index.ts';
import { REPORT_BOUNDS } from '../../../trial-runner/protocol/notices.ts';
import { isDecisionPoint } from '../../../trial-runner/protocol/orders.ts';
import type { Decision } from '../history.ts';
import type { Step } from '../runner/trainable.ts';
import { invariant, type World } from '../world.ts';
import { type Arrival, arrivalsAt, decidingStep } from './arrivals.ts';
import { directionOf, reachesGoal } from './results.ts';
import { type Rule, ruleOf } from './rules.ts';

/** At a barrier, a donor has scored at least as well as the member that it replaces. */
export function checkExploit(world: World, before: Trial | undefined, { spec }: Trial): void {
  const { restore, number } = spec;
  if (!restore || restore.sinceAttempt === before?.spec.restore?.sinceAttempt) return;
  const donor = world.checkpoints.get(restore.checkpoint);
  invariant(donor, () => `trial ${number} is given the pruned checkpoint ${restore.checkpoint}`);
  const { results, decisionPoints, deleted } = world.history;
  if (!traitsOf(world.experiment.spec.scheduler).population || !decisionPoints[0]?.points?.barrier) return;
  // Each was ranked by its first score at or past the decision point.
  const point = restore.decisionPoint ?? restore.iteration;
  const scoreAtPoint = (steps: Step[] = []): number => decidingStep(steps, point)?.score ?? NaN;
  const own = results.findLast(
    ({ trial, steps }) => trial === number && steps.at(-1)?.iteration === restore.atIteration,
  );
  if (deleted.has(number) || Number.isNaN(own?.steps.at(-1)?.score)) return;
  // One that has used up its retries takes any donor.
  const crashes = world.history.crashes.filter((trial) => trial === 'any' || trial === number);
  if (crashes.length > world.experiment.spec.budget.retries) return;
  const gain = directionOf(world) * (scoreAtPoint(donor.steps) - scoreAtPoint(own?.steps));
  invariant(!(gain < 0), () => `trial ${number} is replaced at iteration ${point} by a worse donor`);
}

/**
 * Nobody can say which late messages the engine had received. But it knew every mark that was stored before the trial
 * arrived, and none that did not exist yet. A decision is right if it follows from some set between those two.
 * In a bracket it has to wait, so there it must have known every mark that is ever stored, except those of
 * trials that a raised budget added or resumed afterwards.
 */
function follows(world: World, decision: Decision, rule: Rule, iteration: number): boolean {
  const { history, trials } = world;
  const arrivals = arrivalsAt(world, iteration, rule.by, decision);
  const own = arrivals.find(({ trial }) => trial === decision.trial);
  if (!own || own.time > decision.time) return false;
  const { bracket, by } = rule;
  const planned =
    plannedTrials(history.firstSpec ?? world.experiment.spec, world.experiment.status?.search?.algorithm ?? 'random') ??
    Infinity;
  const continues = decision.kind === 'continue';
  if (continues && rule.promotesAtEnd && (decision.created >= planned || history.spaceEdits.length > 0)) return true;
  const isKnown = ({ trial }: Arrival): boolean => {
    const storedAt = history.marksStoredAt.get(`${trial}/${iteration}`) ?? Infinity;
    // A curve, unlike a mark, is shorter for a while after a restart.
    if (history.deleted.has(trial) || (by === 'average' && trials.get(trial)?.spec.attempt !== 0)) return false;
    if (!bracket || trial >= planned) return storedAt < own.time;
    const resumedLater = storedAt > decision.time && (history.finishedAt.get(trial) ?? Infinity) <= decision.time;
    return storedAt < Infinity && !resumedLater;
  };
  const others = arrivals.filter(
    (other) =>
      other !== own &&
      Number.isFinite(other[by]) &&
      (!bracket || (other.trial >= bracket.first && other.trial < bracket.end)),
  );
  const known = others.filter(isKnown);
  // Those that speak most for the decision come first.
  const possible = others
    .filter((other) => other.time <= decision.time && !isKnown(other))
    .sort((a, b) => (continues ? a[by] - b[by] : b[by] - a[by]) || (continues ? b.trial - a.trial : a.trial - b.trial));
  for (let count = 0; count <= possible.length; count++) {
    if (rule.continues(own, [...known, ...possible.slice(0, count)]) === continues) return true;
  }
  return false;
}

function isAtGoal(world: World, decision: Decision): boolean {
  return world.history.results.some(
    ({ trial, steps, time }) =>
      trial === decision.trial && time <= decision.time && reachesGoal(world, steps.at(-1)?.score),
  );
}

/** Each trial was stopped, or let continue, as its scheduler's rule says of the values that existed. */
export function checkDecisions(world: World): void {
  const { decisions, decisionPoints, deleted, firstSpec } = world.history;
  const { scheduler, budget } = world.experiment.spec;
  // The last part of a total budget goes to the leader, whatever the rule says.
  if (budget.totalIterations ?? budget.gpuHours) return;
  const { status } = world.experiment;
  const kind = schedulerKind(scheduler);
  const ruleFor = (trial: number): Rule | undefined =>
    kind && scheduler && ruleOf(kind, scheduler, trial, firstSpec?.budget.iterations ?? 1);
  // Averages are taken over a thinned curve, which the rules here do not follow.
  if (!ruleFor(0) || (ruleFor(0)?.by === 'average' && (budget.iterations ?? 0) >= REPORT_BOUNDS.curve)) return;

  for (const { trial, points } of decisionPoints) {
    const rungs = points && ruleFor(trial)?.bracket?.rungs;
    invariant(
      !rungs || isDeepStrictEqual(points?.at?.slice(0, rungs.length), rungs),
      () => `trial ${trial} has moved to another bracket: its rungs are [${points?.at}], not [${rungs}]`,
    );
  }
  const furthest = world.history.results.reduce((most, { steps }) => Math.max(most, steps.at(-1)?.iteration ?? 0), 0);
  const iterations = Array.from({ length: furthest }, (_, index) => index + 1);
  const pointsOf = new Map(decisionPoints.map(({ trial, points }) => [trial, points]));
  for (const decision of decisions.values()) {
    const { trial, kind, iteration } = decision;
    // A trial that has reached the goal is no longer compared, and that of the defaults never is.
    if (trial === 0 && status?.defaults) continue;
    if (deleted.has(trial) || (kind === 'continue' && isAtGoal(world, decision))) continue;
    const rule = ruleFor(trial) as Rule;
    const open = (at: number): boolean => at > iteration && isDecisionPoint(pointsOf.get(trial), at);
    const { marks = [], judged = 0 } = world.trials.get(trial)?.status ?? {};
    // Any of the marks that a trial reported together may have stopped it, since `judged` is stored late.
    const placeOf = (mark?: Mark): string => JSON.stringify(mark?.at ?? { iteration: mark?.iteration });
    const last = marks.at(-1)?.iteration ?? 0;
    const together = marks.filter((mark) => placeOf(mark) === placeOf(marks.at(-1))).map((mark) => mark.iteration);
    const atBarrier = rule.bracket && world.trials.get(trial)?.status?.reason === 'Outperformed';
    const candidates =
      kind === 'continue'
        ? [iteration]
        : atBarrier
          ? together.filter((at) => at > judged || at === last)
          : iterations.filter(open);
    const done = kind === 'stop' ? `stopped at iteration ${last}` : `let continue at iteration ${iteration}`;
    invariant(
      candidates.some((at) => follows(world, decision, rule, at)),
      () => `trial ${trial} was wrongly ${done}${rule.bracket ? ', by the values of its whole bracket' : ''}`,
    );
  }
}
