import type { Values } from '../../api/parameter.ts';
import { checkpointAt, hasEnded, needsDonor } from '../../api/trial.ts';
import {
  CONTINUE,
  type Decision,
  type Donation,
  type ExperimentView,
  PAUSE,
  type Scheduler,
  type TrialView,
} from '../../schedulers/contract.ts';
import type { Config } from '../config.ts';
import type { Input } from '../contract.ts';
import type { LifeCycle } from '../life-cycle/life-cycle.ts';
import type { Outbox } from '../outbox.ts';
import type { Pruning } from '../tasks/pruning.ts';
import type { Baseline } from '../trials/baseline.ts';
import type { Goal } from '../trials/goal.ts';
import type { TrialQueue } from '../trials/queue.ts';
import type { TrialTable } from '../trials/table.ts';
import { endedEarly, exploited, withStatus } from '../trials/transitions.ts';
import type { TrialWrites } from '../trials/writes.ts';
import type { WorkerPool } from '../workers/pool.ts';
import type { NewTrials } from './new-trials.ts';
import type { TotalBudget } from './total-budget.ts';

/** A runner does not wait long for a decision, and training on would be wasted. So after this long a child is paused. */
const SLOW_FIT_MS = 3000;

interface Parts {
  config: Config;
  trials: TrialTable;
  writes: TrialWrites;
  queue: TrialQueue;
  goal: Goal;
  pool: WorkerPool;
  newTrials: NewTrials;
  totalBudget: TotalBudget;
  baseline: Baseline;
  lifeCycle: LifeCycle;
  pruning: Pruning;
  outbox: Outbox;
}

/** Asks the scheduler about the trials that need a decision, and carries out its answers. */
export class Scheduling {
  readonly #parts: Parts;
  readonly #scheduler?: Scheduler;
  /** The exploits that wait for their parameters, by the child's number. */
  readonly #exploring = new Map<number, { id: number; donation: Donation; pauseAt: number }>();

  constructor(parts: Parts, scheduler: Scheduler | undefined) {
    this.#parts = parts;
    this.#scheduler = scheduler;
    if (scheduler?.update) parts.trials.addIndex({ update: (before, after) => scheduler.update?.(before, after) });
  }

  /** Some decisions still wait for a model fit. No slot is given out until then, so the fit's duration changes no result. */
  get isDeciding(): boolean {
    return this.#exploring.size > 0;
  }

  deadlines(): Iterable<number> {
    return this.#exploring.values().map(({ pauseAt }) => pauseAt);
  }

  advance(now: number): void {
    const { trials, queue, pool } = this.#parts;
    for (const [number, { pauseAt }] of this.#exploring) {
      if (pauseAt <= now) pool.placementOf(number)?.requestHalt({ mode: 'pause', reason: 'AwaitingTurn' });
    }
    const scheduler = this.#scheduler;
    if (!scheduler || this.isDeciding || queue.awaitingDecision.size === 0) return;
    if (this.#parts.goal.isReached && this.#parts.config.traits.ranksTrials) {
      this.#letFinish(now);
      return;
    }
    const { decide } = scheduler;
    if (!decide) return;
    // All decisions are made on one view of the experiment, before any is applied.
    const experiment = this.#view(now);
    const { finalist } = this.#parts.totalBudget;
    const decisions = this.#trialsToAsk(scheduler, experiment, finalist).map((number) => {
      const trial = trials.get(number) as TrialView;
      const decision = decide(trial, queue.decisionMark(number), experiment);
      return { number, decision: this.#overruled(number, decision, finalist) };
    });
    for (const { number, decision } of decisions) this.apply(number, decision, now);
  }

  /** The defaults train to their end, so that the best trial can be compared with them. */
  isBaseline(trial: number): boolean {
    return trial === this.#parts.baseline.trial;
  }

  onSuggested({ id, answer, error = 'The search gave no parameters.' }: Extract<Input, { type: 'suggested' }>): void {
    const { trials, pool, lifeCycle, pruning } = this.#parts;
    const [number, exploration] = this.#exploring.entries().find(([, other]) => other.id === id) ?? [];
    if (number === undefined || !exploration) return;
    this.#exploring.delete(number);
    // If the trial can no longer be exploited now, the scheduler is asked again when it can.
    const phase = trials.get(number)?.status.phase;
    const possible = phase && !hasEnded(phase) && lifeCycle.isTraining && this.#parts.writes.isAttemptStored(number);
    if (!answer) lifeCycle.fail({ reason: 'SearchFailed', message: error });
    else if (possible && pool.placementOf(number)?.halt?.mode !== 'stop')
      this.#exploit(number, exploration.donation, answer as Values);
    pruning.unreserve(exploration.donation);
  }

  /** Once the goal is reached there is nothing left to compare with, and the trials that reached it train to their end. */
  #letFinish(now: number): void {
    const { goal, queue } = this.#parts;
    for (const number of [...goal.finishing].filter((trial) => queue.awaitingDecision.has(trial)))
      this.apply(number, queue.decisionMark(number) ? { kind: 'continue' } : { kind: 'stop', reason: 'Diverged' }, now);
  }

  /** At the end of a total budget, its finalist trains on, and no other trial waits in a slot for it. */
  #overruled(number: number, decision: Decision, finalist: number | undefined): Decision {
    if (this.isBaseline(number)) return CONTINUE;
    const { newTrials, totalBudget } = this.#parts;
    // It waits for trials that the budget can start only once it has left its slot.
    if (
      decision.kind === 'wait' &&
      number !== finalist &&
      !newTrials.allCreated &&
      totalBudget.admit([]).newTrials === 0
    )
      return PAUSE;
    if (finalist === undefined) return decision;
    if (number !== finalist) return decision.kind === 'wait' ? PAUSE : decision;
    return decision.kind === 'stop' && this.#parts.trials.counts.succeeded > 0 ? decision : CONTINUE;
  }

  #trialsToAsk(scheduler: Scheduler, experiment: ExperimentView, finalist: number | undefined): number[] {
    const { writes, queue, pool } = this.#parts;
    const isReady = (number: number): boolean =>
      queue.awaitingDecision.has(number) && writes.isAttemptStored(number) && !pool.placementOf(number)?.halt;
    if (!scheduler.reconsider) return queue.awaitingDecision.values().filter(isReady).toArray();
    const placed = pool.currentPlacements.map(({ trial }) => trial).filter(isReady);
    const paused = Iterator.from(scheduler.reconsider(experiment)).filter((n) => !pool.placementOf(n) && isReady(n));
    const special = [finalist, this.#parts.baseline.trial];
    const due = special.filter((number) => number !== undefined).filter(isReady);
    return [...new Set([...placed, ...paused.take(writes.room), ...due])];
  }

  #view(now: number): ExperimentView {
    const { config, trials, writes, pool, newTrials } = this.#parts;
    const moreTrialsThanSlots = trials.unfinished.size > config.current.parallel;
    let all: TrialView[] | undefined;
    return {
      iterations: config.spec.budget.iterations,
      created: writes.created,
      allCreated: newTrials.allCreated,
      allSlotsTaken: pool.freeSlots <= 0,
      trials: () => (all ??= trials.all()),
      isQueued({ spec, status }) {
        const placement = pool.placementOf(spec.number);
        if (placement) return pool.isStuck(placement, now);
        return moreTrialsThanSlots && !hasEnded(status.phase) && !needsDonor(status);
      },
    };
  }

  apply(number: number, decision: Decision, now: number): void {
    const { trials, queue, pool, pruning, outbox } = this.#parts;
    const placement = pool.placementOf(number);
    if (decision.kind === 'wait') placement?.startWaiting(now);
    else placement?.stopWaiting();
    switch (decision.kind) {
      case 'continue': {
        const judged = queue.decisionMark(number)?.iteration;
        trials.update(number, (trial) => withStatus(trial, { judged }));
        break;
      }
      case 'pause':
        placement?.requestHalt({ mode: 'pause', reason: 'AwaitingTurn' });
        break;
      case 'stop':
        if (placement) placement.requestHalt({ mode: 'stop', reason: decision.reason, message: decision.message });
        else trials.update(number, (trial) => endedEarly(trial, decision, now));
        break;
      case 'exploit':
        this.#exploit(number, decision, decision.parameters);
        break;
      case 'explore': {
        const donation = { donor: decision.donor, mark: decision.mark };
        pruning.reserve(donation);
        this.#exploring.set(number, { id: outbox.suggest(decision.request), donation, pauseAt: now + SLOW_FIT_MS });
      }
    }
  }

  #exploit(number: number, donation: Donation, parameters: Values): void {
    const { config, trials, outbox } = this.#parts;
    trials.update(number, (trial) => exploited(trial, donation, parameters, config.root));
    const message = `${trials.get(number)?.name} continues from iteration ${checkpointAt(donation.mark).iteration} of ${donation.donor.name}.`;
    outbox.event('Normal', { reason: 'Exploit', message });
  }
}
