import { checkpointAt, isSameCheckpoint, type Mark } from '../../api/trial.ts';
import { CONTINUE, type Decision, PAUSE, type Scheduler, type TrialView } from '../../schedulers/contract.ts';
import { outperformedByForecast } from '../../schedulers/outperformed.ts';
import { type Candidate, type Memory, minus, type Plan, type Situation } from '../../search/forecast/contract.ts';
import type { Config } from '../config.ts';
import type { Input } from '../contract.ts';
import type { LifeCycle } from '../life-cycle/life-cycle.ts';
import type { Spending } from '../life-cycle/spending.ts';
import type { Outbox } from '../outbox.ts';
import type { Costs } from '../trials/costs.ts';
import type { Goal } from '../trials/goal.ts';
import { Leaderboard } from '../trials/leaderboard.ts';
import type { TrialQueue } from '../trials/queue.ts';
import type { TrialIndex, TrialTable } from '../trials/table.ts';
import type { TrialWrites } from '../trials/writes.ts';
import type { WorkerPool } from '../workers/pool.ts';
import type { StartUpTimes } from '../workers/start-up-times.ts';
import { queuedTrials } from './admission.ts';
import type { NewTrials } from './new-trials.ts';
import type { Scheduling } from './scheduling.ts';
import type { TotalBudget } from './total-budget.ts';

/** The most trials in slots, and the most paused ones, that one plan considers. The others wait for the next. */
const MAX_CANDIDATES = { inSlots: 32, paused: 64 };

interface Parts {
  config: Config;
  trials: TrialTable;
  writes: TrialWrites;
  queue: TrialQueue;
  goal: Goal;
  pool: WorkerPool;
  lifeCycle: LifeCycle;
  spending: Spending;
  costs: Costs;
  startUpTimes: StartUpTimes;
  totalBudget: TotalBudget;
  newTrials: NewTrials;
  scheduling: Scheduling;
  outbox: Outbox;
}

const ifFinished = (trial?: TrialView): TrialView | undefined =>
  trial?.status.phase === 'Succeeded' ? trial : undefined;

/** Under `scheduler.auto`: asks the search what to start, continue, pause and stop, one plan at a time. */
export class Planning implements TrialIndex {
  readonly #parts: Parts;
  readonly #rungs: number[];
  /** The request that has not been answered, with the mark at which each of its candidates waited. */
  #asked?: { id: number; generation: number; number?: number; marks: Map<number, Mark | undefined> };
  /** What the last request was about. While that stays the same, so would the answer. */
  #lastQuestion?: string;
  #phaseChanges = 0;
  #memory?: Memory;
  readonly #finished: Leaderboard;

  constructor(parts: Parts, scheduler: Scheduler | undefined) {
    this.#parts = parts;
    this.#finished = new Leaderboard(parts.config.spec.objectives[0]);
    this.#rungs = scheduler?.decisionPoints(0).at ?? [];
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    if (!this.#parts.config.traits.plans) return;
    this.#finished.update(ifFinished(before), ifFinished(after));
    if (before?.status.phase !== after?.status.phase || before?.status.marks !== after?.status.marks)
      this.#phaseChanges++;
  }

  advance(now: number): void {
    const { config, goal, pool, queue, newTrials, scheduling, outbox } = this.#parts;
    if (!config.traits.plans || goal.isReached) return;
    const inSlots = this.#ready(pool.currentPlacements.map(({ trial }) => trial));
    const paused = this.#ready(queue.awaitingDecision.values().filter((trial) => !pool.placementOf(trial)));
    const obvious = [...inSlots, ...paused].filter((trial) => this.#mustContinue(trial));
    for (const trial of obvious) scheduling.apply(trial, CONTINUE, now);
    if (this.#asked || obvious.length > 0) return;

    const number = newTrials.hasChosenPoint ? undefined : newTrials.next;
    const situation = this.#situation(inSlots.slice(0, MAX_CANDIDATES.inSlots), paused, number !== undefined);
    const { slots, candidates, newTrial } = situation;
    const question = JSON.stringify([
      this.#phaseChanges,
      config.current.generation,
      slots,
      candidates.length,
      number,
      !newTrial,
    ]);
    if (slots <= 0 || (candidates.length === 0 && !newTrial) || question === this.#lastQuestion) return;
    this.#lastQuestion = question;
    const id = outbox.suggest({ ...newTrials.requestFor(number ?? newTrials.planned), kind: 'plan', situation });
    this.#asked = {
      id,
      generation: config.current.generation,
      number,
      marks: new Map(candidates.map(({ trial }) => [trial, queue.decisionMark(trial)])),
    };
  }

  onSuggested({ id, answer, error }: Extract<Input, { type: 'suggested' }>, now: number): void {
    const { config, goal, pool, queue, lifeCycle, newTrials, scheduling } = this.#parts;
    const asked = this.#asked;
    if (asked?.id !== id) return;
    this.#asked = undefined;
    if (error !== undefined) lifeCycle.fail({ reason: 'SearchFailed', message: error });
    if (!lifeCycle.isTraining || goal.isReached) return;

    const plan = answer as Plan;
    this.#memory = plan.memory;
    for (const [trial, mark] of asked.marks) {
      // A trial waits only briefly for its decision, and may have moved on.
      if (!mark || queue.decisionMark(trial)?.iteration !== mark.iteration || pool.placementOf(trial)?.halt) {
        this.#lastQuestion = undefined;
        continue;
      }
      const stop = plan.stop.find((one) => one.trial === trial);
      const otherwise: Decision = stop ? outperformedByForecast(config.spec.objectives[0], mark, stop) : PAUSE;
      scheduling.apply(trial, plan.continue.includes(trial) ? CONTINUE : otherwise, now);
    }
    // Values from before an edit may lie outside the space.
    if (plan.start && asked.number !== undefined && asked.generation === config.current.generation)
      newTrials.create(asked.number, plan.start);
  }

  #ready(trials: Iterable<number>): number[] {
    const { writes, queue, pool } = this.#parts;
    return Iterator.from(trials)
      .filter(
        (trial) => queue.awaitingDecision.has(trial) && writes.isAttemptStored(trial) && !pool.placementOf(trial)?.halt,
      )
      .take(MAX_CANDIDATES.paused)
      .toArray();
  }

  /** With no value, or no known end, there is nothing to predict. Of marks that came together, only the last counts. */
  #mustContinue(number: number): boolean {
    const { trials, queue, costs, scheduling } = this.#parts;
    const mark = queue.decisionMark(number);
    const isLast = mark?.iteration === trials.get(number)?.status.marks?.at(-1)?.iteration;
    return mark?.value === undefined || !isLast || costs.length === undefined || scheduling.isBaseline(number);
  }

  #situation(inSlots: number[], paused: number[], mayCreate: boolean): Situation {
    const { config, trials, queue, pool, spending, costs, startUpTimes, totalBudget } = this.#parts;
    const { admitted: queued, newTrials } = totalBudget.admit(queuedTrials(this.#parts, config.current.parallel));
    const leaving = pool.activePlacements.filter((placement) => placement.halt || !pool.isCurrent(placement)).length;
    const training = pool.currentPlacements.filter(({ trial, halt }) => !halt && !queue.awaitingDecision.has(trial));
    const length = costs.length ?? 1;
    const { totalIterations, gpuHours, duration } = config.spec.budget;
    return {
      candidates: [...inSlots, ...paused].map((trial) => this.#candidate(trials.get(trial) as TrialView)),
      running: [...training.map(({ trial }) => trial), ...queued],
      slots: inSlots.length + Math.max(0, pool.freeSlots + leaving - queued.length),
      newTrial: mayCreate && newTrials > 0 ? costs.ofNewTrial : undefined,
      length,
      rungs: this.#rungs.filter((rung) => rung < length),
      spare: queued.reduce(
        (rest, trial) => minus(rest, costs.toStartAndFinish(trials.get(trial) as TrialView)),
        totalBudget.spare,
      ),
      countsSeconds: gpuHours !== undefined || (duration !== undefined && totalIterations === undefined),
      pace: costs.usualPace,
      restartSeconds: startUpTimes.whole,
      spent: spending.spent.iterations,
      finished: trials.counts.succeeded,
      bestFinished: this.#finished.best,
      memory: this.#memory,
    };
  }

  #candidate(trial: TrialView): Candidate {
    const { pool, queue, costs } = this.#parts;
    const { number } = trial.spec;
    const { iteration, checkpoints = [] } = trial.status;
    const here = { trial: number, iteration };
    if (!pool.placementOf(number)) return { ...here, place: 'paused', rest: costs.toStartAndFinish(trial) };
    const saved = checkpointAt(queue.decisionMark(number) as Mark);
    const canPause = checkpoints.some((kept) => isSameCheckpoint(kept, saved));
    return { ...here, place: canPause ? 'inSlot' : 'leaving', rest: costs.toFinish(trial) };
  }
}
