import { changesOnlyTtl } from '../api/rules/change.ts';
import type { Trial } from '../api/trial.ts';
import type { Command, ExistingWorker, Input, Snapshot } from './contract.ts';
import { createRepeat } from './decisions/confirming.ts';
import { finalize, followBest, reasonToFinish, searchEnd, stopTrials } from './decisions/finishing.ts';
import { pauseAll, pauseExcess, pauseWaiting, waitingDeadlines } from './decisions/pausing.ts';
import { trimCheckpoints } from './decisions/trimming.ts';
import { createParts, type Parts } from './parts.ts';
import { newTrial, withPhase, withSpecAttempt } from './trials/transitions.ts';
import { onWorkerInput, WORKER_LOST } from './workers/inputs.ts';
import { overdueDeadlines, stopOverdueWorkers } from './workers/overdue.ts';
import { idleDeadlines, releaseWorkers } from './workers/release.ts';
import { syncWorkers } from './workers/sync.ts';

/**
 * All decisions for one experiment, with no I/O and no clock. Inputs only update what is known. `decide` then works
 * out what should happen from that alone, so the order in which inputs arrive does not matter.
 */
export class Engine {
  readonly #parts: Parts;
  /** Loaded trials whose spec was stored, but not yet the status that goes with it. */
  readonly #halfStored: number[] = [];
  #wakeAt?: number;

  constructor(snapshot: Snapshot) {
    this.#parts = createParts(snapshot);
  }

  /** When `decide` has to be called even if nothing happens. */
  get wakeAt(): number | undefined {
    return this.#wakeAt;
  }

  /** Finished, with everything stored and no worker left. */
  get idle(): boolean {
    const { lifeCycle, pool, writes, status } = this.#parts;
    return lifeCycle.stage.name === 'finished' && pool.workers.length === 0 && writes.allStored && status.isUpToDate;
  }

  loadTrial({ spec, status }: Pick<Trial, 'spec' | 'status'>): void {
    const { config, trials } = this.#parts;
    trials.add(newTrial(spec, config.identity.name, status));
    if (!status || status.attempt < spec.attempt) this.#halfStored.push(spec.number);
  }

  start(workers: ExistingWorker[], now: number): void {
    const { config, trials, writes, pool, lifeCycle, pruning, status } = this.#parts;
    // From here on, each change of a trial is written.
    trials.addIndex(writes);
    writes.advanceCreated();
    for (const number of this.#halfStored.splice(0)) trials.update(number, withSpecAttempt);
    lifeCycle.onStart(now);
    this.#parts.spending.onStart(trials.length);
    pool.adopt(workers, now);
    if (lifeCycle.stage.name === 'finished') pruning.assumePruned();
    if (!status.stored || status.stored.observedGeneration === config.current.generation) return;
    // The edit may have lowered `checkpoints.keep`.
    trimCheckpoints(this.#parts, trials.all(), config.traits.population);
    this.#resumeAfterEdit();
  }

  handle(input: Input, now: number): void {
    const { trials, writes, newTrials, scheduling, planning, spending, pruning, diagnostics, status } = this.#parts;
    switch (input.type) {
      case 'specChanged':
        this.#onEdit(input);
        break;
      case 'gpusChanged':
        spending.setGpus(input.perWorker);
        break;
      case 'trialDeleted':
        if (trials.has(input.trial)) trials.delete(input.trial);
        break;
      case 'trialSaved': {
        const write = writes.onSaved(input.trial);
        if (write) pruning.onStored(input.trial, write.before, write.after);
        break;
      }
      case 'statusSaved':
        status.onSaved();
        break;
      case 'suggested':
        newTrials.onSuggested(input);
        scheduling.onSuggested(input);
        planning.onSuggested(input, now);
        break;
      case 'stall':
        diagnostics.setStallCause(input.key, input.cause, input.blocks ?? false);
        break;
      case 'warning':
        diagnostics.warn(input.cause);
        break;
      default:
        onWorkerInput(this.#parts, input, now);
    }
  }

  decide(now: number): Command[] {
    const { trials, writes, pool, lifeCycle, diagnostics, status, outbox } = this.#parts;
    writes.advanceCreated();
    diagnostics.withdrawUnconfirmed();
    pool.stopAwaiting(now);
    // A later step can give an earlier one more to do, as when a released worker makes room for a trial.
    const progress = (): string => `${trials.revision} ${outbox.size} ${lifeCycle.stage.name}`;
    for (let before = ''; before !== progress(); ) {
      before = progress();
      this.#advance(now);
    }
    followBest(this.#parts, status.stored?.best);
    writes.flush(now);
    status.flush(now);
    this.#wakeAt = this.#nextDeadline(now);
    return outbox.take();
  }

  #advance(now: number): void {
    const parts = this.#parts;
    const { pool, lifeCycle, goal, resumable, preparation, scheduling, admission, pruning, taskSlot, status } = parts;
    // Until every worker has reported, a trial that seems to have none may be running. So nothing starts or finishes.
    const informed = !pool.awaitsHello;

    // 1. Restart the trials whose workers are gone and the failed ones that are due, and see whether the experiment is over.
    if (informed && lifeCycle.stage.name !== 'finished') this.#restartLostAttempts(now);
    const moreToRetry = this.#retryFailedTrials(now);
    const finalState = informed && !moreToRetry && lifeCycle.stage.name === 'active' && reasonToFinish(parts, now);
    if (finalState) lifeCycle.startFinishing(finalState);
    if (informed && lifeCycle.stage.name === 'active') {
      if (goal.isReached) stopTrials(parts, 'GoalReached', now, goal.finishing);
      else this.#resumeTrials();
      if (!moreToRetry) this.#warnOfFailures();
    }

    // 2. Decide which trials continue, pause, stop or are replaced.
    if (lifeCycle.isTraining) {
      if ((resumable.numbers.size === 0 || goal.isReached) && !preparation.needsSchedule) scheduling.advance(now);
      parts.totalBudget.releaseExcess();
      pauseExcess(parts);
      if (!scheduling.isDeciding) pauseWaiting(parts, now);
    } else if (lifeCycle.stage.name === 'active') {
      lifeCycle.stopClock(now);
      pauseAll(pool);
    } else if (informed && lifeCycle.stage.name === 'finishing') finalize(parts, lifeCycle.stage, now);

    // 3. Fill the free slots, under `scheduler.auto` by a plan that covers step 2 as well.
    // The seed is stored before the first trial is drawn from it.
    if (informed && lifeCycle.isTraining && status.stored?.search) {
      preparation.advance(now);
      if (parts.config.spec.confirm && !goal.isReached && searchEnd(parts)) createRepeat(parts);
      if (this.#isPrepared() && !scheduling.isDeciding) admission.advance(now);
      if (this.#isPrepared() && resumable.numbers.size === 0) parts.planning.advance(now);
    }

    // 4. Prune the volume, if a worker is there anyway.
    if (informed && lifeCycle.stage.name !== 'finished' && pruning.isDue(now) && taskSlot.hasConnectedWorker)
      pruning.start(now);

    // 5. Tell the workers, and release those that are no longer needed.
    syncWorkers(parts, status.stored?.created ?? 0);
    taskSlot.sync();
    stopOverdueWorkers(parts, now);
    releaseWorkers(parts, now);
  }

  #isPrepared(): boolean {
    const { config, preparation, status } = this.#parts;
    return (!config.spec.prepare || status.stored?.prepared === true) && !preparation.needsSchedule;
  }

  #restartLostAttempts(now: number): void {
    const { trials, pool, failurePolicy } = this.#parts;
    for (const number of trials.running) {
      if (!pool.placementOf(number)) failurePolicy.onOutcome(number, { kind: 'Disrupted', ...WORKER_LOST }, now);
    }
  }

  /** Returns whether some have to wait for the next batch. Where no trial could run, they stay failed until one can. */
  #retryFailedTrials(now: number): boolean {
    const { retries, lifeCycle, goal, diagnostics } = this.#parts;
    retries.storeLowered();
    if (lifeCycle.stage.name !== 'active' || goal.isReached || lifeCycle.isOutOfTime(now) || diagnostics.blockingCause)
      return false;
    retries.startDue();
    return retries.isAnyDue;
  }

  #warnOfFailures(): void {
    const { failures, diagnostics } = this.#parts;
    if (failures.areFew) diagnostics.withdraw(['ManyFailures']);
    const warning = !diagnostics.has('ManyFailures') && failures.warning;
    if (warning) diagnostics.warn(warning);
  }

  #resumeTrials(): void {
    const { trials, writes, resumable } = this.#parts;
    for (const number of resumable.numbers.values().take(writes.room).toArray()) {
      trials.update(number, (trial) => withPhase(trial, 'Paused', { reason: 'BudgetRaised' }));
    }
  }

  #onEdit({ spec, generation, annotations }: Extract<Input, { type: 'specChanged' }>): void {
    const { config, trials, queue, resumable, retries } = this.#parts;
    if (generation <= config.current.generation) return;
    const before = config.spec;
    config.edit(spec, generation);
    if (changesOnlyTtl(before, config.spec)) return;
    queue.setIterations(config.spec.budget.iterations);
    resumable.setLimits(config.current.settings);
    retries.onEdit(annotations);
    this.#parts.baseline.onEdit(trials);
    this.#parts.chosenPoints.onEdit();
    this.#parts.confirmation.onEdit();
    if (before.checkpoints.keep !== spec.checkpoints.keep)
      trimCheckpoints(this.#parts, trials.all(), config.traits.population);
    this.#resumeAfterEdit();
  }

  /** An edit resumes a finished experiment. It finishes again at once if it has nothing more to do. */
  #resumeAfterEdit(): void {
    const { lifeCycle, failures, newTrials, modelExport, diagnostics } = this.#parts;
    if (lifeCycle.stage.name !== 'active' && lifeCycle.stage.phase === 'Failed') failures.forgive();
    lifeCycle.resume();
    newTrials.onEdit();
    modelExport.onEdit();
    diagnostics.onEdit();
  }

  #nextDeadline(now: number): number | undefined {
    const { lifeCycle, writes, status, pool, failurePolicy, taskSlot, scheduling, totalBudget } = this.#parts;
    const timed = [lifeCycle, writes, status, pool, failurePolicy, taskSlot, scheduling, totalBudget];
    let next = Infinity;
    const ofWorkers = [idleDeadlines(pool), waitingDeadlines(pool), overdueDeadlines(this.#parts)];
    for (const times of [...timed.map((part) => part.deadlines()), ...ofWorkers]) {
      for (const time of times) if (time > now && time < next) next = time;
    }
    return next < Infinity ? next : undefined;
  }
}
