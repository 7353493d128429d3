import type { Experiment } from '../../../operator/api/experiment.ts';
import { API_VERSION, trialName } from '../../../operator/api/names.ts';
import { specSchema } from '../../../operator/api/spec.ts';
import type { Trial } from '../../../operator/api/trial.ts';
import { asOwner, childMetadata } from '../../../operator/cluster/ownership.ts';
import { pickAlgorithm } from '../../../operator/search/index.ts';

const names = (prefix: string, count: number): string[] => Array.from({ length: count }, (_, i) => `${prefix}_${i}`);
const PARAMETERS = names('parameter', 30);
const METRICS = names('metric', 64);
const ITERATIONS = 64;
const RUNGS = [1, 4, 16];

/** Random numbers have 17 digits and do not compress, so they are the most expensive values to keep. */
const randomValues = (keys: string[]): Record<string, number> =>
  Object.fromEntries(keys.map((key) => [key, Math.random()]));

/** A running ASHA experiment that has `created` finished trials, and budget for one more. */
export function experimentWith(name: string, created: number, search: object): Experiment {
  const spec = specSchema.parse({
    trainable: { node: './train.mjs' },
    objectives: [{ metric: METRICS[0], mode: 'max' }],
    parameters: PARAMETERS.map((parameter) => ({ name: parameter, float: { min: 0, max: 1 } })),
    search,
    scheduler: { asha: {} },
    budget: { trials: created + 1, iterations: ITERATIONS },
    template: { spec: { containers: [{ name: 'trainable', image: 'model' }] } },
  });
  return {
    apiVersion: API_VERSION,
    kind: 'Experiment',
    metadata: { name, namespace: 'team', uid: `uid-of-${name}`, generation: 1, resourceVersion: '1' },
    spec,
    status: {
      format: 1,
      observedGeneration: 1,
      phase: 'Running',
      conditions: [],
      trials: { pending: 0, running: 0, paused: 0, succeeded: created, stopped: 0, failed: 0 },
      created,
      search: { algorithm: pickAlgorithm(spec), seed: 1 },
    },
  };
}

export function finishedTrial({ metadata }: Experiment, number: number): Trial {
  const metrics = randomValues(METRICS);
  const time = new Date(number * 1000).toISOString();
  return {
    apiVersion: API_VERSION,
    kind: 'Trial',
    metadata: { ...childMetadata(asOwner(metadata), trialName(metadata.name, number)), resourceVersion: `${number}` },
    spec: { experiment: metadata.name, number, attempt: 0, parameters: randomValues(PARAMETERS) },
    status: {
      phase: 'Succeeded',
      reason: 'IterationsReached',
      attempt: 0,
      iteration: ITERATIONS,
      value: metrics.metric_0,
      metrics,
      curve: Array.from({ length: ITERATIONS }, (_, index) => [index + 1, Math.random()]),
      marks: RUNGS.map((iteration) => ({ attempt: 0, iteration, value: Math.random() })),
      judged: RUNGS.at(-1),
      seconds: 1.5,
      stepSeconds: 1.25,
      worker: `${metadata.name}-${number}-0`,
      startTime: time,
      completionTime: time,
    },
  };
}
