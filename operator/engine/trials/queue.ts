import type { SchedulerTraits } from '../../api/scheduler.ts';
import { hasEnded, isSinceExploit, type Mark, needsDonor, undecidedMark } from '../../api/trial.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import { SortedList } from '../../search/numerics/sorted-list.ts';
import type { TrialIndex } from './table.ts';

interface Entry {
  trial: number;
  /** Lower goes first. */
  priority: number;
  needsDonor: boolean;
  undecided?: Mark;
}

/** Sorts the unfinished trials into those that may train, in the order in which they get slots, and those that need a decision. */
export class TrialQueue implements TrialIndex {
  readonly #order: SchedulerTraits['queueOrder'];
  readonly #entries = new Map<number, Entry>();
  readonly #runnable = new SortedList<Entry>((a, b) => a.priority - b.priority || a.trial - b.trial);
  readonly #awaitingDecision = new Set<number>();
  #iterations: number;

  constructor(order: SchedulerTraits['queueOrder'], iterations = Infinity) {
    this.#order = order;
    this.#iterations = iterations;
  }

  /** At a decision point, or in need of a donor. */
  get awaitingDecision(): ReadonlySet<number> {
    return this.#awaitingDecision;
  }

  /** Those that already have a slot are among them. */
  *runnable(): Generator<number> {
    for (const { trial } of this.#runnable) yield trial;
  }

  /** The mark at which the trial needs a decision. One that needs a donor has none. */
  decisionMark(trial: number): Mark | undefined {
    const { needsDonor, undecided } = this.#entries.get(trial) ?? {};
    return !needsDonor && undecided && undecided.iteration < this.#iterations ? undecided : undefined;
  }

  /** No decision is needed at the last iteration of the budget. */
  setIterations(iterations = Infinity): void {
    if (iterations === this.#iterations) return;
    this.#iterations = iterations;
    for (const entry of this.#entries.values()) {
      this.#remove(entry);
      this.#insert(entry);
    }
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    const old = before && this.#entries.get(before.spec.number);
    if (old) {
      this.#remove(old);
      this.#entries.delete(old.trial);
    }
    if (!after || hasEnded(after.status.phase)) return;
    const { spec, status } = after;
    const mark = undecidedMark(status);
    const entry = {
      trial: spec.number,
      priority: this.#order === 'fewestIterations' ? status.iteration : 0,
      needsDonor: needsDonor(status),
      undecided: mark && isSinceExploit(spec, mark) ? mark : undefined,
    };
    this.#entries.set(entry.trial, entry);
    this.#insert(entry);
  }

  #insert(entry: Entry): void {
    if (entry.needsDonor || this.decisionMark(entry.trial)) this.#awaitingDecision.add(entry.trial);
    else this.#runnable.add(entry);
  }

  #remove(entry: Entry): void {
    if (!this.#awaitingDecision.delete(entry.trial)) this.#runnable.delete(entry);
  }
}
