import * as z from 'zod';
import { fieldPath } from '../../../operator/api/rules/findings.ts';
import { podTemplate } from '../schema.ts';
import { ONE_POD, TRIAL_SPEC, type WorkloadReader } from './workload.ts';

const onePod = z.literal(1, `must be 1: ${ONE_POD}`).optional();

const jobSchema = z.looseObject({
  apiVersion: z.literal('batch/v1'),
  spec: z.strictObject({
    backoffLimit: z.int().min(0).default(6),
    activeDeadlineSeconds: z.int().min(1).optional(),
    ttlSecondsAfterFinished: z.int().optional(),
    parallelism: onePod,
    completions: onePod,
    completionMode: z.literal('NonIndexed').optional(),
    suspend: z.boolean().optional(),
    template: podTemplate,
  }),
});

export const readJob: WorkloadReader = (trialSpec, findings) => {
  const job = findings.parse(jobSchema, trialSpec, TRIAL_SPEC)?.spec;
  if (!job) return undefined;
  return {
    template: job.template,
    path: [...TRIAL_SPEC, 'spec', 'template'],
    variables: {},
    retries: job.backoffLimit,
    deadline: {
      seconds: job.activeDeadlineSeconds,
      field: fieldPath([...TRIAL_SPEC, 'spec', 'activeDeadlineSeconds']),
    },
    successType: 'Complete',
  };
};
