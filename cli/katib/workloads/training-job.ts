import * as z from 'zod';
import { json } from '../../../operator/api/parameter.ts';
import { fieldPath } from '../../../operator/api/rules/findings.ts';
import type { Findings } from '../../conversion/findings.ts';
import { podTemplate, type TrialSpec } from '../schema.ts';
import { type Framework, frameworkOptions } from './frameworks.ts';
import { commonTemplate } from './replicas.ts';
import { ONE_POD, TRIAL_SPEC, type Workload } from './workload.ts';

const SPEC = [...TRIAL_SPEC, 'spec'];
/** As for a Job. */
const RETRIES_WHEN_UNLIMITED = 6;

const replicasSchema = z.record(
  z.string(),
  z.strictObject({
    replicas: z.int().min(0).default(1),
    restartPolicy: z.enum(['Never', 'OnFailure', 'Always', 'ExitCode']).optional(),
    template: podTemplate,
  }),
);

const optionsSchema = z.strictObject({
  ...frameworkOptions.shape,
  runPolicy: z
    .strictObject({
      backoffLimit: z.int().min(0).optional(),
      activeDeadlineSeconds: z.int().min(1).optional(),
      ttlSecondsAfterFinished: z.int().optional(),
      cleanPodPolicy: z.string().optional(),
      suspend: z.boolean().optional(),
      schedulingPolicy: json.optional(),
    })
    .default({}),
});

const jobSchema = z.looseObject({ apiVersion: z.literal('kubeflow.org/v1'), spec: z.looseObject({}) });

/** A job of Kubeflow's training operator. */
export function readTrainingJob(framework: Framework, trialSpec: TrialSpec, findings: Findings): Workload | undefined {
  const job = findings.parse(jobSchema, trialSpec, TRIAL_SPEC);
  if (!job) return undefined;
  const { [framework.replicas]: given, ...others } = job.spec;
  const roles = findings.parse(replicasSchema, given, [...SPEC, framework.replicas]);
  const options = findings.parse(optionsSchema, others, SPEC);
  if (!roles || !options) return undefined;

  const isMaster = (role: string): number => Number(role.toLowerCase() === 'master');
  const used = Object.entries(roles)
    .filter(([, { replicas }]) => replicas > 0)
    .sort(([a], [b]) => isMaster(b) - isMaster(a));
  const pods = used.reduce((sum, [, { replicas }]) => sum + replicas, 0);
  const [first, second] = used;
  if (!first || used.length > 2 || (pods > 1 && !framework.maySpanPods)) {
    const counts = used.map(([role, { replicas }]) => `${replicas} ${role}`).join(' and ');
    const problem = !first ? 'no pod' : `${counts}, but ${framework.maySpanPods ? 'only two roles exist' : ONE_POD}`;
    findings.refuse(fieldPath([...SPEC, framework.replicas]), `this ${trialSpec.kind} has ${problem}`);
    return undefined;
  }
  const [role, { template: own, restartPolicy = framework.restartPolicy }] = first;
  const path = [...SPEC, framework.replicas, role];
  const template = second
    ? commonTemplate(own, second[1].template, [...SPEC, framework.replicas, second[0], 'template'], findings)
    : own;
  const { minReplicas = pods, maxReplicas = pods } = options.elasticPolicy ?? {};
  if (options.elasticPolicy && (pods > 1 || minReplicas !== maxReplicas)) {
    const always = `a trial always has ${pods} ${pods > 1 ? 'pods' : 'pod'}, and starts again as a whole when one fails`;
    findings.noteDifference(fieldPath([...SPEC, 'elasticPolicy']), `is not elastic here: ${always}`);
  }
  const { backoffLimit, activeDeadlineSeconds, schedulingPolicy } = options.runPolicy;
  if (schedulingPolicy !== undefined) {
    findings.noteDifference(
      fieldPath([...SPEC, 'runPolicy', 'schedulingPolicy']),
      "is dropped; set a queue or priority in the pod's template",
    );
  }

  const ports = template.spec.containers.flatMap((container) => container.ports ?? []);
  const port = ports.find(({ name }) => name === framework.port.name)?.containerPort ?? framework.port.number;
  const variables = Object.entries(framework.variables({ ...options, role: role.toLowerCase(), port, pods }));
  return {
    template,
    path: [...path, 'template'],
    variables: Object.fromEntries(
      variables.flatMap(([name, value]) => (value === undefined ? [] : [[name, `${value}`]])),
    ),
    pods,
    worldSize: pods * (Number(options.nprocPerNode) || 1),
    retries: retriesOf(restartPolicy, backoffLimit, fieldPath([...path, 'restartPolicy']), findings),
    deadline: { seconds: activeDeadlineSeconds, field: fieldPath([...SPEC, 'runPolicy', 'activeDeadlineSeconds']) },
    successType: 'Succeeded',
  };
}

function retriesOf(restartPolicy: string, backoffLimit: number | undefined, field: string, findings: Findings): number {
  if (restartPolicy === 'Never') return 0;
  if (restartPolicy === 'ExitCode') {
    findings.noteDifference(field, 'a command that a signal kills is not started again; an evicted pod is');
    return 0;
  }
  // The operator ends the job when the last restart begins, so that one never finishes.
  if (backoffLimit !== undefined) return Math.max(0, backoffLimit - 1);
  findings.noteDifference(
    field,
    `${restartPolicy} restarts a crashed trial without limit; here it gets ${RETRIES_WHEN_UNLIMITED} retries`,
  );
  return RETRIES_WHEN_UNLIMITED;
}
