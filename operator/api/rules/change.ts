import type { Json, Parameter } from '../parameter.ts';
import { traitsOf } from '../scheduler.ts';
import { podsOf, type Spec, specSchema } from '../spec.ts';
import { valueKey } from './domain.ts';

const MUTABLE_FIELDS: string[] = [
  'budget',
  'confirm',
  'suspend',
  'retryFailed',
  'template',
  'workers',
  'ttlSecondsAfterFinished',
];

/** These are immutable, apart from the members below and the domains of the parameters. */
export const IMMUTABLE_FIELDS = (Object.keys(specSchema.shape) as (keyof Spec)[]).filter(
  (field) => !MUTABLE_FIELDS.includes(field),
);

export const MUTABLE_MEMBERS: Partial<Record<keyof Spec, string[]>> = {
  search: ['initial'],
  checkpoints: ['keep', 'period'],
  storage: ['onDelete'],
};

export const IMMUTABLE =
  'cannot change once the experiment exists; only budget, confirm, the bounds and choices of parameters, search.initial, checkpoints.keep, checkpoints.period, storage.onDelete, suspend, retryFailed, template, workers and ttlSecondsAfterFinished can';
export const PARAMETERS_FIXED =
  'only min, max, choice, default and when.in can change; the names, their order, and the kind, scale and step of each cannot';
export const INITIAL_GROWS =
  'entries can be added at the end, but earlier ones cannot change or go; `tunelet add` may have added some';
export const PODS_FIXED = 'cannot change once the experiment exists, since its checkpoints have a shard for each rank';
export const POPULATION_SHRINKS = 'a population cannot shrink';

export const fingerprint = (value: unknown): string => valueKey(JSON.parse(JSON.stringify([value])) as Json);

function fixedPartOf({ name, float, int, normal, choice, derived, grid, when }: Parameter): unknown {
  const ranges = [float, int].map((range) => range && [range.scale, range.step]);
  return [name, ranges, normal, !!choice, derived, !!grid, when?.parameter];
}

function fixedPart(spec: Spec, field: keyof Spec): unknown {
  const [value, mutable] = [spec[field], MUTABLE_MEMBERS[field]];
  if (field === 'parameters') return spec.parameters.map(fixedPartOf);
  return value && mutable
    ? Object.fromEntries(Object.entries(value).filter(([name]) => !mutable.includes(name)))
    : value;
}

function whichParameter(before: Parameter[], after: Parameter[]): string {
  const differs = (one: Parameter, index: number): boolean =>
    fingerprint(fixedPartOf(one)) !== fingerprint(after[index] && fixedPartOf(after[index]));
  return JSON.stringify((before.find(differs) ?? after[before.length])?.name);
}

/** What is wrong with replacing one valid spec by another. The CRD has the same rules. */
export function validateChange(before: Spec, after: Spec): string[] {
  const errors = IMMUTABLE_FIELDS.filter(
    (field) => fingerprint(fixedPart(before, field)) !== fingerprint(fixedPart(after, field)),
  ).map((field) =>
    field === 'parameters'
      ? `spec.parameters: ${PARAMETERS_FIXED} (see ${whichParameter(before.parameters, after.parameters)})`
      : `spec.${field}: ${IMMUTABLE}`,
  );
  const [earlier = [], later = []] = [before.search.initial, after.search.initial];
  if (fingerprint(earlier) !== fingerprint(later.slice(0, earlier.length)))
    errors.push(`spec.search.initial: ${INITIAL_GROWS}`);
  if (podsOf(before) !== podsOf(after)) errors.push(`spec.workers.podsPerTrial: ${PODS_FIXED}`);
  if (traitsOf(before.scheduler).population && (after.budget.trials ?? 0) < (before.budget.trials ?? 0)) {
    errors.push(`spec.budget.trials: ${POPULATION_SHRINKS}, and this one has ${before.budget.trials} members`);
  }
  return errors;
}

/** `submit` names an experiment after the fingerprint, so a new field may change it only where that field is used. */
const COUNTED_ONLY_IF_SET: string[] = ['progress'];

/** Equal for two specs whose immutable fields are equal. Their mutable members count too, as in the names that exist. */
export function immutableFingerprint(spec: Spec): string {
  const counted = IMMUTABLE_FIELDS.filter((field) => spec[field] !== undefined || !COUNTED_ONLY_IF_SET.includes(field));
  return fingerprint([...counted.map((field) => spec[field]), ...(podsOf(spec) > 1 ? [podsOf(spec)] : [])]);
}

/** Whether the edit changes the time to live and nothing else. Such an edit does not resume a finished experiment. */
export function changesOnlyTtl(before: Spec, after: Spec): boolean {
  const rest = (spec: Spec): string => fingerprint({ ...spec, ttlSecondsAfterFinished: undefined });
  return before.ttlSecondsAfterFinished !== after.ttlSecondsAfterFinished && rest(before) === rest(after);
}
