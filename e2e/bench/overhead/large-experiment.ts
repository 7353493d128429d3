import { join } from 'node:path';
import type { Experiment } from '../../../operator/api/experiment.ts';
import { trialName } from '../../../operator/api/names.ts';
import type { SpecInput } from '../../../operator/api/spec.ts';
import type { Trial } from '../../../operator/api/trial.ts';

// Experiments of up to 100,000 trials, each with 30 parameters and 64 metrics.

export const LARGE_TRAINABLE = 'large-trainable.mjs';
export const LARGE_TRAINABLE_PATH = join(import.meta.dirname, LARGE_TRAINABLE);

const PARAMETERS = 30;

/** As in a user's file, whatever is not named keeps its default. So the two schedulers run with the algorithm `auto`. */
const VARIANTS = {
  random: { search: { algorithm: 'random' }, iterations: 1 },
  asha: { scheduler: { asha: {} }, iterations: 8 },
  median: { scheduler: { median: {} }, iterations: 8 },
  auto: { iterations: 1 },
} satisfies Record<string, Pick<SpecInput, 'search' | 'scheduler'> & { iterations: number }>;

export type Variant = keyof typeof VARIANTS;

export function largeSpec(variant: Variant, trials: number, stepSeconds = 0): SpecInput {
  const { iterations, ...fields } = VARIANTS[variant];
  return {
    ...fields,
    trainable: { node: `./${LARGE_TRAINABLE}` },
    objectives: [{ metric: 'loss', mode: 'min' }],
    config: { stepSeconds },
    parameters: Array.from({ length: PARAMETERS }, (_, i) => ({ name: `parameter_${i}`, float: { min: 0, max: 1 } })),
    budget: { trials, iterations, parallel: 2, retries: 0 },
    checkpoints: { atEnd: false, keepBest: false },
    workers: { reuse: 'Process' },
  };
}

/**
 * A history that would take hours to run: copies of real finished trials, numbered from `from` up to `to`.
 * Each copy has all its floats changed a little, so that no two trials share a point or a value.
 */
export function* copiesOf(originals: Trial[], from: number, to: number): Generator<Trial> {
  for (let number = from; number < to; number++) {
    const original = originals[number % originals.length];
    if (!original) throw new Error('There is no finished trial to copy');
    const { apiVersion, kind, metadata, spec, status } = original;
    const factor = 1 - Math.random() / 1000;
    const change = (_key: string, value: unknown): unknown => {
      if (typeof value === 'string') return value.replace(`/trials/${spec.number}/`, `/trials/${number}/`);
      return typeof value === 'number' && !Number.isInteger(value) ? value * factor : value;
    };
    const { labels, annotations, ownerReferences } = metadata;
    yield {
      apiVersion,
      kind,
      metadata: { name: trialName(spec.experiment, number), labels, annotations, ownerReferences },
      ...JSON.parse(JSON.stringify({ spec: { ...spec, number }, status }, change)),
    };
  }
}

/** The trials that ran to their end, or that the scheduler stopped. */
export function finishedCount({ status }: Experiment): number {
  return status ? status.trials.succeeded + status.trials.stopped : 0;
}

export function requireAllFinished(experiment: Experiment, trials: number): void {
  const { metadata, status } = experiment;
  if (status?.phase === 'Succeeded' && finishedCount(experiment) === trials) return;
  throw new Error(`${metadata.name} should have ${trials} finished trials: ${JSON.stringify(status?.trials)}`);
}
