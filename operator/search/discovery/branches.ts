import type { Json, Parameter, Values } from '../../api/parameter.ts';
import { valueCount } from '../../api/rules/domain.ts';
import { axisOf, keyOf } from '../space/axis.ts';
import { valueIn } from '../space/resolve.ts';

/** A parameter with more values is unlikely to choose a branch, and would fit any few trials by chance. */
const MAX_PARENT_VALUES = 32;

/** Some trials, and how many of them have each parameter. */
class Tally {
  trials = 0;
  readonly #having = new Map<string, number>();

  add(space: readonly Parameter[]): void {
    this.trials++;
    for (const { name } of space) this.#having.set(name, this.having(name) + 1);
  }

  having(name: string): number {
    return this.#having.get(name) ?? 0;
  }
}

/**
 * Finds the `if` statements of an objective from its trials. A wrong guess costs little: a parameter that the search
 * leaves out is drawn by the trial itself, and that trial then disproves the guess.
 */
export class Branches {
  readonly #all = new Tally();
  /** By a parameter's name, and then by its value. */
  readonly #byValue = new Map<string, Map<string, Tally>>();

  add(space: readonly Parameter[], values: Values): void {
    this.#all.add(space);
    for (const parent of space) {
      const value = valueIn(values, parent.name);
      if (value === undefined || valueCount(parent) > MAX_PARENT_VALUES) continue;
      const tallies = this.#byValue.get(parent.name) ?? new Map<string, Tally>();
      const tally = tallies.get(keyOf(value)) ?? new Tally();
      tally.add(space);
      this.#byValue.set(parent.name, tallies.set(keyOf(value), tally));
    }
  }

  /** The simplest condition on one of `earlier` that tells exactly which trials have the parameter. */
  conditionOf(name: string, earlier: Iterable<Parameter>): Parameter['when'] {
    const total = this.#all.having(name);
    if (total === 0 || total === this.#all.trials) return undefined;
    let best: { parent: Parameter; tallies: Map<string, Tally> } | undefined;
    for (const parent of earlier) {
      const tallies = this.#byValue.get(parent.name);
      if (!tallies || parent.derived || valueCount(parent) > MAX_PARENT_VALUES) continue;
      const always = [...tallies.values()].filter((tally) => tally.having(name) === tally.trials);
      const fits = always.reduce((sum, { trials }) => sum + trials, 0) === total;
      if (fits && tallies.size < (best?.tallies.size ?? Infinity)) best = { parent, tallies };
    }
    const levels = best && axisOf(best.parent)?.levels;
    if (!best || !levels) return undefined;
    const { parent, tallies } = best;
    // A value that no trial has had may need the parameter.
    const mayHave = (value: Json): boolean => tallies.get(keyOf(value))?.having(name) !== 0;
    return { parameter: parent.name, in: Array.from({ length: levels.count }, (_, i) => levels.at(i)).filter(mayHave) };
  }
}
