import { fieldPath } from '../../../operator/api/rules/findings.ts';
import type { Findings } from '../../conversion/findings.ts';
import type { KatibSpec } from '../schema.ts';
import { FRAMEWORKS } from './frameworks.ts';
import { readJob } from './job.ts';
import { readTrainJob } from './train-job.ts';
import { readTrainingJob } from './training-job.ts';
import { TRIAL_SPEC, type Workload, type WorkloadReader } from './workload.ts';

const TEMPLATE = 'spec.trialTemplate';

const READERS = new Map<string, WorkloadReader>([
  ['Job', readJob],
  ...Object.entries(FRAMEWORKS).map(([kind, framework]): [string, WorkloadReader] => [
    kind,
    (trialSpec, findings) => readTrainingJob(framework, trialSpec, findings),
  ]),
  ['TrainJob', readTrainJob],
]);

export function readWorkload({ trialTemplate }: KatibSpec, findings: Findings): Workload | undefined {
  const { trialSpec, configMap } = trialTemplate;
  if (!trialSpec) {
    const field = configMap ? `${TEMPLATE}.configMap` : fieldPath(TRIAL_SPEC);
    findings.refuse(field, 'the Job must be in this file, as trialSpec');
    return undefined;
  }
  const read = READERS.get(trialSpec.kind);
  if (!read) {
    findings.refuse(
      fieldPath([...TRIAL_SPEC, 'kind']),
      `${trialSpec.kind} cannot be imported. Supported are ${[...READERS.keys()].join(', ')}`,
    );
  }
  const workload = read?.(trialSpec, findings);
  if (!workload) return undefined;
  const usualTypes = { successCondition: workload.successType, failureCondition: 'Failed' };
  for (const name of ['successCondition', 'failureCondition'] as const) {
    const condition = trialTemplate[name]?.replace(/\s/g, '');
    const usual = `status.conditions.#(type=="${usualTypes[name]}")`;
    if (!condition || [usual, `${usual}#`, `${usual}#|#(status=="True")#`].includes(condition)) continue;
    findings.refuse(`${TEMPLATE}.${name}`, "has no equivalent: a trial's outcome is its command's exit code");
  }
  return workload;
}
