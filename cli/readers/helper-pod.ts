import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Experiment } from '../../operator/api/experiment.ts';
import { childName } from '../../operator/api/names.ts';
import type { KubeClient } from '../../operator/cluster/kube/client.ts';
import { pathOf } from '../../operator/cluster/kube/paths.ts';
import type { Pod } from '../../operator/cluster/kube/pod.ts';
import { avoidingNodes } from '../../operator/cluster/nodes/avoidance.ts';
import { readerPod } from '../../operator/cluster/pods/helper-pod.ts';
import { PodCreator } from '../../operator/cluster/pods/pod-creator.ts';
import { SIDECAR } from '../../operator/cluster/pods/template.ts';
import { creationCause, waitingCause } from '../../operator/cluster/pods/waiting.ts';
import { SIDECAR_COMMAND } from '../../trial-runner/protocol/pod.ts';
import { sendFolder } from './send.ts';
import { type ExecSocket, type ExecStreams, receive } from './transfer.ts';

/** The pod ends by itself after this long, in case this process is killed before it can delete it. */
const LIFETIME_SECONDS = 6 * 3600;
/** The time in a queue does not count. */
const START_MS = 300_000;
/** A live kubelet takes a pod within a second. Kubernetes schedules pods to a lost node for about a minute. */
const UNTAKEN_MS = 10_000;
const POLL_MS = 250;
/** The first makes a large download faster. The second fits any quota that a trial's sidecar has fitted. */
const CPU_LIMITS = ['1', '250m'];

/** A quota has no room for the helper pod. */
export class QuotaFull extends Error {}

export interface Cluster {
  client: KubeClient;
  namespace: string;
}

/** A short-lived pod without a GPU, through which the volume is read or written. */
export class HelperPod {
  readonly #cluster: Cluster;
  readonly #manifest: (cpu: string) => Pod;
  /** There are several when a node has not taken one. The first that runs is used. */
  readonly #names: string[] = [];
  readonly #interrupted = (): void => void this.delete().finally(() => process.exit(130));
  #running?: Promise<string>;

  /** Without a UID in its metadata, the pod has no owner. */
  constructor(
    cluster: Cluster,
    experiment: Pick<Experiment, 'metadata' | 'spec'> & { status?: { sidecarImage?: string } },
    { writes = false } = {},
  ) {
    const image = experiment.status?.sidecarImage;
    if (!image) throw new Error(`${experiment.metadata.name} has not started, so it has no files`);
    this.#cluster = cluster;
    this.#manifest = (cpu) => {
      const name = childName(experiment.metadata.name, `read-${randomBytes(3).toString('hex')}`);
      const pod = readerPod(experiment as Experiment, { name, image, seconds: LIFETIME_SECONDS, cpu, writes });
      if (!experiment.metadata.uid) pod.metadata.ownerReferences = undefined;
      return pod;
    };
  }

  /** Unpacks `pack ARGUMENTS` into a folder. Returns false when the path is not on the volume. */
  async fetch(packArguments: string[], into: string, command: 'pack' | 'list' = 'pack'): Promise<boolean> {
    this.#running ??= this.#start();
    const name = await this.#running;
    return receive((streams) => this.#exec(name, [...SIDECAR_COMMAND, command, ...packArguments], streams), into);
  }

  /** Adds the contents of a folder on this machine to one on the volume. */
  async send(folder: string, to: string): Promise<void> {
    this.#running ??= this.#start();
    const name = await this.#running;
    await sendFolder(folder, ({ bytes, sha256 }, streams) =>
      this.#exec(name, [...SIDECAR_COMMAND, 'unpack', to, String(bytes), sha256], streams),
    );
  }

  async delete(): Promise<void> {
    process.off('SIGINT', this.#interrupted).off('SIGTERM', this.#interrupted);
    const { client, namespace } = this.#cluster;
    const paths = this.#names.map((name) => pathOf('pods', namespace, name));
    await Promise.allSettled(paths.map((path) => client.delete(path, { gracePeriodSeconds: 1 })));
  }

  async #exec(name: string, command: string[], { stdin, stdout, stderr, onStatus }: ExecStreams): Promise<ExecSocket> {
    // The other commands do not spend time on loading this.
    const { execOn } = await import('./pod-exec.ts');
    const { client, namespace } = this.#cluster;
    return execOn(client.connection)
      .exec(namespace, name, SIDECAR, command, stdout, stderr, stdin, false, onStatus)
      .catch(({ message = '' }: { message?: string }) => {
        const cause = message.endsWith(' 403') ? 'that needs "get" and "create" on pods/exec' : message;
        throw new Error(`cannot exec in the helper pod: ${cause}`);
      });
  }

  async #create(silentNodes: string[]): Promise<Pod> {
    const creator = new PodCreator(this.#cluster.client, this.#cluster.namespace);
    let refusal = '';
    for (const cpu of CPU_LIMITS) {
      const pod = avoidingNodes(this.#manifest(cpu), silentNodes);
      this.#names.push(pod.metadata.name);
      try {
        return await creator.create(pod);
      } catch (error) {
        const { reason, message } = creationCause(error);
        if (reason !== 'QuotaExceeded') throw error;
        this.#names.pop();
        refusal = message;
      }
    }
    throw new QuotaFull(
      `the volume is reached through a helper pod, for which a quota has no room (${refusal}). Try again when another pod has ended, or raise the quota`,
    );
  }

  /** Returns the name of a pod that runs. */
  async #start(): Promise<string> {
    const { client, namespace } = this.#cluster;
    process.once('SIGINT', this.#interrupted).once('SIGTERM', this.#interrupted);
    const silentNodes: string[] = [];
    const first = await this.#create(silentNodes);
    let printed: string | undefined;
    let untakenSince = Date.now();
    for (let deadline = Date.now() + START_MS; Date.now() < deadline; await sleep(POLL_MS)) {
      const pods = await Promise.all(this.#names.map((name) => client.get<Pod>(pathOf('pods', namespace, name))));
      const running = pods.find(({ status }) => status?.phase === 'Running');
      if (running) return running.metadata.name;
      const pod = pods.at(-1) as Pod;
      if (pod.status?.phase === 'Failed')
        throw new Error(`the helper pod failed: ${pod.status.message ?? 'see its Events'}`);

      let { reason, message: waiting } = waitingCause(pod) ?? {};
      if (reason === 'Queued') deadline = Date.now() + START_MS;
      const { nodeName } = pod.spec;
      if (!nodeName || pod.status?.startTime) untakenSince = Date.now();
      else if (Date.now() - untakenSince > UNTAKEN_MS && !silentNodes.includes(nodeName)) {
        waiting = `node ${nodeName} has not taken it, and may be lost`;
        silentNodes.push(nodeName);
        if (!first.spec.nodeName) await this.#create(silentNodes);
        untakenSince = Date.now();
      }
      if (waiting && waiting !== printed) console.error(`waiting for the helper pod: ${waiting}`);
      printed = waiting ?? printed;
    }
    throw new Error(`the helper pod did not start${printed ? `: ${printed}` : ''}`);
  }
}
