import { randomBytes } from 'node:crypto';
import { join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { V1Pod } from '@kubernetes/client-node';
import { Header } from 'tar';
import { onTestFinished } from 'vitest';
import type { Condition, Experiment } from '../../operator/api/experiment.ts';
import { API_VERSION, EXPERIMENT_LABEL } from '../../operator/api/names.ts';
import type { Trial } from '../../operator/api/trial.ts';
import { ROOT } from '../../scripts/paths.ts';
import { attempt, type Outcome } from '../../scripts/process.ts';
import { VOLUME_PATH } from '../../trial-runner/protocol/layout.ts';
import { CODE_KEY } from '../../trial-runner/protocol/pod.ts';
import type { Cluster } from './cluster.ts';
import { diagnose } from './diagnostics.ts';
import { image } from './images.ts';
import { runningCluster } from './life-cycle.ts';
import { forward, restrictedTemplate, signalContainer, type TemplateOptions } from './pods.ts';
import { query, type Sample } from './prometheus.ts';
import { StopWaiting, until } from './until.ts';
import { createWorkspace, deleteWorkspace } from './workspace.ts';

const CLAIM = 'volume';

/** Text by path. */
export type Files = Record<string, string>;

function archive(files: Files): Buffer {
  const blocks = Object.entries(files).flatMap(([path, text]) => {
    const body = Buffer.from(text);
    const header = Buffer.alloc(512);
    new Header({ path, type: 'File', mode: 0o755, size: body.length }).encode(header);
    return [header, body, Buffer.alloc(-body.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}

/** One user's namespace on the test cluster. It enforces Pod Security `restricted`, and has a ReadWriteMany claim. */
export class Scenario {
  readonly cluster: Cluster;
  readonly namespace: string;
  readonly claim = CLAIM;
  readonly until = until;
  readonly #volume: string;
  readonly #nodeImage: string;
  readonly #closed = new AbortController();
  readonly #cleanUps: (() => Promise<unknown>)[] = [];

  private constructor(cluster: Cluster, namespace: string, volume: string, nodeImage: string) {
    this.cluster = cluster;
    this.namespace = namespace;
    this.#volume = volume;
    this.#nodeImage = nodeImage;
  }

  /** For a script, or for a namespace that several tests share. The caller closes it. */
  static async open({ volumeSize }: { volumeSize?: string } = {}): Promise<Scenario> {
    const cluster = await runningCluster();
    const namespace = `test-${randomBytes(4).toString('hex')}`;
    const volume = await createWorkspace(cluster, namespace, CLAIM, volumeSize);
    return new Scenario(cluster, namespace, volume, await image(cluster, 'node'));
  }

  async close(): Promise<void> {
    this.#closed.abort();
    try {
      await deleteWorkspace(this.cluster, this.namespace);
    } finally {
      for (const cleanUp of this.#cleanUps) await cleanUp();
    }
  }

  /** For what the scenario's pods need until they are gone. */
  afterClose(cleanUp: () => Promise<unknown>): void {
    this.#cleanUps.push(cleanUp);
  }

  kubectl(...args: string[]): Promise<string> {
    return this.cluster.kubectl([`--namespace=${this.namespace}`, ...args]);
  }

  apply(objects: string | object | object[], ...flags: string[]): Promise<string> {
    return this.cluster.apply(objects, `--namespace=${this.namespace}`, ...flags);
  }

  /** Runs the built command line in this namespace. */
  tunelet(...args: string[]): Promise<Outcome> {
    const argv = [process.execPath, join(ROOT, 'dist/cli.js'), ...args, '-n', this.namespace];
    return attempt(argv, { cwd: ROOT, env: this.cluster.env });
  }

  async get<T>(plural: string, name: string): Promise<T | undefined> {
    const body = await this.cluster.client.read(`${this.#path(plural)}/${name}`);
    return body === undefined ? undefined : JSON.parse(body);
  }

  async list<T>(plural: string, labelSelector = ''): Promise<T[]> {
    const path = `${this.#path(plural)}?${new URLSearchParams({ labelSelector })}`;
    return (await this.cluster.api<{ items: T[] }>(path)).items;
  }

  /** Reports every change until the scenario closes. A restart of the API server breaks it, which fails the run. */
  watch<T>(plural: string, onChange: (type: string, object: T) => void): Promise<void> {
    return this.cluster.client.watch(this.#path(plural), this.#closed.signal, onChange);
  }

  template(options: Partial<TemplateOptions> = {}): object {
    return restrictedTemplate({ ...options, image: options.image ?? this.#nodeImage });
  }

  /** Stores source files as an Experiment's `code` expects them. */
  async code(files: Files): Promise<{ configMap: string }> {
    const name = `code-${randomBytes(4).toString('hex')}`;
    const binaryData = { [CODE_KEY]: archive(files).toString('base64') };
    await this.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, binaryData }, '--validate=false');
    return { configMap: name };
  }

  /** Applies an Experiment. Where `spec` has no such key, it gets a Node template, the claim, and `files` as its code. */
  async submit(name: string, spec: object, files?: Files, ...flags: string[]): Promise<void> {
    const defaults = {
      template: this.template(),
      storage: { claimName: this.claim },
      code: files && (await this.code(files)),
    };
    await this.apply(
      {
        apiVersion: API_VERSION,
        kind: 'Experiment',
        metadata: { name },
        spec: { ...defaults, ...spec },
      },
      ...flags,
    );
  }

  experiment(name: string): Promise<Experiment> {
    return this.cluster.api(`${this.#path('experiments')}/${name}`);
  }

  async trials(experiment: string): Promise<Trial[]> {
    const trials = await this.list<Trial>('trials', `${EXPERIMENT_LABEL}=${experiment}`);
    return trials.sort((a, b) => a.spec.number - b.spec.number);
  }

  pods(experiment: string): Promise<V1Pod[]> {
    return this.list('pods', `${EXPERIMENT_LABEL}=${experiment}`);
  }

  /** Waits for a condition of the current generation, and gives up at once when the experiment ends without it. */
  waitFor(name: string, type: Condition['type'], timeoutMs = 300_000): Promise<Experiment> {
    const probe = async (): Promise<Experiment | undefined> => {
      const experiment = await this.experiment(name);
      const trueConditions = (experiment.status?.conditions ?? []).filter(
        (it) => it.status === 'True' && it.observedGeneration === experiment.metadata.generation,
      );
      if (trueConditions.some((it) => it.type === type)) return experiment;
      const end = trueConditions.find((it) => it.type !== 'Stalled');
      if (end) throw new StopWaiting(`${name} is ${end.type}, not ${type}. ${end.reason}: ${end.message}`);
      return undefined;
    };
    return until(`${name} to be ${type}`, probe, timeoutMs);
  }

  /** Where a path that pods see is on this machine. */
  volumePath(podPath: string = VOLUME_PATH): string {
    const inside = relative(VOLUME_PATH, podPath);
    if (inside.startsWith('..')) throw new Error(`${podPath} is not on the volume`);
    return join(this.#volume, inside);
  }

  prometheus(expression: string, since?: Date): Promise<Sample[]> {
    return query(this.cluster, expression, since);
  }

  /** A loopback port that leads to a pod's, until the scenario closes. */
  forward(pod: string, port: number, namespace = this.namespace): Promise<number> {
    return forward(this.cluster, { namespace, pod }, port, this.#closed.signal);
  }

  signal(pod: string, container: string, signal: NodeJS.Signals, namespace = this.namespace): Promise<void> {
    return signalContainer(this.cluster, { namespace, pod }, container, signal);
  }

  #path(plural: string): string {
    const group = plural === 'experiments' || plural === 'trials' ? `apis/${API_VERSION}` : 'api/v1';
    return `/${group}/namespaces/${this.namespace}/${plural}`;
  }
}

/** A scenario for the running test. It is closed with the test, after showing the cluster's state if that failed. */
export async function openScenario(options?: { volumeSize?: string }): Promise<Scenario> {
  const scenario = await Scenario.open(options);
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') console.error(await diagnose(scenario.cluster, scenario.namespace));
    await scenario.close();
  }, 300_000);
  return scenario;
}
