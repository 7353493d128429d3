import { LIMITS } from '../../api/limits.ts';
import type { Json, Parameter, Values } from '../../api/parameter.ts';
import { keyOf } from '../space/axis.ts';
import { Branches } from './branches.ts';

type Range = NonNullable<Parameter['float']>;

interface Entry {
  parameter: Parameter;
  /** Where it was first asked for. A parameter comes after those that decide whether it is asked for. */
  trial: number;
  call: number;
}

const inOrder = (a: Entry, b: Entry): number => a.trial - b.trial || a.call - b.call;
const kindOf = ({ float, int }: Parameter): string => (float ? 'float' : int ? 'int' : 'choice');

function joinedRange(a: Range, b: Range): Range {
  const offset = a.step !== undefined && a.step === b.step ? (a.min - b.min) / a.step : Number.NaN;
  return {
    min: Math.min(a.min, b.min),
    max: Math.max(a.max, b.max),
    ...(Math.abs(offset - Math.round(offset)) < 1e-8 && { step: a.step }),
    scale: a.scale === b.scale ? a.scale : 'linear',
  };
}

/** Sorted, so that the order in which trials report does not show. */
function joinedChoices(a: Json[], b: Json[]): Json[] {
  const byKey = new Map([...a, ...b].map((choice) => [keyOf(choice), choice]));
  const keys = [...byKey.keys()].sort().slice(0, LIMITS.choices);
  return keys.map((key) => byKey.get(key) as Json);
}

/** The smallest parameter that covers two of the same kind. */
function joined(a: Parameter, b: Parameter): Parameter {
  const { name } = a;
  if (a.float && b.float) return { name, float: joinedRange(a.float, b.float) };
  if (a.int && b.int) return { name, int: joinedRange(a.int, b.int) };
  return { name, choice: joinedChoices(a.choice ?? [], b.choice ?? []) };
}

/**
 * The space that covers what the trials have asked for. It depends only on those trials, not on their order, so a new
 * leader finds the same one.
 */
export class DiscoveredSpace {
  /** By kind and name. */
  readonly #entries = new Map<string, Entry>();
  readonly #branches = new Branches();

  /** May be repeated, as a running trial asks for more. */
  add(trial: number, space: readonly Parameter[]): void {
    space.forEach((parameter, call) => {
      const key = `${kindOf(parameter)} ${parameter.name}`;
      const entry = { parameter, trial, call };
      const known = this.#entries.get(key) ?? entry;
      const first = inOrder(known, entry) <= 0 ? known : entry;
      this.#entries.set(key, { ...first, parameter: joined(known.parameter, parameter) });
    });
  }

  /** Once for each trial that ran to its end. Only such a trial shows which parameters it does not have. */
  addComplete(space: readonly Parameter[], values: Values): void {
    this.#branches.add(space, values);
  }

  /** The declared parameters, and then the others. Of two kinds with one name, the earlier counts. */
  parameters(declared: Parameter[]): Parameter[] {
    const all = new Map(declared.map((parameter) => [parameter.name, parameter]));
    for (const { parameter } of [...this.#entries.values()].sort(inOrder)) {
      if (all.has(parameter.name) || all.size >= LIMITS.parameters) continue;
      const when = this.#branches.conditionOf(parameter.name, all.values());
      all.set(parameter.name, when ? { ...parameter, when } : parameter);
    }
    return [...all.values()];
  }
}
