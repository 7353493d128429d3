import { bestFirst, type Scored, signOf } from '../../api/objective.ts';
import { hasEnded, needsDonor, undecidedMark } from '../../api/trial.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import { type Cost, fits, minus } from '../../search/forecast/contract.ts';
import { SortedList } from '../../search/numerics/sorted-list.ts';
import type { Config } from '../config.ts';
import type { Spending } from '../life-cycle/spending.ts';
import type { Confirmation } from '../trials/confirmation.ts';
import type { Costs } from '../trials/costs.ts';
import type { TrialQueue } from '../trials/queue.ts';
import type { TrialIndex, TrialTable } from '../trials/table.ts';
import type { WorkerPool } from '../workers/pool.ts';

/** So many of the best unfinished trials are tried for one that the budget can finish. */
const MAX_CONTENDERS = 32;

interface Parts {
  config: Config;
  trials: TrialTable;
  queue: TrialQueue;
  pool: WorkerPool;
  spending: Spending;
  costs: Costs;
  confirmation: Confirmation;
}

/**
 * Keeps the experiment inside `budget.totalIterations` and `gpuHours`, and leaves enough to finish the best trial.
 * A trial gets a slot only if the budget could finish it, along with all that have a slot and the leader. The leader
 * is the best unfinished trial that the budget can finish.
 */
export class TotalBudget implements TrialIndex {
  readonly #parts: Parts;
  readonly #unfinished = new SortedList<Scored>(bestFirst);

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    const [old, next] = [this.#entryOf(before), this.#entryOf(after)];
    if (old?.score === next?.score) return;
    if (old) this.#unfinished.delete(old);
    if (next) this.#unfinished.add(next);
  }

  /** What is left once the trials that train in a slot have ended. */
  get spare(): Cost {
    const { spending, costs } = this.#parts;
    if (!spending.isLimited) return spending.left;
    return this.#training().reduce((rest, trial) => minus(rest, costs.toFinish(trial)), this.#left);
  }

  /** The leader, once the budget has no room for a new trial beside it. It trains on whatever its scheduler says. */
  get finalist(): number | undefined {
    const { spending, costs } = this.#parts;
    const leader = spending.isLimited ? this.#leader() : undefined;
    const isClosing = leader && !fits(costs.ofNewTrial, minus(this.#left, costs.toStartAndFinish(leader)));
    return isClosing ? leader.spec.number : undefined;
  }

  /** Which of the queued trials may have a slot, and how many new ones may be created after them. */
  admit(queued: number[]): { admitted: number[]; newTrials: number } {
    const { trials, pool, spending, costs, confirmation } = this.#parts;
    if (!spending.isLimited) return { admitted: queued, newTrials: Infinity };
    const leader = this.#leader();
    const waiting = leader && !pool.placementOf(leader.spec.number) ? leader : undefined;
    let room = waiting ? minus(this.spare, costs.toStartAndFinish(waiting)) : this.spare;
    const whole = costs.ofNewTrial;
    const admitted = queued.filter((number) => {
      if (number === waiting?.spec.number || confirmation.unfinished.has(number)) return true;
      // A slow trial counts as a usual one here, or it could hold up its scheduler while new trials still start.
      const { iterations, seconds } = costs.toStartAndFinish(trials.get(number) as TrialView);
      const cost = { iterations, seconds: Math.min(seconds, whole.seconds) };
      if (!fits(cost, room)) return false;
      room = minus(room, cost);
      return true;
    });
    const byTime = room.seconds > 0 ? room.seconds / whole.seconds : 0;
    return { admitted, newTrials: Math.max(0, Math.floor(Math.min(room.iterations / whole.iterations, byTime))) };
  }

  /** Near the end, when not all trials in slots can finish after all: takes the slots of the worst. */
  releaseExcess(): void {
    const { config, pool, costs } = this.#parts;
    if (this.finalist === undefined) return;
    let room = this.#left;
    const ranked = this.#training().sort((a, b) => bestFirst(this.#scored(a), this.#scored(b)));
    for (const trial of ranked) {
      const cost = costs.toFinish(trial);
      const placement = pool.placementOf(trial.spec.number);
      if (fits(cost, room) || trial.spec.number === this.finalist) room = minus(room, cost);
      else if (placement?.canSave || config.traits.needsCheckpoints)
        placement?.requestHalt({ mode: 'pause', reason: 'AwaitingBudget' });
      else {
        const message = 'The rest of the budget could not finish it, and went to trials with better values.';
        placement?.requestHalt({ mode: 'stop', reason: 'Outperformed', message });
      }
    }
  }

  /** When the GPU hours will be used up, counting the steps that have not been reported yet. */
  *deadlines(): Generator<number> {
    const { pool, spending } = this.#parts;
    const since = pool.currentPlacements.flatMap(({ reportedAt }) => reportedAt ?? []);
    if (since.length === 0) return;
    yield Math.ceil(since.reduce((sum, time) => sum + time, 1000 * spending.left.seconds) / since.length);
  }

  /** Nothing at all may train any more. */
  isPassed(now: number): boolean {
    const { spending, costs } = this.#parts;
    if (!spending.isLimited) return false;
    const { iterations, seconds } = spending.left;
    const isOut = iterations < (costs.length === undefined ? 1 : 0) || seconds <= 0;
    return isOut || this.deadlines().some((deadline) => deadline <= now);
  }

  /** None of the search's trials is training, and what is left for it could not finish one. */
  get endsSearch(): boolean {
    const { config, queue, pool, spending, costs, confirmation } = this.#parts;
    if (!spending.isLimited || (config.traits.plans && queue.awaitingDecision.size > 0)) return false;
    if (pool.activePlacements.some(({ trial }) => !confirmation.unfinished.has(trial))) return false;
    return !fits(costs.ofNewTrial, this.#left) && !this.#leader();
  }

  /** Whether the next repeat of `confirm` may start. The hours are an estimate, so they need cover only that one. */
  get affordsRepeat(): boolean {
    const { trials, spending, costs, confirmation } = this.#parts;
    const room = confirmation.unfinished
      .values()
      .map((number) => costs.toFinish(trials.get(number) as TrialView))
      .reduce(minus, spending.left);
    const { iterations } = costs.ofNewTrial;
    return fits({ iterations: confirmation.lacking * iterations, seconds: iterations * costs.usualPace }, room);
  }

  /**
   * What is left for the search. Any trial may become one of the best, so the whole of `confirm` stays reserved, also
   * after an earlier round of it. At first that is no more than half of the hours.
   */
  get #left(): Cost {
    const { config, spending, costs, confirmation } = this.#parts;
    const { left, spent } = spending;
    const { top = 0, seeds = 0 } = config.spec.confirm ?? {};
    const [whole, repeats] = [costs.ofNewTrial, Math.max(confirmation.expected, top * seeds)];
    const most = confirmation.created === 0 ? (left.seconds + spent.seconds) / 2 : Infinity;
    return minus(left, { iterations: repeats * whole.iterations, seconds: Math.min(repeats * whole.seconds, most) });
  }

  #leader(): TrialView | undefined {
    const { trials, pool, costs } = this.#parts;
    const [left, spare] = [this.#left, this.spare];
    const best = Iterator.from(this.#unfinished)
      .take(MAX_CONTENDERS)
      .map(({ trial }) => trials.get(trial) as TrialView)
      .filter(({ spec }) => !pool.placementOf(spec.number)?.halt)
      .toArray();
    const isPlaced = ({ spec }: TrialView): boolean => pool.placementOf(spec.number) !== undefined;
    const affordable = best.find((trial) =>
      isPlaced(trial) ? fits(costs.toFinish(trial), left) : fits(costs.toStartAndFinish(trial), spare),
    );
    // An estimate may be wrong, so the best in a slot keeps it. And with no model at all, the best tries in any case.
    return affordable ?? best.find(isPlaced) ?? (trials.counts.succeeded === 0 ? best[0] : undefined);
  }

  #training(): TrialView[] {
    const { config, trials, queue, pool, confirmation } = this.#parts;
    const isPlanned = (trial: number): boolean => config.traits.plans && queue.awaitingDecision.has(trial);
    return pool.currentPlacements.flatMap(({ trial, halt }) =>
      halt || isPlanned(trial) || confirmation.unfinished.has(trial) ? [] : (trials.get(trial) ?? []),
    );
  }

  #scored({ spec, status: { value } }: TrialView): Scored {
    const sign = signOf(this.#parts.config.spec.objectives[0]);
    return { trial: spec.number, score: value === undefined ? -Infinity : sign * value };
  }

  /** A plan knows better than the latest value which of the waiting trials should finish, so those are left to it. */
  #entryOf(trial: TrialView | undefined): Scored | undefined {
    if (!trial || hasEnded(trial.status.phase) || needsDonor(trial.status)) return undefined;
    if (trial.spec.confirms !== undefined) return undefined;
    return this.#parts.config.traits.plans && undecidedMark(trial.status) ? undefined : this.#scored(trial);
  }
}
