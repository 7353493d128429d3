import { LIMITS } from '../limits.ts';
import type { Json, Parameter } from '../parameter.ts';

export function memberOf(value: unknown, key: string): unknown {
  const has = typeof value === 'object' && value !== null && Object.hasOwn(value, key);
  return has ? (value as Record<string, unknown>)[key] : undefined;
}

/** Whether `name` is a place inside `outer`, as `optimizer/lr` is inside `optimizer`. */
export const isInside = (name: string, outer: string): boolean => name[outer.length] === '/' && name.startsWith(outer);

/** What a name in the config can stand for in some trial. */
export class PossibleValues {
  readonly #parameters: Parameter[];
  readonly #fixedAt: (name: string) => unknown;
  readonly #known = new Map<string, (Json | undefined)[]>();

  constructor(parameters: Parameter[], fixedAt: (name: string) => unknown) {
    this.#parameters = parameters;
    this.#fixedAt = fixedAt;
  }

  /** The same config before any parameter is set, as `prepare` sees it. */
  withoutParameters(): PossibleValues {
    return new PossibleValues([], this.#fixedAt);
  }

  /** Empty for an unknown name. Undefined stands for a trial that has no value there, and 1 for a range's numbers. */
  of(name: string): (Json | undefined)[] {
    const values = this.#known.get(name) ?? this.#find(name);
    this.#known.set(name, values);
    return values;
  }

  #find(name: string): (Json | undefined)[] {
    const fixed = this.#fixedAt(name) as Json | undefined;
    const own = this.#parameters.find((parameter) => parameter.name === name || isInside(name, parameter.name));
    if (own) {
      const path = name.split('/').slice(own.name.split('/').length);
      if (path.length > LIMITS.nesting) return [];
      const values = (own.choice ?? [1]).map((value) => path.reduce<unknown>(memberOf, value) as Json | undefined);
      // A place that no choice has is allowed, and has no value. It must not swallow a filter or a space after it.
      if (values.every((value) => value === undefined) && /\||\s$/.test(name)) return [];
      return this.#canBeInactive(own) ? [...values, fixed] : values;
    }
    const inner = this.#parameters.filter((parameter) => isInside(parameter.name, name));
    if (inner.length === 0) return fixed === undefined ? [] : [fixed];
    const keys = inner.map((parameter) => parameter.name.slice(name.length + 1).replace(/\/.*/s, ''));
    const isList = Array.isArray(fixed) || (!fixed && keys.every((key) => /^\d+$/.test(key)));
    const value = isList ? keys.map(() => 1) : Object.fromEntries(keys.map((key) => [key, 1]));
    return inner.every((parameter) => this.#canBeInactive(parameter)) ? [value, fixed] : [value];
  }

  /** A space with a cycle gets here too, so the chain of sources is followed only as far as it can be long. */
  #canBeInactive(parameter: Parameter): boolean {
    let link: Parameter | undefined = parameter;
    for (let left = this.#parameters.length; link && !link.when && left > 0; left--) {
      const source: string | undefined = link.derived?.from;
      link = this.#parameters.find(({ name }) => name === source);
    }
    return link?.when !== undefined;
  }
}
