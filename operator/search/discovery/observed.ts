import type { Parameter, Values } from '../../api/parameter.ts';
import { valueIn } from '../space/resolve.ts';

/**
 * The point that the search learns from: the parameters that the objective asked for. A number outside its call's
 * range was mirrored into it, and counts as it was offered. Otherwise a model would never get a result out there, and
 * would keep asking for one.
 */
export function observedValues(offered: Values, asked: Values, space: readonly Parameter[]): Values {
  const observed = { ...asked };
  for (const { name, choice } of space) {
    const value = valueIn(offered, name);
    if (!choice && typeof value === 'number') observed[name] = value;
  }
  return observed;
}
