import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeConfig } from '@kubernetes/client-node';
import type { Experiment } from '../../operator/api/experiment.ts';
import { childName, GROUP } from '../../operator/api/names.ts';
import type { KubeClient } from '../../operator/cluster/kube/client.ts';
import { pathOf } from '../../operator/cluster/kube/paths.ts';
import type { Pod } from '../../operator/cluster/kube/pod.ts';
import { asOwner } from '../../operator/cluster/ownership.ts';
import { SIDECAR } from '../../operator/cluster/pods/template.ts';
import { waitingCause } from '../../operator/cluster/pods/waiting.ts';
import { workerPod } from '../../operator/cluster/pods/worker-pod.ts';
import { SIDECAR_COMMAND } from '../../trial-runner/protocol/pod.ts';
import { type ExecSocket, type ExecStreams, receive } from './transfer.ts';

/** The pod ends by itself after this long, in case this process is killed before it can delete it. */
const HOLD_SECONDS = 6 * 3600;
/** Requests and limits both, since a namespace with a quota refuses a pod without them. */
const RESOURCES = { requests: { cpu: '50m', memory: '96Mi' }, limits: { cpu: '1', memory: '256Mi' } };
const START_MS = 300_000;
const POLL_MS = 250;

export interface Cluster {
  client: KubeClient;
  config: KubeConfig;
  namespace: string;
}

/** The operator's own helper pod, without the labels that would make the operator adopt it. */
function podFor(experiment: Experiment, image: string): Pod {
  const owner = asOwner(experiment.metadata);
  const name = childName(owner.name, `read-${randomBytes(3).toString('hex')}`);
  const plan = { role: 'helper' as const, slots: 0, single: true, revision: '', attempts: [] };
  const config = { image, pullPolicy: 'IfNotPresent', resources: RESOURCES, scrapeAnnotations: false };
  const pod = workerPod({ owner, spec: experiment.spec, name, plan, token: '', config });
  const labels = { ...experiment.spec.template?.metadata?.labels, [`${GROUP}/role`]: 'reader' };
  const ownerReferences = pod.metadata.ownerReferences?.map((reference) => ({ ...reference, controller: false }));
  const containers = pod.spec.containers.map((container) => ({
    ...container,
    command: [...SIDECAR_COMMAND, 'hold', String(HOLD_SECONDS)],
    env: undefined,
    volumeMounts: container.volumeMounts?.map((mount) => ({ ...mount, readOnly: true })),
  }));
  return { ...pod, metadata: { name, labels, ownerReferences }, spec: { ...pod.spec, containers } };
}

/** A short-lived pod without a GPU, through which the volume is read. */
export class HelperPod {
  readonly #cluster: Cluster;
  readonly #pod: Pod;
  readonly #path: string;
  readonly #interrupted = (): void => void this.delete().finally(() => process.exit(130));
  #ready?: Promise<void>;

  constructor(cluster: Cluster, experiment: Experiment) {
    const image = experiment.status?.sidecarImage;
    if (!image) throw new Error(`${experiment.metadata.name} has not started, so it has no files`);
    this.#cluster = cluster;
    this.#pod = podFor(experiment, image);
    this.#path = pathOf('pods', cluster.namespace, this.#pod.metadata.name);
  }

  /** Unpacks `pack ARGUMENTS` into a folder. Returns false when the path is not on the volume. */
  async fetch(packArguments: string[], into: string): Promise<boolean> {
    this.#ready ??= this.#start();
    await this.#ready;
    return receive((streams) => this.#exec([...SIDECAR_COMMAND, 'pack', ...packArguments], streams), into);
  }

  async delete(): Promise<void> {
    process.off('SIGINT', this.#interrupted).off('SIGTERM', this.#interrupted);
    if (this.#ready) await this.#cluster.client.delete(this.#path, { gracePeriodSeconds: 1 }).catch(() => {});
  }

  async #exec(command: string[], { stdin, stdout, stderr, onStatus }: ExecStreams): Promise<ExecSocket> {
    const { Exec } = await import('../kube-library.ts');
    const { config, namespace } = this.#cluster;
    return new Exec(config)
      .exec(namespace, this.#pod.metadata.name, SIDECAR, command, stdout, stderr, stdin, false, onStatus)
      .catch(({ message = '' }: { message?: string }) => {
        const cause = message.endsWith(' 403') ? 'that needs "get" and "create" on pods/exec' : message;
        throw new Error(`cannot exec in the helper pod: ${cause}`);
      });
  }

  async #start(): Promise<void> {
    const { client, namespace } = this.#cluster;
    process.once('SIGINT', this.#interrupted).once('SIGTERM', this.#interrupted);
    await client.create(pathOf('pods', namespace), this.#pod);
    let told: string | undefined;
    for (const deadline = Date.now() + START_MS; Date.now() < deadline; await sleep(POLL_MS)) {
      const pod = await client.get<Pod>(this.#path);
      if (pod.status?.phase === 'Running') return;
      if (pod.status?.phase === 'Failed')
        throw new Error(`the helper pod failed: ${pod.status.message ?? 'see its Events'}`);
      const waiting = waitingCause(pod)?.message;
      if (waiting && waiting !== told) console.error(`waiting for the helper pod: ${waiting}`);
      told = waiting ?? told;
    }
    throw new Error(`the helper pod did not start${told ? `: ${told}` : ''}`);
  }
}
