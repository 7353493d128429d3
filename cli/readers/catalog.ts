import { existsSync, globSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Experiment } from '../../operator/api/experiment.ts';
import { messageOf } from '../../operator/cluster/kube/api-error.ts';
import { pathOf } from '../../operator/cluster/kube/paths.ts';
import { EXPERIMENT_FILE, readExperiment } from '../../operator/local/folder.ts';
import { lockHolder } from '../../operator/local/lock.ts';
import { type Listing, rowOf } from '../../ui/listing.ts';
import { InputError } from '../files/input-error.ts';
import { connect, type KubeOptions } from '../kube-options.ts';
import type { Cluster } from './helper-pod.ts';

export const RUNS_FOLDER = 'tunelet-runs';

const isRun = (dir: string): boolean => existsSync(join(dir, EXPERIMENT_FILE));
/** As for every command, a bare word is a name on the cluster unless there are runs in a folder of that name. */
const isFolder = (target: string): boolean => /^\.|\//.test(target) || runsIn(target).length > 0;

function runsIn(folder: string): string[] {
  const found = isRun(folder) ? [EXPERIMENT_FILE] : globSync(`*/${EXPERIMENT_FILE}`, { cwd: folder });
  return found.sort().map((file) => realpathSync(dirname(join(folder, file))));
}

/** The experiments that `list` and `ui` show. A local one's id is its folder, and any other's is its name. */
export class Catalog {
  readonly #folders: string[];
  /** Undefined for all that the namespace has. */
  readonly #names?: string[];
  readonly #cluster?: Cluster;

  /** Each target is a name, a run's folder or a folder of runs. With none: the namespace, and the usual folder. */
  static async open(targets: string[], options: KubeOptions): Promise<Catalog> {
    if (targets.length > 0) {
      const words = targets.map((target) => target.replace(/^experiments?(\.tunelet\.dev)?\//, ''));
      const [folders, names] = [words.filter(isFolder), words.filter((word) => !isFolder(word))];
      const missing = folders.find((folder) => !existsSync(folder));
      if (missing) throw new InputError(`there is no folder ${missing}`);
      return new Catalog(folders, names, names.length > 0 ? await connect(options) : undefined);
    }
    const hasRuns =
      (options.kubeconfig ?? options.context ?? options.namespace) === undefined && existsSync(RUNS_FOLDER);
    const cluster = await connect(options).catch((error) => (hasRuns ? undefined : Promise.reject(error)));
    return new Catalog(hasRuns ? [RUNS_FOLDER] : [], undefined, cluster);
  }

  private constructor(folders: string[], names: string[] | undefined, cluster: Cluster | undefined) {
    this.#folders = folders;
    this.#names = names;
    this.#cluster = cluster;
  }

  has(id: string): boolean {
    if (/^\.|\//.test(id)) return this.#folders.flatMap(runsIn).includes(id);
    return !!this.#cluster && (this.#names?.includes(id) ?? true);
  }

  /** What cannot be read is a problem, and hides nothing else. */
  async list(): Promise<Listing> {
    const listing: Listing = { rows: [], problems: [] };
    for (const dir of new Set(this.#folders.flatMap(runsIn))) {
      try {
        const stored = readExperiment(dir);
        if (stored)
          listing.rows.push(rowOf(dir, stored.experiment, { isRunning: (await lockHolder(dir)) !== undefined }));
      } catch (error) {
        listing.problems.push(messageOf(error));
      }
    }
    await this.#listCluster(listing).catch((error) => listing.problems.push(messageOf(error)));
    listing.rows.sort((a, b) => (b.created ?? '').localeCompare(a.created ?? ''));
    return listing;
  }

  close(): void {
    this.#cluster?.client.close();
  }

  async #listCluster({ rows, problems }: Listing): Promise<void> {
    if (!this.#cluster) return;
    const { client, namespace } = this.#cluster;
    const all = this.#names ? [] : (await client.list<Experiment>(pathOf('experiments', namespace))).items;
    for (const name of this.#names ?? []) {
      const found = await client.find<Experiment>(pathOf('experiments', namespace, name));
      if (found) all.push(found);
      else problems.push(`there is no experiment ${name} in the namespace ${namespace}`);
    }
    for (const experiment of all) rows.push(rowOf(experiment.metadata.name, experiment));
  }
}
