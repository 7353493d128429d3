import type { Cause } from '../../reasons/table.ts';
import { checkBlanks } from './rules/blanks.ts';
import { checkBudget } from './rules/budget.ts';
import { checkConfig } from './rules/config.ts';
import { checkConfirm } from './rules/confirm.ts';
import { Findings, MAX_ERRORS, type Place, type Rule } from './rules/findings.ts';
import { checkFramework } from './rules/framework.ts';
import { checkMetrics } from './rules/metrics.ts';
import { checkParameters } from './rules/parameters.ts';
import { checkPods } from './rules/pods.ts';
import { checkScheduler } from './rules/scheduler.ts';
import { checkInitialPoints, checkSearch } from './rules/search.ts';
import { parseShape } from './rules/shape.ts';
import { checkSidecar } from './rules/sidecar.ts';
import { sizeProblem } from './rules/size.ts';
import { checkStorage } from './rules/storage.ts';
import { checkStyle } from './rules/style.ts';
import { checkTemplate } from './rules/template.ts';
import { checkTrainable } from './rules/trainable.ts';
import type { Spec } from './spec.ts';

export { validateChange } from './rules/change.ts';
export type { Place } from './rules/findings.ts';
export { validateName } from './rules/name.ts';

export type Validation = { ok: true; spec: Spec; warnings: Cause[] } | { ok: false; errors: string[] };

const RULES: Rule[] = [
  checkBlanks,
  checkTrainable,
  checkStyle,
  checkFramework,
  checkConfig,
  checkMetrics,
  checkStorage,
  checkTemplate,
  checkSidecar,
  checkPods,
];
/** These follow the references between parameters, so they run only on a valid space. */
const SPACE_RULES: Rule[] = [checkSearch, checkScheduler, checkBudget, checkConfirm];

interface Known {
  /** The text of the command's script. */
  code?: string;
  /** So many entries of `search.initial` are already part of the experiment, and are not checked again. */
  accepted?: number;
}

/** Checks a spec and fills in its defaults. Each error starts with the path of its field. */
export function validateSpec(input: unknown, place: Place, { code, accepted = 0 }: Known = {}): Validation {
  const tooLarge = sizeProblem(input);
  if (tooLarge) return refusal([tooLarge]);
  const shape = parseShape(input);
  if ('errors' in shape) return refusal(shape.errors);
  const { spec } = shape;
  // The API server fills in defaults before the operator sees a spec, so they count everywhere.
  const grownTooLarge = sizeProblem(spec);
  if (grownTooLarge) return refusal([grownTooLarge]);

  const findings = new Findings();
  checkParameters(spec, findings, place);
  const hasSpace = findings.errors.length === 0;
  for (const rule of hasSpace ? [...RULES, ...SPACE_RULES] : RULES) rule(spec, findings, place, code);
  if (hasSpace) checkInitialPoints(spec, accepted, findings);
  return findings.errors.length > 0 ? refusal(findings.errors) : { ok: true, spec, warnings: findings.warnings };
}

function refusal(errors: string[]): Validation {
  return {
    ok: false,
    errors: errors.length > MAX_ERRORS ? [...errors.slice(0, MAX_ERRORS), 'spec: has more errors than these'] : errors,
  };
}
