import { makesWholeNumbersFloats } from '../../operator/api/float-parameters.ts';
import type { Json } from '../../operator/api/parameter.ts';
import { isMap } from '../../operator/api/rules/findings.ts';
import type { SpecInput } from '../../operator/api/spec.ts';
import { isTypedFloat, numberIn } from '../../operator/api/typed-float.ts';
import type { Findings } from '../conversion/findings.ts';
import { convertDistribution, type Domain, type Place } from './distributions.ts';
import { noteOtherKeys } from './schema.ts';

type Group = Record<string, Json>;

export interface Space {
  parameters: NonNullable<SpecInput['parameters']>;
  /** The constants, nested as the script gets them. */
  fixed: Group;
}

const isGroup = (value: unknown): value is Group => isMap(value) && !isTypedFloat(value);

export function convertParameters(group: Group, isGrid: boolean, findings: Findings): Space {
  const parameters: Space['parameters'] = [];

  function fixedIn(members: Group, parentField: string, parentName: string): Group {
    const fixed = new Map<string, Json>();
    for (const [key, written] of Object.entries(members)) {
      const field = `${parentField}.${key}`;
      // A `/` would nest. It is common in a name for Hydra, so the runner puts it back.
      const part = key.replaceAll('/', '%2F');
      if (!isGroup(written) || Object.keys(written).length === 0) {
        findings.refuse(field, 'must be a map with value, values, min and max, distribution or parameters');
      } else if (isGroup(written.parameters)) {
        noteOtherKeys(written, ['parameters'], `${field}.`, findings);
        const inner = fixedIn(written.parameters, `${field}.parameters`, `${parentName}${part}/`);
        const names = Object.keys(written.parameters);
        // Without a map in the config, a name such as `layers/0` would make a list.
        if (Object.keys(inner).length > 0 || names.length === 0 || names.some((name) => /^\d+$/.test(name)))
          fixed.set(part, inner);
      } else if ('value' in written && !('values' in written)) {
        noteOtherKeys(written, ['value', 'distribution'], `${field}.`, findings);
        fixed.set(part, written.value as Json);
      } else {
        const domain = domainOf(written, { field, isGrid, findings });
        if (domain) parameters.push({ name: parentName + part, ...domain });
      }
    }
    return Object.fromEntries(fixed);
  }

  return { fixed: fixedIn(group, 'parameters', ''), parameters };
}

function domainOf(written: Group, place: Place): Domain | undefined {
  const { field, findings } = place;
  const { values, distribution } = written;
  if (distribution === 'constant' && values === undefined) findings.refuse(`${field}.value`, 'is required');
  else if (values === undefined && !`${distribution}`.startsWith('categorical')) {
    if (['distribution', 'min', 'max'].some((key) => key in written)) return convertDistribution(written, place);
    findings.refuse(
      field,
      'needs value, values, min and max, or distribution; a group has its members under parameters',
    );
  } else if (!Array.isArray(values) || values.length === 0) {
    findings.refuse(`${field}.values`, 'must be a list with at least one value');
  } else {
    const isCategorical = /^categorical(_w_probabilities)?$/.test(`${distribution}`);
    noteOtherKeys(
      written,
      ['values', 'probabilities', ...(isCategorical ? ['distribution'] : [])],
      `${field}.`,
      findings,
    );
    return { choice: withTypesKept(possibleValues(values, written.probabilities, place)) };
  }
  return undefined;
}

function possibleValues(values: Json[], probabilities: Json | undefined, { field, findings }: Place): Json[] {
  if (probabilities === undefined || probabilities === null) return values;
  const chances = Array.isArray(probabilities) ? probabilities.map((chance) => numberIn(chance) ?? -1) : [];
  if (chances.length !== values.length || chances.some((chance) => chance < 0) || !chances.some(Boolean)) {
    findings.refuse(`${field}.probabilities`, `must be a list of ${values.length} chances, one for each value`);
    return values;
  }
  if (new Set(chances.filter(Boolean)).size > 1) {
    findings.warn(`${field}.probabilities`, 'are dropped: every value whose chance is not 0 is equally likely');
  }
  return values.filter((_, index) => chances[index] !== 0);
}

/** Beside a fraction, a choice's plain 1 arrives as 1.0, unless the list marks its floats. */
function withTypesKept(values: Json[]): Json[] {
  if (!makesWholeNumbersFloats(values) || !values.some(Number.isInteger)) return values;
  return values.map((value) => (typeof value === 'number' && !Number.isInteger(value) ? { $float: value } : value));
}
