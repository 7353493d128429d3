import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeConfig } from '@kubernetes/client-node';
import type { Experiment } from '../../operator/api/experiment.ts';
import { childName } from '../../operator/api/names.ts';
import type { KubeClient } from '../../operator/cluster/kube/client.ts';
import { pathOf } from '../../operator/cluster/kube/paths.ts';
import type { Pod } from '../../operator/cluster/kube/pod.ts';
import { readerPod } from '../../operator/cluster/pods/helper-pod.ts';
import { SIDECAR } from '../../operator/cluster/pods/template.ts';
import { waitingCause } from '../../operator/cluster/pods/waiting.ts';
import { SIDECAR_COMMAND } from '../../trial-runner/protocol/pod.ts';
import { type ExecSocket, type ExecStreams, receive } from './transfer.ts';

/** The pod ends by itself after this long, in case this process is killed before it can delete it. */
const LIFETIME_SECONDS = 6 * 3600;
const START_MS = 300_000;
const POLL_MS = 250;

export interface Cluster {
  client: KubeClient;
  config: KubeConfig;
  namespace: string;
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
    const name = childName(experiment.metadata.name, `read-${randomBytes(3).toString('hex')}`);
    this.#pod = readerPod(experiment, { name, image, seconds: LIFETIME_SECONDS });
    this.#path = pathOf('pods', cluster.namespace, name);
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
    let printed: string | undefined;
    for (const deadline = Date.now() + START_MS; Date.now() < deadline; await sleep(POLL_MS)) {
      const pod = await client.get<Pod>(this.#path);
      if (pod.status?.phase === 'Running') return;
      if (pod.status?.phase === 'Failed')
        throw new Error(`the helper pod failed: ${pod.status.message ?? 'see its Events'}`);
      const waiting = waitingCause(pod)?.message;
      if (waiting && waiting !== printed) console.error(`waiting for the helper pod: ${waiting}`);
      printed = waiting ?? printed;
    }
    throw new Error(`the helper pod did not start${printed ? `: ${printed}` : ''}`);
  }
}
