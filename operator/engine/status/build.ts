import type { Cause } from '../../../reasons/table.ts';
import { conditionsOf } from '../../api/conditions.ts';
import type { ExperimentStatus } from '../../api/experiment.ts';
import { LIMITS, STATUS_BOUNDS } from '../../api/limits.ts';
import { STATUS_FORMAT, trialName } from '../../api/names.ts';
import type { NewTrials } from '../decisions/new-trials.ts';
import type { Diagnostics } from '../life-cycle/diagnostics.ts';
import type { FailurePolicy } from '../life-cycle/failure-policy.ts';
import type { FailureCount } from '../life-cycle/failures.ts';
import type { LifeCycle } from '../life-cycle/life-cycle.ts';
import type { Spending } from '../life-cycle/spending.ts';
import type { Preparation } from '../tasks/preparation.ts';
import type { ChosenPoints } from '../trials/chosen-points.ts';
import type { ParetoIndex } from '../trials/pareto-index.ts';
import type { TrialWrites } from '../trials/writes.ts';
import type { WorkerPool } from '../workers/pool.ts';
import { type ResultFacts, resultsOf } from './results.ts';

/** The status is read from these, and changes none of them. */
export interface StatusFacts extends ResultFacts {
  writes: TrialWrites;
  chosenPoints: ChosenPoints;
  paretoIndex?: ParetoIndex;
  newTrials: NewTrials;
  pool: WorkerPool;
  lifeCycle: LifeCycle;
  spending: Spending;
  failures: FailureCount;
  failurePolicy: FailurePolicy;
  diagnostics: Diagnostics;
  preparation: Preparation;
}

export function phaseOf({ config, lifeCycle, pool, writes }: StatusFacts): ExperimentStatus['phase'] {
  if (lifeCycle.stage.name === 'finished') return lifeCycle.stage.phase;
  if (config.spec.suspend && pool.workers.length === 0 && writes.allStored) return 'Suspended';
  return lifeCycle.startTime === undefined ? 'Pending' : 'Running';
}

/** Why the experiment has finished, or is stalled. */
export function causeOf(facts: StatusFacts, stored: ExperimentStatus | undefined): Cause | undefined {
  const { lifeCycle, diagnostics, pool, failurePolicy } = facts;
  if (lifeCycle.stage.name === 'finished') return lifeCycle.stage.cause;
  // What blocks every pod comes first. Then a hang, which may hold the GPU that another pod waits for. Then what
  // blocks one pod now, and what went wrong earlier.
  return (
    diagnostics.blockingCause ??
    pool.silenceCause ??
    pool.stallCause ??
    storedSilence(pool, stored) ??
    diagnostics.stallCause ??
    failurePolicy.stallCause
  );
}

/** After a restart of the operator, a silence holds until every worker has said whether it still does. */
function storedSilence(pool: WorkerPool, stored: ExperimentStatus | undefined): Cause | undefined {
  if (stored?.reason !== 'LongSilence' || pool.knowsAllAttempts) return undefined;
  return { reason: stored.reason, message: stored.message ?? '' };
}

export function buildStatus(facts: StatusFacts, stored: ExperimentStatus | undefined, now: number): ExperimentStatus {
  const { config, trials, lifeCycle, diagnostics, paretoIndex } = facts;
  const time = new Date(now).toISOString();
  const isFinished = lifeCycle.stage.name === 'finished';
  const cause = causeOf(facts, stored);
  const foreseen = facts.newTrials.planned + (isFinished ? 0 : facts.confirmation.expected);
  // A deleted Trial leaves its cell of an edited grid to run again, but only after the next edit.
  const planned = cause?.reason === 'TrialsFinished' ? Math.min(foreseen, trials.length) : foreseen;
  const head = {
    observedGeneration: config.current.generation,
    phase: phaseOf(facts),
    ...(cause && { reason: cause.reason, message: cause.message.slice(0, STATUS_BOUNDS.message) }),
  };
  return {
    format: STATUS_FORMAT,
    ...head,
    conditions: conditionsOf({ ...head, stalled: !isFinished && !!cause }, stored?.conditions, now),
    trials: trials.counts,
    created: facts.writes.created,
    planned: planned < LIMITS.trials || config.spec.budget.trials ? planned : undefined,
    search: config.search,
    initialIterations: config.initialIterations,
    space: facts.chosenPoints.status,
    ...resultsOf(facts),
    used: facts.spending.used,
    front: paretoIndex
      ?.front(STATUS_BOUNDS.front)
      .map(({ trial, values }) => ({ trial: trialName(config.identity.name, trial), values })),
    warnings: diagnostics.warnings.length > 0 ? [...diagnostics.warnings] : undefined,
    directory: config.durable ? config.root : undefined,
    sidecarImage: config.sidecarImage,
    prepared: facts.preparation.prepared || undefined,
    exploits: trials.exploits || undefined,
    failuresForgiven: facts.failures.forgiven || undefined,
    elapsedSeconds: Math.round(lifeCycle.elapsedSeconds(now) * 1000) / 1000,
    elapsedAt: lifeCycle.isClockRunning ? time : undefined,
    startTime: lifeCycle.startTime,
    completionTime: isFinished ? (stored?.completionTime ?? time) : undefined,
  };
}
