import { neededByDefaults } from '../../api/initial-points.ts';
import type { Json } from '../../api/parameter.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import { isSame, keyOf } from '../../search/space/axis.ts';
import { valueIn } from '../../search/space/resolve.ts';
import type { Config } from '../config.ts';
import type { TrialIndex, TrialTable } from './table.ts';

/** Finds the trial that runs the parameters' defaults. */
export class Baseline implements TrialIndex {
  readonly #config: Config;
  readonly #matching = new Set<number>();
  /** Empty unless they are a whole configuration. */
  #defaults: [name: string, value: Json][];

  constructor(config: Config) {
    this.#config = config;
    this.#defaults = this.#currentDefaults();
  }

  get trial(): number | undefined {
    return this.#matching.size > 0 ? this.#matching.values().reduce((a, b) => Math.min(a, b)) : undefined;
  }

  get isMissing(): boolean {
    return this.#defaults.length > 0 && this.#matching.size === 0;
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    if (!after) this.#matching.delete((before as TrialView).spec.number);
    else if (!before && this.#matches(after)) this.#matching.add(after.spec.number);
  }

  onEdit(trials: TrialTable): void {
    const defaults = this.#currentDefaults();
    if (keyOf(defaults) === keyOf(this.#defaults)) return;
    this.#defaults = defaults;
    this.#matching.clear();
    for (const trial of trials.each()) this.update(undefined, trial);
  }

  #currentDefaults(): [string, Json][] {
    const { spec, hasBaseline } = this.#config.current;
    return hasBaseline ? neededByDefaults(spec.parameters).map((one) => [one.name, one.default as Json]) : [];
  }

  #matches({ spec }: TrialView): boolean {
    if (this.#defaults.length === 0 || spec.confirms !== undefined) return false;
    return this.#defaults.every(([name, value]) => isSame(valueIn(spec.parameters, name), value));
  }
}
