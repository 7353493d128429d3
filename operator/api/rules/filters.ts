import { FILTERS, isHydraKey, type Placeholder } from '../../../trial-runner/protocol/placeholders.ts';
import type { Json } from '../parameter.ts';
import { isTypedFloat } from '../typed-float.ts';
import { isMap, show } from './findings.ts';
import { didYouMean } from './nearest.ts';

/** Why the placeholder's filters cannot write these values, or undefined when they can. */
export function filterProblem({ name, filters, flag }: Placeholder, values: (Json | undefined)[]): string | undefined {
  const unknown = filters.find((filter) => !FILTERS.some((known) => known === filter));
  if (unknown !== undefined) {
    const hint = didYouMean(unknown.replace(/:.*/s, ''), FILTERS) || `; the filters are ${FILTERS.join(', ')}`;
    return `the filter ${show(unknown)} is unknown${hint}`;
  }
  const [filter, second] = filters.filter((one) => one !== 'optional');
  if (second !== undefined) return `the filters ${filter} and ${second} cannot be combined; keep one`;
  const given = values.filter((value) => value !== undefined && value !== null);
  if (filter === 'flag') {
    if (!flag) return `the filter flag needs the argument to pass when true; write {{${name}|flag:--${name}}}`;
    const other = given.find((value) => typeof value !== 'boolean');
    if (other === undefined) return undefined;
    const kind = typeof other === 'number' ? 'a number' : show(other);
    return `the filter flag needs true, false or null, but ${show(name)} can be ${kind}; use choice: [true, false]`;
  }
  const hasMap = given.some((value) => isMap(value) && !isTypedFloat(value));
  if (filter === 'spread' && (hasMap || !given.some(Array.isArray))) {
    return `the filter spread needs lists, but ${show(name)} ${hasMap ? 'can be a map' : 'is never one'}`;
  }
  return filter === 'hydra' ? hydraProblem(given) : undefined;
}

function hydraProblem(value: Json): string | undefined {
  if (value === '???') return 'Hydra reads "???" as a missing value, with or without quotes; use another text';
  if (typeof value !== 'object' || value === null) return undefined;
  const key = Object.keys(value).find((one) => !isHydraKey(one));
  if (key !== undefined) return `Hydra's overrides cannot express the key ${show(key)}; use ASCII letters and digits`;
  return Object.values(value).map(hydraProblem).find(Boolean);
}
