import { posix } from 'node:path';
import type { Json } from '../../operator/api/parameter.ts';
import { fieldPath, isMap } from '../../operator/api/rules/findings.ts';
import type { SpecInput } from '../../operator/api/spec.ts';
import { linkingCommand } from './collector.ts';
import { convertCommand, References } from './command.ts';
import type { Findings } from './findings.ts';
import { type Job, jobSchema, type Katib } from './schema.ts';

const TEMPLATE = 'spec.trialTemplate';
const JOB = `${TEMPLATE}.trialSpec`;
const METRICS_VOLUME = 'metrics';

type Converted = Pick<SpecInput, 'trainable' | 'template' | 'budget'>;

export function convertJob(katib: Katib, metricsFile: string | undefined, findings: Findings): Converted | undefined {
  const job = readJob(katib, findings);
  if (!job) return undefined;
  const { template, backoffLimit, activeDeadlineSeconds, ...others } = job.spec;
  for (const [name, value] of Object.entries(others)) {
    if (name === 'ttlSecondsAfterFinished')
      findings.noteDifference(`${JOB}.spec.${name}`, 'is dropped; a pod is deleted when its trial finishes');
    else if (!(['parallelism', 'completions'].includes(name) && value === 1)) {
      findings.refuse(`${JOB}.spec.${name}`, 'has no equivalent: a trial is one pod, not a Job');
    }
  }
  if (activeDeadlineSeconds) {
    findings.noteDifference(
      `${JOB}.spec.activeDeadlineSeconds`,
      'a trial that runs out of time keeps its result, and does not fail',
    );
  }

  const { containers, restartPolicy: _, ...pod } = template.spec;
  const { primaryContainerName = containers[0]?.name } = katib.spec.trialTemplate;
  const index = containers.findIndex(({ name }) => name === primaryContainerName);
  const primary = containers[index];
  if (!primary) {
    findings.refuse(`${TEMPLATE}.primaryContainerName`, `the Job has no container named ${primaryContainerName}`);
    return undefined;
  }
  if (containers.length > 1)
    findings.noteDifference(`${JOB}.spec.template.spec.containers`, 'the others end when the trial does');

  const references = new References(katib, job, findings);
  const { command, env } = convertCommand(
    primary,
    `${JOB}.spec.template.spec.containers[${index}]`,
    references,
    findings,
  );
  const trainable = {
    ...primary,
    name: 'trainable',
    command: undefined,
    args: undefined,
    env: env?.length ? env : undefined,
  };
  // Katib mounts an empty folder for the metrics file, and scripts rely on being able to write there.
  const folder = metricsFile && posix.dirname(metricsFile);
  if (
    folder &&
    posix.isAbsolute(folder) &&
    folder !== '/' &&
    !primary.volumeMounts?.some((it) => it.mountPath === folder)
  ) {
    trainable.volumeMounts = [...(primary.volumeMounts ?? []), { name: METRICS_VOLUME, mountPath: folder }];
    pod.volumes = [...(pod.volumes ?? []), { name: METRICS_VOLUME, emptyDir: {} }];
  }
  if (pod.automountServiceAccountToken === undefined && pod.serviceAccountName === undefined) {
    findings.noteDifference(
      `${JOB}.spec.template.spec`,
      'pods get no API token unless automountServiceAccountToken is true',
    );
  }

  const { labels, annotations } = template.metadata ?? {};
  const converted = {
    metadata: labels || annotations ? { labels, annotations } : undefined,
    spec: { containers: containers.with(index, trainable), ...pod },
  };
  return {
    trainable: { command: metricsFile ? [...linkingCommand(metricsFile), ...command] : command },
    template: withSharedValues(
      converted,
      [...JOB.split('.'), 'spec', 'template'],
      references,
      findings,
    ) as Converted['template'],
    budget: {
      retries: Math.min(backoffLimit, 1000),
      trialDuration: activeDeadlineSeconds ? `${activeDeadlineSeconds}s` : undefined,
    },
  };
}

function readJob({ spec: { trialTemplate } }: Katib, findings: Findings): Job | undefined {
  const { trialSpec, retain } = trialTemplate;
  if (retain)
    findings.noteDifference(`${TEMPLATE}.retain`, "pods are not kept; add storage to keep each trial's output");
  for (const [name, type] of [
    ['successCondition', 'Complete'],
    ['failureCondition', 'Failed'],
  ] as const) {
    const condition = trialTemplate[name];
    if (trialSpec?.kind !== 'Job' || !condition || condition.includes(`type=="${type}"`)) continue;
    findings.refuse(`${TEMPLATE}.${name}`, "has no equivalent: a trial's outcome is its command's exit code");
  }
  if (!trialSpec) {
    findings.refuse(
      trialTemplate.configMap ? `${TEMPLATE}.configMap` : JOB,
      'the Job must be in this file, as trialSpec',
    );
  } else if (trialSpec.kind !== 'Job') {
    findings.refuse(`${JOB}.kind`, `only a Job can be imported, not a ${trialSpec.kind}: a trial is one pod`);
  } else return findings.parse(jobSchema, trialSpec, JOB.split('.'));
  return undefined;
}

/** One pod template serves all trials, so it can contain only what they share. */
function withSharedValues(value: unknown, path: PropertyKey[], references: References, findings: Findings): Json {
  const inner = (member: unknown, key: PropertyKey): Json =>
    withSharedValues(member, [...path, key], references, findings);
  if (Array.isArray(value)) return value.map(inner);
  if (isMap(value)) {
    const members = Object.entries(value).filter(([, member]) => member !== undefined);
    return Object.fromEntries(members.map(([key, member]) => [key, inner(member, key)]));
  }
  if (typeof value !== 'string') return value as Json;
  const { text, varies } = references.fill(value, fieldPath(path));
  if (varies)
    findings.refuse(fieldPath(path), "cannot differ between trials; only the primary container's command and env can");
  return text;
}
