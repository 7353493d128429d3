import { spawn } from 'node:child_process';
import type { V1Pod } from '@kubernetes/client-node';
import type { Cluster } from './cluster.ts';

export interface TemplateOptions {
  image: string;
  gpus?: number;
  /** Further fields of the container. */
  container?: object;
  /** Further fields of the pod's spec. Its `containers` go beside the trainable. */
  pod?: { containers?: object[]; [field: string]: unknown };
}

const RESTRICTED_CONTAINER = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };

/** A pod template that Pod Security `restricted` admits. */
export function restrictedTemplate({ image, gpus, container, pod }: TemplateOptions): { spec: object } {
  const resources = gpus ? { limits: { 'nvidia.com/gpu': gpus } } : {};
  const trainable = { name: 'trainable', image, resources, securityContext: RESTRICTED_CONTAINER, ...container };
  const others = (pod?.containers ?? []).map((other) => ({ securityContext: RESTRICTED_CONTAINER, ...other }));
  const securityContext = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
  return { spec: { securityContext, ...pod, containers: [trainable, ...others] } };
}

export interface PodRef {
  namespace: string;
  pod: string;
}

export function forward(
  cluster: Cluster,
  { namespace, pod }: PodRef,
  port: number,
  signal: AbortSignal,
): Promise<number> {
  const args = ['port-forward', `--namespace=${namespace}`, '--address=127.0.0.1', `pod/${pod}`, `:${port}`];
  const child = spawn('kubectl', args, { env: { ...process.env, ...cluster.env }, signal });
  let output = '';
  return new Promise((resolve, reject) => {
    const read = (chunk: Buffer): void => {
      output += chunk;
      const local = /127\.0\.0\.1:(\d+) ->/.exec(output)?.[1];
      if (local) resolve(Number(local));
    };
    child.stdout.on('data', read);
    child.stderr.on('data', read);
    child.on('error', reject).on('close', () => reject(new Error(`kubectl port-forward ended: ${output}`)));
  });
}

/** Signals a container from the node, so that neither it nor Kubernetes is warned. */
export async function signalContainer(
  cluster: Cluster,
  { namespace, pod }: PodRef,
  container: string,
  signal: NodeJS.Signals,
): Promise<void> {
  const { spec, status } = await cluster.api<V1Pod>(`/api/v1/namespaces/${namespace}/pods/${pod}`);
  const id = status?.containerStatuses?.find(({ name }) => name === container)?.containerID?.split('//')[1];
  if (!id) throw new Error(`The container ${container} of ${namespace}/${pod} has not started`);
  // Freezing only the first process would leave its children running.
  const all = signal === 'SIGSTOP' || signal === 'SIGCONT' ? ['--all'] : [];
  await cluster.node(spec?.nodeName ?? '').ctr('tasks', 'kill', `--signal=${signal}`, ...all, id);
}
