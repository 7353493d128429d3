import { isDeepStrictEqual } from 'node:util';
import { schedulerKind, traitsOf } from '../../../operator/api/scheduler.ts';
import type { Trial } from '../../../operator/api/trial.ts';
import { plannedTrials } from '../../../operator/search/index.ts';
import { REPORT_BOUNDS } from '../../../trial-runner/protocol/notices.ts';
import { isDecisionPoint } from '../../../trial-runner/protocol/orders.ts';
import type { Decision, Result } from '../history.ts';
import { invariant, type World } from '../world.ts';
import { directionOf } from './results.ts';
import { type Entrant, type Rule, ruleOf } from './rules.ts';

/** At a barrier, a donor has scored at least as well as the member that it replaces. */
export function checkExploit(world: World, before: Trial | undefined, { spec }: Trial): void {
  const { restore, number } = spec;
  if (!restore || restore.sinceAttempt === before?.spec.restore?.sinceAttempt) return;
  const donor = world.checkpoints.get(restore.checkpoint);
  invariant(donor, () => `trial ${number} is given the pruned checkpoint ${restore.checkpoint}`);
  const { results, decisionPoints, deleted } = world.history;
  if (!traitsOf(world.experiment.spec.scheduler).population || !decisionPoints[0]?.points?.barrier) return;
  const own = results.findLast(({ trial, scores }) => trial === number && scores.length === restore.iteration);
  if (!own || deleted.has(number) || restore.atIteration !== restore.iteration) return;
  const gain = directionOf(world) * ((donor.scores.at(-1) as number) - (own.scores.at(-1) as number));
  invariant(!(gain < 0), () => `trial ${number} is replaced at iteration ${restore.iteration} by a worse donor`);
}

interface Arrival extends Entrant {
  time: number;
}

/** For each iteration, the trials that reached it, each with the time at which it first did. */
function arrivalsOf(world: World): Map<number, Arrival[]> {
  const sign = directionOf(world);
  const byPeak = world.experiment.spec.objectives[0]?.scope === 'best';
  const arrivalOf = ({ trial, scores, time }: Result): Arrival => {
    const signed = scores.map((score) => sign * score);
    const finite = signed.filter(Number.isFinite);
    const best = Math.max(...finite);
    const last = signed.at(-1) as number;
    const average = finite.reduce((sum, score) => sum + score, 0) / finite.length;
    return { trial, time, best, average, score: byPeak && Number.isFinite(last) ? best : last };
  };
  const arrivals = new Map<number, Arrival[]>();
  for (const [iteration, results] of Map.groupBy(world.history.results, ({ scores }) => scores.length)) {
    // A Trial that was deleted and created again may have two different scores.
    const repeats = Map.groupBy(results, ({ trial, scores }) => `${trial}/${scores[0]}`);
    arrivals.set(
      iteration,
      [...repeats.values()].map(([first]) => arrivalOf(first as Result)),
    );
  }
  return arrivals;
}

/**
 * Nobody can say which late messages the engine had received. But it knew every mark that was stored before the trial
 * arrived, and none that did not exist yet. A decision is right if it follows from some set between those two.
 * In a bracket it has to wait, so there it must have known every mark that is ever stored, except those of
 * trials that a raised budget added or resumed afterwards.
 */
function follows(world: World, decision: Decision, rule: Rule, iteration: number, arrivals: Arrival[]): boolean {
  const { history, trials } = world;
  const own = arrivals.find(({ trial }) => trial === decision.trial);
  if (!own || own.time > decision.time) return false;
  const { bracket, by } = rule;
  const planned =
    plannedTrials(history.firstSpec ?? world.experiment.spec, world.experiment.status?.search?.algorithm ?? 'random') ??
    Infinity;
  const continues = decision.kind === 'continue';
  if (continues && rule.promotesAtEnd && decision.created >= planned) return true;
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

/** Each trial was stopped, or let continue, as its scheduler's rule says of the values that existed. */
export function checkDecisions(world: World): void {
  const { decisions, decisionPoints, deleted, firstSpec } = world.history;
  const { scheduler, budget } = world.experiment.spec;
  const kind = schedulerKind(scheduler);
  const ruleFor = (trial: number): Rule | undefined =>
    kind && scheduler && ruleOf(kind, scheduler, trial, firstSpec?.budget.iterations ?? 1);
  // Averages are taken over a thinned curve, which the rules here do not follow.
  if (!ruleFor(0) || (ruleFor(0)?.by === 'average' && (budget.iterations ?? 0) >= REPORT_BOUNDS.curve)) return;

  for (const { trial, points } of decisionPoints) {
    const rungs = ruleFor(trial)?.bracket?.rungs;
    invariant(
      !rungs || isDeepStrictEqual(points?.at?.slice(0, rungs.length), rungs),
      () => `trial ${trial} has moved to another bracket: its rungs are [${points?.at}], not [${rungs}]`,
    );
  }
  const arrivals = arrivalsOf(world);
  const pointsOf = new Map(decisionPoints.map(({ trial, points }) => [trial, points]));
  for (const decision of decisions.values()) {
    const { trial, kind, iteration } = decision;
    if (deleted.has(trial)) continue;
    const rule = ruleFor(trial) as Rule;
    const open = (at: number): boolean => at > iteration && isDecisionPoint(pointsOf.get(trial), at);
    const last = world.trials.get(trial)?.status?.marks?.at(-1)?.iteration ?? 0;
    const atBarrier = rule.bracket && world.trials.get(trial)?.status?.reason === 'Outperformed';
    const candidates = kind === 'continue' ? [iteration] : atBarrier ? [last] : [...arrivals.keys()].filter(open);
    const done = kind === 'stop' ? `stopped at iteration ${last}` : `let continue at iteration ${iteration}`;
    invariant(
      candidates.some((at) => follows(world, decision, rule, at, arrivals.get(at) ?? [])),
      () => `trial ${trial} was wrongly ${done}${rule.bracket ? ', by the values of its whole bracket' : ''}`,
    );
  }
}
