import type { Experiment } from '../../api/experiment.ts';
import { defaultsPoint, initialPoints } from '../../api/initial-points.ts';
import type { Values } from '../../api/parameter.ts';
import { type SpaceStatus, spaceHashOf, spaceStatusOf } from '../../api/space-status.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import { isSame } from '../../search/space/axis.ts';
import { valueIn } from '../../search/space/resolve.ts';
import type { Config } from '../config.ts';
import type { Baseline } from './baseline.ts';
import type { TrialIndex } from './table.ts';
import type { TrialWrites } from './writes.ts';

/** What the user has chosen for a trial: an entry of `search.initial` with its index, or the defaults. */
export interface ChosenPoint {
  values: Values;
  initial?: number;
}

/**
 * Knows whether the space has been edited, and which of the user's points still need a trial. Until an edit they are
 * simply the first trials. After one, a trial's number no longer says what it runs.
 */
export class ChosenPoints implements TrialIndex {
  readonly #config: Config;
  readonly #baseline: Baseline;
  readonly #writes: TrialWrites;
  readonly #firstHash: string;
  /** Whether the trials come from a release that did not record their entries. */
  readonly #unrecorded: boolean;
  /** By index in `search.initial`. */
  readonly #trialOf = new Map<number, number>();
  #started: number;
  #isEdited: boolean;
  #points: Values[] = [];
  /** The entries that get a trial of their own: one that repeats the defaults does not. */
  #ownEntries = new Set<Values>();

  constructor(config: Config, baseline: Baseline, writes: TrialWrites, experiment: Experiment) {
    const stored = spaceStatusOf(experiment);
    this.#config = config;
    this.#baseline = baseline;
    this.#writes = writes;
    this.#firstHash = stored?.hash ?? '';
    this.#unrecorded = !experiment.status?.space;
    this.#started = stored?.started ?? 0;
    this.#isEdited = stored?.edited ?? false;
    this.onEdit();
  }

  /** Once true, it stays true. */
  get isEdited(): boolean {
    return this.#isEdited;
  }

  /** The defaults, and then the entries. */
  get points(): Values[] {
    return this.#points;
  }

  get waiting(): ChosenPoint[] {
    const { spec } = this.#config;
    const defaults = this.#baseline.isMissing && defaultsPoint(spec.parameters);
    const entries = (spec.search.initial ?? [])
      .slice(this.#started)
      .map((values, i) => ({ values, initial: this.#started + i }))
      .filter(({ values, initial }) => this.#ownEntries.has(values) && !this.#trialOf.has(initial));
    return defaults ? [{ values: defaults }, ...entries] : entries;
  }

  get status(): SpaceStatus {
    const { initial = [] } = this.#config.spec.search;
    const isStored = (index: number): boolean =>
      !this.#ownEntries.has(initial[index] as Values) || (this.#trialOf.get(index) ?? Infinity) < this.#writes.created;
    while (this.#started < initial.length && isStored(this.#started)) this.#started++;
    const edited = this.#isEdited || undefined;
    return { hash: this.#firstHash, edited, accepted: initial.length, started: this.#started };
  }

  /** Before any edit. */
  forTrial(number: number): ChosenPoint | undefined {
    const values = this.#points[number];
    if (!values) return undefined;
    const initial = this.#config.spec.search.initial?.indexOf(values) ?? -1;
    return initial < 0 ? { values } : { values, initial };
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    if (before || !after) return;
    const initial = after.spec.initial ?? (this.#unrecorded ? this.#entryByValues(after) : undefined);
    if (initial !== undefined) this.#trialOf.set(initial, after.spec.number);
  }

  onEdit(): void {
    const { spec, traits } = this.#config;
    this.#isEdited ||= !traits.replays && spaceHashOf(spec) !== this.#firstHash;
    this.#points = initialPoints(spec);
    this.#ownEntries = new Set(this.#points);
  }

  #entryByValues({ spec }: TrialView): number | undefined {
    const { values = {}, initial } = this.forTrial(spec.number) ?? {};
    const first = spec.initialParameters ?? spec.parameters;
    return Object.entries(values).every(([name, value]) => isSame(valueIn(first, name), value)) ? initial : undefined;
  }
}
