import type { Json } from '../parameter.ts';
import { traitsOf } from '../scheduler.ts';
import { type Spec, specSchema } from '../spec.ts';
import { valueKey } from './domain.ts';

const MUTABLE_FIELDS: string[] = ['budget', 'suspend', 'retryFailed', 'template', 'workers', 'ttlSecondsAfterFinished'];

export const IMMUTABLE_FIELDS = (Object.keys(specSchema.shape) as (keyof Spec)[]).filter(
  (field) => !MUTABLE_FIELDS.includes(field),
);

/** The rest of `checkpoints` is immutable. */
export const MUTABLE_CHECKPOINT_FIELDS = ['keep', 'period'];

export const IMMUTABLE =
  'cannot change once the experiment exists; only budget, checkpoints.keep, checkpoints.period, suspend, retryFailed, template, workers and ttlSecondsAfterFinished can';
export const POPULATION_SHRINKS = 'a population cannot shrink';

const fingerprint = (value: unknown): string => valueKey(JSON.parse(JSON.stringify([value])) as Json);

/** What is wrong with replacing one valid spec by another. The CRD has the same rules. */
export function validateChange(before: Spec, after: Spec): string[] {
  const { keep, period } = before.checkpoints;
  const fixed = { ...after, checkpoints: { ...after.checkpoints, keep, period } };
  const changed = IMMUTABLE_FIELDS.filter((field) => fingerprint(before[field]) !== fingerprint(fixed[field]));
  const errors = changed.map((field) => `spec.${field}: ${IMMUTABLE}`);
  if (traitsOf(before.scheduler).population && (after.budget.trials ?? 0) < (before.budget.trials ?? 0)) {
    errors.push(`spec.budget.trials: ${POPULATION_SHRINKS}, and this one has ${before.budget.trials} members`);
  }
  return errors;
}

/** `submit` names an experiment after the fingerprint, so a new field may change it only where that field is used. */
const COUNTED_ONLY_IF_SET: string[] = ['progress'];

/** Equal for two specs whose immutable fields are equal. All of `checkpoints` counts, as in the names that exist. */
export function immutableFingerprint(spec: Spec): string {
  const counted = IMMUTABLE_FIELDS.filter((field) => spec[field] !== undefined || !COUNTED_ONLY_IF_SET.includes(field));
  return fingerprint(counted.map((field) => spec[field]));
}

/** Whether the edit changes the time to live and nothing else. Such an edit does not resume a finished experiment. */
export function changesOnlyTtl(before: Spec, after: Spec): boolean {
  const rest = (spec: Spec): string => fingerprint({ ...spec, ttlSecondsAfterFinished: undefined });
  return before.ttlSecondsAfterFinished !== after.ttlSecondsAfterFinished && rest(before) === rest(after);
}
