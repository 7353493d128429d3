import type { Cause } from '../../reasons/table.ts';
import type { Experiment } from '../api/experiment.ts';
import { withoutIgnored } from '../api/ignored-warnings.ts';
import { type Place, validateSpec } from '../api/validate.ts';
import { codeText } from './code-files.ts';

/** The warnings about a valid Experiment, judged with its script if that is in `cwd`. */
export function specWarnings({ spec, metadata }: Experiment, place: Place, cwd: string): Cause[] {
  const validation = validateSpec(spec, place, {
    code: spec.trainable.command && codeText(spec, cwd),
    accepted: Infinity,
  });
  return withoutIgnored(validation.ok ? validation.warnings : [], metadata);
}
