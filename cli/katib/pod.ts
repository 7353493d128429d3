import type { Json } from '../../operator/api/parameter.ts';
import { fieldPath, isMap } from '../../operator/api/rules/findings.ts';
import type { SpecInput } from '../../operator/api/spec.ts';
import type { Findings } from '../conversion/findings.ts';
import { convertCommand } from './command.ts';
import { escapeBraces, type References, varies } from './references.ts';
import type { Container, Katib } from './schema.ts';
import { Variables } from './variables.ts';
import { RANK_VARIABLES, type Workload } from './workloads/workload.ts';

const METRICS_VOLUME = 'metrics';
const KUEUE = 'kueue.x-k8s.io/';

export interface ConvertedPod {
  template: SpecInput['template'];
  command: string[];
  /** `NAME=value` for each variable that differs between trials, and so cannot be in the template. */
  assignments: string[];
}

/** `metricsFolder` is where Katib mounts an empty volume for the trial's metrics. */
export function convertPod(
  katib: Katib,
  workload: Workload,
  { references, metricsFolder }: { references: References; metricsFolder: string | undefined },
  findings: Findings,
): ConvertedPod | undefined {
  const { containers: given, restartPolicy: _, ...pod } = workload.template.spec;
  const containers = given.map((container) => withVariables(container, workload.variables));
  const podField = fieldPath([...workload.path, 'spec']);
  const { primaryContainerName = containers[0]?.name } = katib.spec.trialTemplate;
  const index = containers.findIndex(({ name }) => name === primaryContainerName);
  const primary = containers[index];
  if (!primary) {
    findings.refuse(
      'spec.trialTemplate.primaryContainerName',
      `the pod has no container named ${primaryContainerName}`,
    );
    return undefined;
  }
  if (containers.length > 1) {
    findings.noteDifference(
      `${podField}.containers`,
      `the others are ended when ${primary.name} ends, and do not see its processes`,
    );
  }

  const field = workload.containerField ?? `${podField}.containers[${index}]`;
  const { pods = 1, worldSize = pods } = workload;
  const variables = new Variables(primary, field, references, findings, pods > 1 ? RANK_VARIABLES : []);
  const command = convertCommand(primary, field, { variables, references }, findings);
  const env = variables.shared.length > 0 ? variables.shared : undefined;
  const trainable = { ...primary, name: 'trainable', command: undefined, args: undefined, env };
  if (metricsFolder && !primary.volumeMounts?.some(({ mountPath }) => mountPath.replace(/\/$/, '') === metricsFolder)) {
    const isTaken = pod.volumes?.some((volume) => isMap(volume) && volume.name === METRICS_VOLUME);
    const name = isTaken ? `katib-${METRICS_VOLUME}` : METRICS_VOLUME;
    trainable.volumeMounts = [...(primary.volumeMounts ?? []), { name, mountPath: metricsFolder }];
    pod.volumes = [...(pod.volumes ?? []), { name, emptyDir: {} }];
  }
  // Tunelet's default is false. Whoever names an account wants its token.
  if (pod.serviceAccountName ?? pod.serviceAccount) pod.automountServiceAccountToken ??= true;
  if (pod.automountServiceAccountToken === undefined) {
    findings.noteDifference('spec.trialTemplate', 'pods get no API token unless automountServiceAccountToken is true');
  }

  const converted = {
    metadata: podMetadata(katib, workload),
    spec: { containers: containers.with(index, trainable), ...pod },
  };
  const template = withSharedValues(converted, workload.path, references, findings) as SpecInput['template'];
  const ownSize = pods > 1 && worldSize !== pods ? [`WORLD_SIZE=${worldSize}`] : [];
  return { template, command, assignments: [...ownSize, ...variables.assignments] };
}

/** A controller adds its variables last, so they replace the user's. */
function withVariables(container: Container, variables: Workload['variables']): Container {
  const added = Object.entries(variables).map(([name, value]) => ({ name, value }));
  return added.length > 0 ? { ...container, env: [...(container.env ?? []), ...added] } : container;
}

/** Katib gives each pod the Experiment's labels. Kueue admits a pod by the labels that it took from the Job. */
function podMetadata(katib: Katib, { template }: Workload): object | undefined {
  const ofJob = Object.entries(katib.spec.trialTemplate.trialSpec?.metadata?.labels ?? {});
  const labels = {
    ...Object.fromEntries(ofJob.filter(([name]) => name.startsWith(KUEUE))),
    ...template.metadata?.labels,
    ...katib.metadata.labels,
  };
  const { annotations } = template.metadata ?? {};
  const hasLabels = Object.keys(labels).length > 0;
  return hasLabels || annotations ? { labels: hasLabels ? labels : undefined, annotations } : undefined;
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
  const field = fieldPath(path);
  if (varies(references.fill(escapeBraces(value), field)))
    findings.refuse(field, "cannot differ between trials; only the primary container's command and env can");
  return references.fill(value, field);
}
