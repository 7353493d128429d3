import type { Cause } from '../../../reasons/table.ts';
import type { Config } from '../config.ts';
import type { Diagnostics } from '../life-cycle/diagnostics.ts';
import type { FailureCount } from '../life-cycle/failures.ts';
import type { FinalState, LifeCycle } from '../life-cycle/life-cycle.ts';
import type { Outbox } from '../outbox.ts';
import type { ModelExport } from '../tasks/model-export.ts';
import type { Pruning } from '../tasks/pruning.ts';
import type { TaskSlot } from '../tasks/task-slot.ts';
import { withinPolicy } from '../trials/checkpoints.ts';
import type { Leaderboard } from '../trials/leaderboard.ts';
import type { ResumableTrials } from '../trials/resumable.ts';
import type { TrialTable } from '../trials/table.ts';
import { endedEarly, reasonOf } from '../trials/transitions.ts';
import type { TrialWrites } from '../trials/writes.ts';
import type { WorkerPool } from '../workers/pool.ts';
import type { NewTrials } from './new-trials.ts';

interface EndFacts {
  config: Config;
  trials: TrialTable;
  leaderboard: Leaderboard;
  failures: FailureCount;
  lifeCycle: LifeCycle;
  resumable: ResumableTrials;
  newTrials: NewTrials;
}

const succeeded = (cause: Cause<'experimentSucceeded'>): FinalState => ({ phase: 'Succeeded', cause });

/** Why the experiment should finish now, if it should. */
export function reasonToFinish(facts: EndFacts, now: number): FinalState | undefined {
  const { config, trials, leaderboard, failures, lifeCycle, resumable, newTrials } = facts;
  if (leaderboard.goalReached) return succeeded({ reason: 'GoalReached', message: 'A trial reached the goal.' });
  const cause = failures.fatalCause;
  if (cause) return { phase: 'Failed', cause };
  if (lifeCycle.isOutOfTime(now))
    return succeeded({
      reason: 'DurationReached',
      message: `The experiment ran for its ${config.spec.budget.duration}.`,
    });
  const remaining = trials.unfinished.size + resumable.numbers.size + newTrials.requested;
  if (remaining > 0 || !newTrials.allCreated) return undefined;
  return succeeded({ reason: 'TrialsFinished', message: 'Every trial has finished.' });
}

interface Parts extends Pick<EndFacts, 'config' | 'trials' | 'leaderboard' | 'failures' | 'lifeCycle'> {
  writes: TrialWrites;
  pool: WorkerPool;
  taskSlot: TaskSlot;
  modelExport: ModelExport;
  pruning: Pruning;
  diagnostics: Diagnostics;
  outbox: Outbox;
}

/** Stops the remaining trials, exports the model and prunes the volume. Only then is the final phase shown. */
export function finalize(parts: Parts, finalState: FinalState, now: number): void {
  const { config, trials, writes, pool, lifeCycle, leaderboard, taskSlot, modelExport, pruning, diagnostics } = parts;
  lifeCycle.stopClock(now);
  stopTrials(parts, finalState.cause, now);
  if (trials.unfinished.size > 0 || pool.activePlacements.length > 0) return;
  if (config.traits.population) dropDonorCheckpoints(parts);
  if (!writes.allStored) return;

  if (taskSlot.kind === 'prepare' || taskSlot.kind === 'schedule') taskSlot.cancel();
  taskSlot.failIfNotStarted(now);
  if (taskSlot.kind) return;
  const best = finalState.phase === 'Succeeded' ? trials.get(leaderboard.best ?? -1) : undefined;
  const mayStartWorker = !diagnostics.blockingCause;
  if (mayStartWorker && best && modelExport.isNeeded(best)) modelExport.start(best, now);
  else if (mayStartWorker && pruning.isDue(now)) pruning.start(now);
  else finish(parts, finalState);
}

function finish(parts: Parts, finalState: FinalState): void {
  const noResult = finalState.phase === 'Succeeded' ? noResultCause(parts) : undefined;
  const final: FinalState = noResult ? { phase: 'Failed', cause: noResult } : finalState;
  if (final.phase === 'Succeeded') warnIfBestWasStopped(parts);
  parts.lifeCycle.finish(final);
  parts.outbox.event(final.phase === 'Failed' ? 'Warning' : 'Normal', final.cause);
}

function stopTrials({ trials, writes, pool }: Parts, { reason }: Cause, now: number): void {
  for (const placement of pool.currentPlacements) placement.requestHalt({ mode: 'stop', reason });
  const unplaced = trials.unfinished.values().filter((number) => !pool.placementOf(number));
  for (const number of unplaced.take(writes.room).toArray())
    trials.update(number, (trial) => endedEarly(trial, { reason }, now));
}

/** No further child will need them. */
function dropDonorCheckpoints({ config, trials, pruning }: Parts): void {
  const policy = { ...config.spec, mayDonate: false };
  for (const trial of trials.all()) {
    const trimmed = withinPolicy(trial, policy);
    if (trimmed === trial) continue;
    trials.update(trial.spec.number, () => trimmed);
    pruning.onCheckpointsDropped(trial.spec.number);
  }
}

/** Its value is from a model that is not fully trained, as when every promoted trial has crashed. */
function warnIfBestWasStopped({ trials, leaderboard, diagnostics }: Parts): void {
  const best = trials.get(leaderboard.best ?? -1);
  // Under `scope: best` the user has asked for the peak, wherever it is.
  if (!best || best.status.peak || reasonOf(best) !== 'Outperformed') return;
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
