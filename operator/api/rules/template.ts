import { posix } from 'node:path';
import { duration, durationSeconds } from '../duration.ts';
import { GROUP, STALL_AFTER_ANNOTATION } from '../names.ts';
import { type Findings, fieldPath, isMap, type Place, type Rule, show } from './findings.ts';

/** What Tunelet adds to each pod. */
export const RESERVED = { container: 'tunelet', port: 9464, mounts: ['/tunelet', '/mnt/tunelet'] } as const;

type Fields = Record<string, unknown>;

/** The maps in a list, each with its path. The rest of the pod spec is checked by the API server, in a dry run. */
function itemsOf(list: unknown, field: string, findings: Findings): [Fields, string][] {
  if (list === undefined || list === null) return [];
  if (Array.isArray(list) && list.every(isMap)) return list.map((item, index) => [item, `${field}[${index}]`]);
  findings.refuse(field, 'must be a list of maps');
  return [];
}

export const checkTemplate: Rule = ({ template }, findings, place) => {
  if (!template) {
    if (place === 'cluster')
      findings.refuse('template', 'is required on a cluster: a pod template that names an image');
    return;
  }
  for (const kind of ['labels', 'annotations'] as const) {
    for (const [key, value] of Object.entries(template.metadata?.[kind] ?? {})) {
      if (!key.startsWith(`${GROUP}/`)) continue;
      const field = fieldPath(['template', 'metadata', kind, key]);
      if (kind === 'labels' || key !== STALL_AFTER_ANNOTATION)
        findings.refuse(field, `the prefix ${GROUP}/ is reserved`);
      else if (!duration.safeParse(value).success || durationSeconds(value) === 0)
        findings.refuse(field, 'must be a duration above zero, such as 10m or 1h30m');
    }
  }
  const pod = template.spec;
  if ((pod.restartPolicy ?? 'Never') !== 'Never') {
    findings.refuse('template.spec.restartPolicy', 'must be Never; budget.retries says how often a trial starts again');
  }

  const containers = itemsOf(pod.containers, 'template.spec.containers', findings);
  const initContainers = itemsOf(pod.initContainers, 'template.spec.initContainers', findings);
  for (const [container, field] of [...containers, ...initContainers]) {
    if (container.name === RESERVED.container) findings.refuse(`${field}.name`, 'tunelet is the name of the sidecar');
    for (const [port, item] of itemsOf(container.ports, `${field}.ports`, findings)) {
      if (port.containerPort === RESERVED.port) findings.refuse(`${item}.containerPort`, "is the sidecar's own port");
    }
  }
  for (const [{ name }, field] of itemsOf(pod.volumes, 'template.spec.volumes', findings)) {
    if (String(name).startsWith('tunelet-')) findings.refuse(`${field}.name`, 'the prefix tunelet- is reserved');
  }
  const trainable = containers.length === 1 ? containers[0] : containers.find(([{ name }]) => name === 'trainable');
  if (trainable) checkTrainableContainer(...trainable, findings, place);
  else findings.refuse('template.spec.containers', 'needs a container named trainable, or exactly one container');
};

function checkTrainableContainer(container: Fields, field: string, findings: Findings, place: Place): void {
  for (const member of ['command', 'args']) {
    if (container[member] === undefined) continue;
    findings.refuse(`${field}.${member}`, 'is not run; use trainable.command, or trainable.interpreter for a wrapper');
  }
  if ((container.restartPolicy ?? 'Never') !== 'Never') findings.refuse(`${field}.restartPolicy`, 'must be Never');
  if (place === 'cluster' && (typeof container.image !== 'string' || container.image === '')) {
    findings.refuse(`${field}.image`, 'is required on a cluster');
  }
  for (const [{ mountPath }, item] of itemsOf(container.volumeMounts, `${field}.volumeMounts`, findings)) {
    const path = `${posix.resolve('/', String(mountPath))}/`;
    const taken = RESERVED.mounts.find((mount) => path.startsWith(`${mount}/`));
    if (taken) findings.refuse(`${item}.mountPath`, `Tunelet mounts its own volume at ${taken}`);
  }

  // A local run reads these two, and has no API server to check them.
  for (const [{ name, value }, item] of itemsOf(container.env, `${field}.env`, findings)) {
    if (typeof name !== 'string' || name === '') findings.refuse(`${item}.name`, 'must be the name of a variable');
    if (typeof (value ?? '') !== 'string') {
      findings.refuse(`${item}.value`, `must be a string, not ${show(value)}; put it in quotes`);
    }
  }
  for (const kind of ['limits', 'requests']) {
    const amounts = isMap(container.resources) ? container.resources[kind] : undefined;
    const gpus = isMap(amounts) ? amounts['nvidia.com/gpu'] : undefined;
    if (gpus === undefined || /^\d+$/.test(String(gpus))) continue;
    const problem = `must be a whole number, not ${show(gpus)}; workers.trialsPerPod shares a GPU between trials`;
    findings.refuse(`${field}.resources.${kind}["nvidia.com/gpu"]`, problem);
  }
}
