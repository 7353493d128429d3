import * as z from 'zod';
import { json } from '../../operator/api/parameter.ts';

// A `kubeflow.org/v1beta1` Experiment. The objects are strict, so that no field is silently ignored.

/** Katib uses strings, even for numbers. */
export const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);
export const strings = z.record(z.string(), z.string());
const settings = z.array(z.strictObject({ name: z.string(), value: text })).default([]);
const algorithm = z.strictObject({ algorithmName: z.string(), algorithmSettings: settings });
export const metadata = z.looseObject({
  name: z.string().optional(),
  namespace: z.string().optional(),
  labels: strings.optional(),
  annotations: strings.optional(),
});

const parameter = z.strictObject({
  name: z.string(),
  parameterType: z.enum(['double', 'int', 'discrete', 'categorical']),
  feasibleSpace: z.strictObject({
    min: text.optional(),
    max: text.optional(),
    step: text.optional(),
    list: z.array(text).optional(),
    distribution: z.enum(['uniform', 'logUniform', 'normal', 'logNormal', 'unknown']).optional(),
  }),
});
export type KatibParameter = z.output<typeof parameter>;

export const container = z.looseObject({
  name: z.string(),
  command: z.array(text).optional(),
  args: z.array(text).optional(),
  env: z.array(z.looseObject({ name: z.string(), value: z.string().optional() })).optional(),
  ports: z.array(z.looseObject({ name: z.string().optional(), containerPort: z.int() })).optional(),
  volumeMounts: z.array(z.looseObject({ mountPath: z.string() })).optional(),
});
export type Container = z.output<typeof container>;

export const podTemplate = z.strictObject({
  metadata: metadata.optional(),
  spec: z.looseObject({ containers: z.array(container).min(1), volumes: z.array(json).optional() }),
});
export type PodTemplate = z.output<typeof podTemplate>;

const collector = z.strictObject({
  collector: z.looseObject({ kind: z.string().default('StdOut') }).prefault({}),
  source: z
    .strictObject({
      fileSystemPath: z
        .strictObject({ path: z.string().optional(), kind: z.string().optional(), format: z.string().optional() })
        .optional(),
      filter: z.strictObject({ metricsFormat: z.array(z.string()).optional() }).optional(),
      httpGet: json.optional(),
    })
    .optional(),
});

export const katibSchema = z.looseObject({
  apiVersion: z.literal('kubeflow.org/v1beta1'),
  metadata,
  spec: z.strictObject({
    objective: z.strictObject({
      type: z.enum(['minimize', 'maximize']),
      goal: z.number().optional(),
      objectiveMetricName: z.string(),
      additionalMetricNames: z.array(z.string()).optional(),
      metricStrategies: z
        .array(z.strictObject({ name: z.string(), value: z.enum(['min', 'max', 'latest']) }))
        .default([]),
    }),
    algorithm,
    earlyStopping: algorithm.optional(),
    parameters: z.array(parameter).default([]),
    parallelTrialCount: z.int().min(1).default(3),
    maxTrialCount: z.int().min(1).optional(),
    maxFailedTrialCount: z.int().min(0).optional(),
    resumePolicy: z.string().optional(),
    nasConfig: json.optional(),
    metricsCollectorSpec: collector.prefault({}),
    trialTemplate: z.strictObject({
      retain: z.boolean().optional(),
      primaryContainerName: z.string().optional(),
      primaryPodLabels: strings.optional(),
      successCondition: z.string().optional(),
      failureCondition: z.string().optional(),
      trialParameters: z
        .array(z.strictObject({ name: z.string(), reference: z.string(), description: z.string().optional() }))
        .default([]),
      trialSpec: z.looseObject({ apiVersion: z.string(), kind: z.string(), metadata: metadata.optional() }).optional(),
      configMap: json.optional(),
    }),
  }),
});
export type Katib = z.output<typeof katibSchema>;
export type KatibSpec = Katib['spec'];
export type TrialSpec = NonNullable<KatibSpec['trialTemplate']['trialSpec']>;
