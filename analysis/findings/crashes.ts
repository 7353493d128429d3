import type { Parameter } from '../../operator/api/parameter.ts';
import { keyOf } from '../../operator/search/space/axis.ts';
import { valueIn } from '../../operator/search/space/resolve.ts';
import { valueText } from '../text.ts';
import { type Finding, type Result, SIGNIFICANCE } from './contract.ts';

/** Failures are rare in most searches, so this can be looser than the others and still rarely errs. */
const LEVEL = 5 * SIGNIFICANCE;

/** Fisher's exact test: that so many trials drawn by chance are all among the failed ones. */
function chanceOfAllFailing(drawn: number, failed: number, all: number): number {
  let chance = 1;
  for (let i = 0; i < drawn; i++) chance *= (failed - i) / (all - i);
  return chance;
}

export function crashFindings(parameters: Parameter[], results: Result[]): Finding[] {
  const failed = results.filter(({ score }) => score === undefined).length;
  if (failed === 0) return [];
  const groups = parameters.flatMap(({ name, choice = [] }) => {
    if (choice.length < 2) return [];
    const active = results.filter((result) => valueIn(result.parameters, name) !== undefined);
    const byValue = Map.groupBy(active, (result) => keyOf(valueIn(result.parameters, name) ?? null));
    // Compared within the parameter, so that the choices under a failing one are not blamed.
    const failedHere = active.filter(({ score }) => score === undefined).length;
    return choice.map((value) => ({
      name,
      value,
      own: byValue.get(keyOf(value)) ?? [],
      failedHere,
      all: active.length,
    }));
  });
  return groups.flatMap(({ name, value, own, failedHere, all }) => {
    if (own.some(({ score }) => score !== undefined)) return [];
    if (chanceOfAllFailing(own.length, failedHere, all) * groups.length > LEVEL) return [];
    const reasons = [...new Set(own.map(({ reason }) => reason))].slice(0, 3).join(', ');
    const text =
      `${name}=${valueText(value)} always fails: in all ${own.length} trials (${reasons}), against ` +
      `${failedHere - own.length} of the ${all - own.length} others. Fix the cause, or remove it from the choices.`;
    return { key: `crash ${keyOf(value)} ${name}`, text, parameter: name };
  });
}
