import type { Json, Parameter, Values } from '../../api/parameter.ts';
import { numberIn } from '../../api/typed-float.ts';
import { isSame } from './axis.ts';

/** Safe for a parameter named like a member of every object, such as `constructor`. */
export function valueIn(values: Values, name: string): Json | undefined {
  return Object.hasOwn(values, name) ? values[name] : undefined;
}

/**
 * Builds a whole configuration. `choose` is asked for each active parameter that is not derived;
 * inactive ones are left out, and derived ones are computed. Parameters may refer to later ones.
 */
export function resolve(parameters: Parameter[], choose: (parameter: Parameter) => Json | undefined): Values {
  const byName = new Map(parameters.map((parameter) => [parameter.name, parameter]));
  const known = new Map<string, Json | undefined>();

  const compute = (parameter: Parameter): Json | undefined => {
    const { when, derived } = parameter;
    if (when) {
      const parent = lookUp(when.parameter);
      if (!when.in.some((value) => isSame(value, parent))) return undefined;
    }
    if (!derived) return choose(parameter);
    const source = numberIn(lookUp(derived.from));
    return source === undefined ? undefined : dropRoundingError(source * derived.multiply);
  };
  const lookUp = (name: string): Json | undefined => {
    const parameter = byName.get(name);
    if (parameter && !known.has(name)) known.set(name, compute(parameter));
    return known.get(name);
  };

  return Object.fromEntries(
    parameters.flatMap(({ name }) => {
      const value = lookUp(name);
      return value === undefined ? [] : [[name, value]];
    }),
  );
}

/** So that 0.1 times 3 is 0.3. */
export function dropRoundingError(product: number): number {
  return (Number.isInteger(product) ? product : Number(product.toPrecision(15))) || 0;
}
