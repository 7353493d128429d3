import { bestFirst, type Scored, scoredParameters, signOf } from '../../api/objective.ts';
import { hasEnded, isDiverged, mayComeFromParameters, type TrialStatus } from '../../api/trial.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import { type Estimate, estimateOf } from '../../search/numerics/significance.ts';
import { SortedList } from '../../search/numerics/sorted-list.ts';
import { keyOf } from '../../search/space/axis.ts';
import type { Config } from '../config.ts';
import type { Baseline } from './baseline.ts';
import type { TrialIndex, TrialTable } from './table.ts';

/** What one configuration scored on its new seeds. Its first trial does not count: it was picked for being lucky. */
export interface Confirmed {
  trial: number;
  /** Absent if no repeat has a value. */
  estimate?: Estimate;
  failed: number;
  /** Those of the failures that its parameters may have caused. */
  unstable: number;
}

interface Repeat extends Pick<TrialStatus, 'phase' | 'value'> {
  isUnstable: boolean;
  /** Its iterations, if `budget.iterations` ended it. */
  cutAt?: number;
}

function repeatOf(status: TrialStatus): Repeat {
  const { phase, value, reason, iteration } = status;
  const isUnstable = phase === 'Failed' && (isDiverged(status) || mayComeFromParameters(reason));
  return { phase, value, isUnstable, cutAt: reason === 'IterationsReached' ? iteration : undefined };
}

/** Under `spec.confirm`: which configurations train again, and which of them wins. */
export class Confirmation implements TrialIndex {
  readonly #config: Config;
  readonly #trials: TrialTable;
  readonly #baseline: Baseline;
  /** The search's trials that have trained to their end, each with its configuration. */
  readonly #finished = new SortedList<Scored>(bestFirst);
  /** By the trial that they repeat, and then by their own number. */
  readonly #repeats = new Map<number, Map<number, Repeat>>();
  readonly #unfinished = new Set<number>();
  /** Each `cutAt` that a repeat has had. */
  readonly #lengths = new Set<number | undefined>();
  #created = 0;
  #candidates?: number[];

  constructor(config: Config, trials: TrialTable, baseline: Baseline) {
    this.#config = config;
    this.#trials = trials;
    this.#baseline = baseline;
  }

  /** How many trials are repeats, and which of those have not ended. */
  get created(): number {
    return this.#created;
  }

  get unfinished(): ReadonlySet<number> {
    return this.#unfinished;
  }

  /** The trial that needs a repeat next. The candidates take turns. */
  get next(): number | undefined {
    const [neediest] = this.#currentCandidates().toSorted((a, b) => this.#lacking(b) - this.#lacking(a));
    return neediest !== undefined && this.#lacking(neediest) > 0 ? neediest : undefined;
  }

  get lacking(): number {
    return this.#currentCandidates().reduce((sum, trial) => sum + this.#lacking(trial), 0);
  }

  /** The repeats still to create, with those of candidates that the search has yet to find. */
  get expected(): number {
    const { spec, hasBaseline } = this.#config.current;
    if (!spec.confirm) return 0;
    const candidates = this.#currentCandidates();
    const awaitsBaseline = hasBaseline && !candidates.includes(this.#baseline.trial ?? -1);
    const unknown = Math.max(0, spec.confirm.top - candidates.length) + Number(awaitsBaseline);
    return this.lacking + unknown * spec.confirm.seeds;
  }

  /** The best first, once every repeat is done. A configuration that fails on some seeds ranks behind the others. */
  get ranking(): Confirmed[] | undefined {
    const candidates = this.#currentCandidates();
    const isDone = ({ phase }: Repeat): boolean => phase === 'Succeeded' || phase === 'Failed';
    if (this.next !== undefined || !candidates.every((trial) => this.#repeatsOf(trial).every(isDone))) return undefined;
    const sign = signOf(this.#config.spec.objectives[0]);
    const scored = ({ trial, estimate }: Confirmed): Scored => ({ trial, score: sign * (estimate?.mean ?? 0) });
    const ranking = candidates
      .map((trial) => this.#resultOf(trial))
      .sort(
        (a, b) =>
          Number(!a.estimate) - Number(!b.estimate) || a.unstable - b.unstable || bestFirst(scored(a), scored(b)),
      );
    return ranking[0]?.estimate ? ranking : undefined;
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    const { number, confirms } = ((after ?? before) as TrialView).spec;
    if (confirms === undefined) {
      const [old, next] = [this.#entryOf(before), this.#entryOf(after)];
      if (old) this.#finished.delete(old);
      if (next) this.#finished.add(next);
      if (old || next) this.#candidates = undefined;
      return;
    }
    if (!before) this.#created++;
    const repeats = this.#repeats.get(confirms) ?? new Map<number, Repeat>();
    this.#repeats.set(confirms, repeats);
    const status = after?.status;
    if (status) repeats.set(number, repeatOf(status));
    else repeats.delete(number);
    this.#lengths.add(repeats.get(number)?.cutAt);
    if (status && !hasEnded(status.phase)) this.#unfinished.add(number);
    else this.#unfinished.delete(number);
  }

  onEdit(): void {
    this.#candidates = undefined;
  }

  #entryOf(trial: TrialView | undefined): Scored | undefined {
    const value = trial?.status.phase === 'Succeeded' ? trial.status.value : undefined;
    const sign = signOf(this.#config.spec.objectives[0]);
    return trial && value !== undefined ? { trial: trial.spec.number, score: sign * value } : undefined;
  }

  /** Without those that trained for another `budget.iterations`, and could not continue. Only a clock can overshoot it. */
  #repeatsOf(trial: number): Repeat[] {
    const { budget, progress } = this.#config.spec;
    const { iterations = Infinity } = budget;
    const isLongerOutdated = !progress && this.#lengths.has(iterations);
    const isCurrent = ({ cutAt = iterations }: Repeat): boolean =>
      cutAt === iterations || (cutAt > iterations && !isLongerOutdated);
    return [...(this.#repeats.get(trial)?.values() ?? [])].filter(isCurrent);
  }

  #lacking(trial: number): number {
    return Math.max(0, (this.#config.spec.confirm?.seeds ?? 0) - this.#repeatsOf(trial).length);
  }

  #resultOf(trial: number): Confirmed {
    const repeats = this.#repeatsOf(trial);
    const values = repeats.flatMap(({ phase, value }) => (phase === 'Succeeded' && value !== undefined ? value : []));
    return {
      trial,
      estimate: values.length > 0 ? estimateOf(values) : undefined,
      failed: repeats.length - values.length,
      unstable: repeats.filter(({ isUnstable }) => isUnstable).length,
    };
  }

  /** The best distinct configurations, and the defaults. */
  #currentCandidates(): number[] {
    const { confirm } = this.#config.spec;
    if (!confirm) return [];
    if (this.#candidates) return this.#candidates;
    const keyFor = (trial: number): string => keyOf(scoredParameters(this.#trials.get(trial) as TrialView));
    const byConfiguration = new Map<string, number>();
    for (const { trial } of this.#finished) {
      if (byConfiguration.size === confirm.top) break;
      if (!byConfiguration.has(keyFor(trial))) byConfiguration.set(keyFor(trial), trial);
    }
    const baseline = this.#entryOf(this.#trials.get(this.#baseline.trial ?? -1));
    if (baseline) byConfiguration.set(keyFor(baseline.trial), baseline.trial);
    this.#candidates = [...byConfiguration.values()];
    return this.#candidates;
  }
}
