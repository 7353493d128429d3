import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import type { Readable } from 'node:stream';
import type { Experiment } from '../../operator/api/experiment.ts';
import type { Trial } from '../../operator/api/trial.ts';
import { isTrialOf } from '../../operator/cluster/driver/trial-reads.ts';
import type { Query } from '../../operator/cluster/kube/client.ts';
import { pathOf } from '../../operator/cluster/kube/paths.ts';
import { asOwner, childSelector } from '../../operator/cluster/ownership.ts';
import type { Run } from '../../operator/local/folder.ts';
import { hasClass } from '../../reasons/table.ts';
import { InputError } from '../files/input-error.ts';
import { type ScratchFolder, scratchFolder } from '../files/scratch-folder.ts';
import { watchChanges } from './changes.ts';
import type { ExperimentReader, FollowedRun } from './contract.ts';
import { type Cluster, HelperPod } from './helper-pod.ts';

const byNumber = (a: Trial, b: Trial): number => a.spec.number - b.spec.number;

function restartText({ metadata, status }: Trial, before: Trial | undefined): string[] {
  const { attempt = 0, phase, reason, message } = status ?? {};
  const isNew = phase === 'Pending' && attempt > (before?.status?.attempt ?? Infinity);
  const isFault = hasClass(reason, 'disruption') || hasClass(reason, 'crash');
  return isNew && isFault ? [`${metadata.name} starts again (${reason}): ${message?.split('\n')[0] ?? ''}`] : [];
}

export class ClusterReader implements ExperimentReader {
  readonly cluster: Cluster;
  readonly #name: string;
  readonly #closing = new AbortController();
  #scratch?: ScratchFolder;
  #helper?: HelperPod;

  constructor(cluster: Cluster, name: string) {
    this.cluster = cluster;
    this.#name = name;
  }

  async experiment(): Promise<Experiment> {
    const { client, namespace } = this.cluster;
    const experiment = await client.find<Experiment>(pathOf('experiments', namespace, this.#name));
    if (!experiment) throw new InputError(`there is no experiment ${this.#name} in the namespace ${namespace}`);
    return experiment;
  }

  async read(): Promise<Run> {
    const { client, namespace } = this.cluster;
    const experiment = await this.experiment();
    const owner = asOwner(experiment.metadata);
    const { items } = await client.list<Trial>(pathOf('trials', namespace), {
      query: { labelSelector: childSelector(owner) },
    });
    return { experiment, trials: items.filter((trial) => isTrialOf(trial, owner)).sort(byNumber) };
  }

  async follow(): Promise<FollowedRun> {
    const { client, namespace } = this.cluster;
    let experiment = await this.experiment();
    const owner = asOwner(experiment.metadata);
    const changesOf = <T extends Experiment | Trial>(kind: 'experiments' | 'trials', query: Query) =>
      watchChanges<T>(client, pathOf(kind, namespace), query, this.#closing.signal);
    const [experimentChanges, trialChanges] = await Promise.all([
      changesOf<Experiment>('experiments', { fieldSelector: `metadata.name=${owner.name}` }),
      changesOf<Trial>('trials', { labelSelector: childSelector(owner) }),
    ]);
    const trials = new Map<number, Trial>();
    const restarts: string[] = [];
    let exists = false;
    return {
      get experiment() {
        return experiment;
      },
      get problem() {
        return experimentChanges.problem ?? trialChanges.problem;
      },
      trial: (number) => trials.get(number),
      trials: () => [...trials.values()].sort(byNumber),
      takeRestarts: () => restarts.splice(0),
      refresh() {
        for (const { object, deleted } of experimentChanges.take()) {
          if (object.metadata.uid === owner.uid) [experiment, exists] = [object, !deleted];
        }
        if (!exists) throw new Error(`${owner.name} has been deleted`);
        const changed = new Set<number>();
        for (const { object, deleted } of trialChanges.take()) {
          if (!isTrialOf(object, owner)) continue;
          restarts.push(...restartText(object, trials.get(object.spec.number)));
          if (deleted) trials.delete(object.spec.number);
          else trials.set(object.spec.number, object);
          changed.add(object.spec.number);
        }
        return [...changed].sort((a, b) => a - b);
      },
    };
  }

  async copy(path: string, into: string): Promise<void> {
    if (!(await this.#fetch([path], into))) throw new Error(`${path} is no longer on the volume`);
  }

  async attemptFiles(path: string, name: string): Promise<string> {
    this.#scratch?.remove();
    this.#scratch = scratchFolder(join(tmpdir(), 'tunelet-'));
    const into = this.#scratch.path;
    await this.#fetch([path, name], into);
    return join(into, basename(path));
  }

  /** What a pod's trainable has printed. Undefined when there is no such pod. */
  async podLog(pod: string, follow: boolean, tailLines?: number): Promise<Readable | undefined> {
    const { client, namespace } = this.cluster;
    const path = pathOf('pods', namespace, pod);
    const found = await client.find<{ metadata: Trial['metadata'] }>(path);
    const container = found?.metadata.annotations?.['kubectl.kubernetes.io/default-container'];
    return found && client.within({ silenceMs: 0 }).stream(`${path}/log`, { query: { container, follow, tailLines } });
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#scratch?.remove();
    await this.#helper?.delete();
    this.cluster.client.close();
  }

  async #fetch(packArguments: string[], into: string): Promise<boolean> {
    this.#helper ??= new HelperPod(this.cluster, await this.experiment());
    const helper = this.#helper;
    return helper.fetch(packArguments, into).catch(async (error) => {
      // A reader may outlive its pod, so the next call gets a new one.
      this.#helper = undefined;
      await helper.delete();
      throw error;
    });
  }
}
