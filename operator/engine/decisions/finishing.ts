import type { Cause, Reason } from '../../../reasons/table.ts';
import type { Best } from '../../api/experiment.ts';
import { meetsGoal } from '../../api/objective.ts';
import type { Config } from '../config.ts';
import { ABOUT_BEST, type Diagnostics } from '../life-cycle/diagnostics.ts';
import type { FailureCount } from '../life-cycle/failures.ts';
import type { Fairness } from '../life-cycle/fairness.ts';
import type { FinalState, LifeCycle } from '../life-cycle/life-cycle.ts';
import type { Spending } from '../life-cycle/spending.ts';
import type { Outbox } from '../outbox.ts';
import { bestTrial } from '../status/results.ts';
import type { ModelExport } from '../tasks/model-export.ts';
import type { Pruning } from '../tasks/pruning.ts';
import type { TaskSlot } from '../tasks/task-slot.ts';
import type { ChosenPoints } from '../trials/chosen-points.ts';
import type { Confirmation } from '../trials/confirmation.ts';
import type { Goal } from '../trials/goal.ts';
import type { Leaderboard } from '../trials/leaderboard.ts';
import { modelWarning } from '../trials/model-warning.ts';
import type { ResumableTrials } from '../trials/resumable.ts';
import type { TrialTable } from '../trials/table.ts';
import { endedEarly, reasonOf } from '../trials/transitions.ts';
import type { TrialWrites } from '../trials/writes.ts';
import type { WorkerPool } from '../workers/pool.ts';
import { confirmationWarning, isConfirming } from './confirming.ts';
import type { NewTrials } from './new-trials.ts';
import type { TotalBudget } from './total-budget.ts';
import { trimCheckpoints } from './trimming.ts';

interface EndFacts {
  config: Config;
  trials: TrialTable;
  leaderboard: Leaderboard;
  goal: Goal;
  failures: FailureCount;
  lifeCycle: LifeCycle;
  resumable: ResumableTrials;
  newTrials: NewTrials;
  totalBudget: TotalBudget;
  spending: Spending;
  confirmation: Confirmation;
}

const NO_FINISHED_MODEL: Cause<'warning'> = {
  reason: 'NoFinishedModel',
  message: 'The budget ran out before any trial had trained to its end, so the best model is only partly trained.',
};

const succeeded = (cause: Cause<'experimentSucceeded'>): FinalState => ({ phase: 'Succeeded', cause });

function goalReached({ config, trials, leaderboard }: EndFacts): Cause<'experimentSucceeded'> {
  const holds = meetsGoal(config.spec.objectives[0], trials.get(leaderboard.best ?? -1)?.status.value);
  const rest = holds ? '' : ', and then trained on and lost it. The best value does not meet the goal';
  return { reason: 'GoalReached', message: `A trial reached the goal${rest}.` };
}

/** Why the experiment should finish now, if it should. */
export function reasonToFinish(facts: EndFacts, now: number): FinalState | undefined {
  const { config, goal, failures, lifeCycle } = facts;
  if (goal.isReached && goal.finishing.size === 0) return succeeded(goalReached(facts));
  const cause = failures.fatalCause;
  if (cause) return { phase: 'Failed', cause };
  if (lifeCycle.isOutOfTime(now))
    return succeeded({
      reason: 'DurationReached',
      message: `The experiment ran for its ${config.spec.budget.duration}.`,
    });
  const end = searchEnd(facts);
  if (end?.reason !== 'TrialsFinished' || isConfirming(facts)) {
    if (facts.totalBudget.isPassed(now)) return succeeded({ reason: 'BudgetReached', message: facts.spending.text });
  }
  return end && !isConfirming(facts) ? succeeded(end) : undefined;
}

/** Why the search is over, if it is. The repeats of `confirm` come after that. */
export function searchEnd(facts: EndFacts): Cause<'experimentSucceeded'> | undefined {
  const { trials, confirmation, resumable, newTrials, totalBudget, spending } = facts;
  const remaining =
    trials.unfinished.size - confirmation.unfinished.size + resumable.numbers.size + newTrials.requested;
  if (remaining === 0 && newTrials.allCreated)
    return { reason: 'TrialsFinished', message: 'Every trial has finished.' };
  if (!totalBudget.endsSearch) return undefined;
  return { reason: 'BudgetReached', message: `${spending.text} The rest could not finish another trial.` };
}

interface Parts
  extends Pick<EndFacts, 'config' | 'trials' | 'leaderboard' | 'failures' | 'lifeCycle' | 'confirmation'> {
  chosenPoints: ChosenPoints;
  writes: TrialWrites;
  pool: WorkerPool;
  taskSlot: TaskSlot;
  modelExport: ModelExport;
  pruning: Pruning;
  diagnostics: Diagnostics;
  fairness: Fairness;
  outbox: Outbox;
}

/** Stops the remaining trials, exports the model and prunes the volume. Only then is the final phase shown. */
export function finalize(parts: Parts, finalState: FinalState, now: number): void {
  const { config, trials, writes, pool, lifeCycle, taskSlot, modelExport, pruning, diagnostics } = parts;
  lifeCycle.stopClock(now);
  stopTrials(parts, finalState.cause.reason, now);
  if (trials.unfinished.size > 0 || pool.activePlacements.length > 0) return;
  if (config.traits.population) trimCheckpoints(parts, trials.all(), false);
  if (!writes.allStored) return;

  if (taskSlot.kind === 'prepare' || taskSlot.kind === 'schedule') taskSlot.cancel();
  taskSlot.failIfNotStarted(now);
  if (taskSlot.kind) return;
  const best = finalState.phase === 'Succeeded' ? bestTrial(parts) : undefined;
  const toExport = best && modelExport.isNeeded(best) ? best : undefined;
  const { blockingCause } = diagnostics;
  if (blockingCause) {
    // The experiment ends under its last valid spec, which must not look as if the edit had been applied.
    if (toExport) diagnostics.warn(notExported(toExport.name, blockingCause));
    else if (blockingCause.reason === 'InvalidSpec') diagnostics.warn(blockingCause);
    finish(parts, finalState);
  } else if (toExport) modelExport.start(toExport, now);
  else if (pruning.isDue(now)) pruning.start(now);
  else finish(parts, finalState);
}

function notExported(trial: string, { reason, message }: Cause): Cause<'warning'> {
  const solution = 'Its checkpoint is kept, and the next valid edit of the spec exports it.';
  return {
    reason: 'ExportFailed',
    message: `The model of ${trial} was not exported, because no pod can start. ${solution} ${reason}: ${message}`,
  };
}

function finish(parts: Parts, finalState: FinalState): void {
  const noResult = finalState.phase === 'Succeeded' ? noResultCause(parts) : undefined;
  const final: FinalState = noResult ? { phase: 'Failed', cause: noResult } : finalState;
  if (final.phase === 'Succeeded') {
    parts.fairness.warnAtEnd();
    warnOfPointsNotRun(parts);
    warnAboutBest(parts);
    if (final.cause.reason === 'BudgetReached' && parts.trials.counts.succeeded === 0)
      parts.diagnostics.warn(NO_FINISHED_MODEL);
  }
  parts.lifeCycle.finish(final);
  parts.outbox.event(final.phase === 'Failed' ? 'Warning' : 'Normal', final.cause);
}

export function stopTrials(
  { trials, writes, pool }: Parts,
  reason: Reason,
  now: number,
  spared?: ReadonlySet<number>,
): void {
  for (const placement of pool.currentPlacements)
    if (!spared?.has(placement.trial)) placement.requestHalt({ mode: 'stop', reason });
  const unplaced = trials.unfinished.values().filter((number) => !pool.placementOf(number) && !spared?.has(number));
  for (const number of unplaced.take(writes.room).toArray())
    trials.update(number, (trial) => endedEarly(trial, { reason }, now));
}

/** The best trial of a finished experiment has been deleted, so the warnings about it give way to those about the next. */
export function followBest(parts: Parts, stored: Best | undefined): void {
  const { lifeCycle, diagnostics } = parts;
  const { stage } = lifeCycle;
  if (stage.name !== 'finished' || stage.phase !== 'Succeeded') return;
  if (bestTrial(parts)?.name === stored?.trial) return;
  diagnostics.withdraw(ABOUT_BEST);
  warnAboutBest(parts);
}

function warnOfPointsNotRun({ chosenPoints, diagnostics }: Parts): void {
  const count = chosenPoints.isEdited ? chosenPoints.waiting.length : 0;
  const message = `The budget had no room for ${count} of the points that search.initial and the defaults ask for. Raise it.`;
  if (count > 0) diagnostics.warn({ reason: 'PointsNotRun', message });
}

function warnAboutBest(parts: Parts): void {
  const { config, trials, diagnostics } = parts;
  const best = bestTrial(parts);
  if (!best) return;
  const aboutConfirmation = confirmationWarning(parts);
  if (aboutConfirmation) diagnostics.warn(aboutConfirmation);
  const aboutModel = modelWarning(config.spec, best.name, best);
  if (aboutModel) diagnostics.warn(aboutModel);
  // A stopped trial's model is not fully trained, as when every promoted trial has crashed. But under `scope: best`
  // the user has asked for the peak, wherever it is.
  if (best.status.peak || reasonOf(best) !== 'Outperformed') return;
  const { succeeded, failed } = trials.counts;
  const message =
    `The best value is from ${best.name}, which the scheduler stopped at iteration ${best.status.iteration}. ` +
    `Trials that trained to their end: ${succeeded}. Trials that failed: ${failed}.`;
  diagnostics.warn({ reason: 'BestStoppedEarly', message });
}

/** An experiment that finishes with no result has failed, whatever ended it. */
function noResultCause({ config, trials, leaderboard, failures }: Parts): Cause<'experimentFailed'> | undefined {
  const [objective] = config.spec.objectives;
  const { succeeded, failed } = trials.counts;
  if (objective ? leaderboard.best !== undefined : succeeded > 0 || failed === 0) return undefined;
  const summary = objective ? `No trial ended with a finite value of ${objective.metric}.` : 'No trial succeeded.';
  return { reason: 'NoResult', message: failed > 0 ? `${summary} ${failures.latest}` : summary };
}
