import { join, normalize } from 'node:path';
import * as z from 'zod';
import { type Experiment, type ExperimentStatus, experimentStatusSchema } from '../../api/experiment.ts';
import type { Metadata } from '../../api/metadata.ts';
import { API_VERSION, OBJECT_NAME, STATUS_FORMAT } from '../../api/names.ts';
import { type Spec, specSchema } from '../../api/spec.ts';
import { type Trial, trialSpecSchema, trialStatusSchema } from '../../api/trial.ts';

// The objects in a record. Whoever can write the volume can change them, so they are parsed like any input.

export type TrialState = Pick<Trial, 'spec' | 'status'>;

/** A template's variables and the annotations may hold credentials, so neither is recorded. */
export function recordedExperiment(metadata: Metadata, spec: Spec, status: ExperimentStatus): Record<string, unknown> {
  const { name, namespace, uid, generation, creationTimestamp } = metadata;
  return {
    metadata: { name, namespace, uid, generation, creationTimestamp },
    spec: { ...spec, template: undefined },
    status: { ...status, folder: undefined },
  };
}

const name = z.string().max(253).regex(OBJECT_NAME);
const experimentSchema = z.object({
  metadata: z.object({
    name,
    namespace: name,
    uid: name,
    generation: z.int().optional(),
    creationTimestamp: z.string().optional(),
  }),
  spec: specSchema,
  status: experimentStatusSchema.extend({
    format: z.int().max(STATUS_FORMAT, 'it is from a later release'),
    created: z.int().min(0).max(1_000_000),
    directory: z.string(),
  }),
});
const trialSchema = z.object({ spec: trialSpecSchema, status: trialStatusSchema.optional() });

/** Moves each path from under `from` to under `to`. One that leads elsewhere is removed. */
function movePaths(objects: (object | undefined)[], from: string, to: string): void {
  for (const object of objects as (Record<string, unknown> | undefined)[]) {
    for (const field of ['checkpoint', 'logDir', 'model']) {
      const path = object?.[field];
      if (!object || typeof path !== 'string') continue;
      object[field] = normalize(path).startsWith(`${from}/`) ? join(to, normalize(path).slice(from.length)) : undefined;
    }
  }
}

export interface RecordedExperiment {
  experiment: Experiment & { status: ExperimentStatus };
  /** The folder that the record's paths are under. */
  from: string;
}

/** With its paths under `root`. Throws when it is damaged. */
export function parseExperiment(object: unknown, root: string): RecordedExperiment {
  const parsed = experimentSchema.safeParse(object);
  if (!parsed.success) throw new Error(`its record is damaged: ${z.prettifyError(parsed.error).slice(0, 500)}`);
  const { metadata, spec, status } = parsed.data;
  movePaths([status.best], status.directory, root);
  const experiment = { apiVersion: API_VERSION, kind: 'Experiment', metadata, spec } as const;
  return { experiment: { ...experiment, status: { ...status, directory: root } }, from: status.directory };
}

/** With its paths under `root`. Undefined when it is damaged. */
export function parseTrial(object: unknown, number: number, from: string, root: string): TrialState | undefined {
  const trial = trialSchema.safeParse(object).data;
  if (trial?.spec.number !== number) return undefined;
  movePaths([trial.status, trial.spec.restore], from, root);
  return trial.spec.restore && !trial.spec.restore.checkpoint ? undefined : trial;
}
