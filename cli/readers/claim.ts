import { randomBytes } from 'node:crypto';
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Experiment } from '../../operator/api/experiment.ts';
import { API_VERSION } from '../../operator/api/names.ts';
import { type Spec, specSchema } from '../../operator/api/spec.ts';
import { pathOf } from '../../operator/cluster/kube/paths.ts';
import { experimentOfFolder } from '../../operator/cluster/record/folder.ts';
import type { Run } from '../../operator/local/folder.ts';
import { VOLUME_PATH } from '../../trial-runner/protocol/layout.ts';
import { recordDir } from '../../trial-runner/protocol/record.ts';
import { readExperimentFile } from '../files/experiment-file.ts';
import { InputError } from '../files/input-error.ts';
import { scratchFolder } from '../files/scratch-folder.ts';
import { printable } from '../view/cells.ts';
import { type Cluster, HelperPod } from './helper-pod.ts';
import { RecordReader, readRecord } from './record.ts';

const ANSWER_MS = 30_000;
const POLL_MS = 100;

export interface ClaimOptions {
  claim?: string;
  sidecarImage?: string;
  template?: string;
}

/** Only an Experiment's status shows the image to a user. One that is suspended from the start gets no pod. */
async function askSidecarImage({ client, namespace }: Cluster): Promise<string> {
  const name = `read-${randomBytes(3).toString('hex')}`;
  const path = pathOf('experiments', namespace, name);
  const template = { spec: { containers: [{ name: 'trainable', image: 'none' }] } };
  const spec = { suspend: true, trainable: { command: ['true'] }, budget: { trials: 1 }, template };
  const body = { apiVersion: API_VERSION, kind: 'Experiment', metadata: { name }, spec };
  await client.create(pathOf('experiments', namespace), body);
  try {
    for (const deadline = performance.now() + ANSWER_MS; performance.now() < deadline; await sleep(POLL_MS)) {
      const image = (await client.get<Experiment>(path)).status?.sidecarImage;
      if (image) return image;
    }
    throw new InputError(`no operator has answered in the namespace ${namespace}, so give --sidecar-image`);
  } finally {
    await client.delete(path);
  }
}

/** An experiment's folder on a claim, read through a helper pod. Its Experiment need not exist. */
export class ClaimReader extends RecordReader {
  readonly #cluster: Cluster;
  readonly #claim: string;
  readonly #image?: string;
  readonly #podFields: Partial<Pick<Spec, 'template' | 'workers'>>;
  readonly #scratch = scratchFolder(join(tmpdir(), 'tunelet-'));
  #helper?: HelperPod;
  #attemptFiles?: string;

  /** `path` is the folder's on the claim, with or without the UID at its end. */
  constructor(cluster: Cluster, path: string, claim: string, { sidecarImage, template }: ClaimOptions) {
    const spec = template === undefined ? undefined : readExperimentFile(template, 'cluster').experiment.spec;
    super(path);
    this.#cluster = cluster;
    this.#claim = claim;
    this.#image = sidecarImage;
    this.#podFields = { template: spec?.template, workers: spec?.workers };
  }

  override async read(): Promise<Run> {
    const root = await this.#findFolder();
    const into = this.#newFolder();
    await this.copy(recordDir(root), into);
    return readRecord(into, `${basename(root)} on the claim ${this.#claim}`, root);
  }

  override async copy(path: string, into: string): Promise<void> {
    if (!(await this.#fetch('pack', [path], into))) throw new Error(`${path} is no longer on the volume`);
  }

  override async attemptFiles(path: string, name: string): Promise<string> {
    if (this.#attemptFiles) rmSync(this.#attemptFiles, { recursive: true });
    this.#attemptFiles = this.#newFolder();
    await this.#fetch('pack', [path, name], this.#attemptFiles);
    return join(this.#attemptFiles, basename(path));
  }

  override async close(): Promise<void> {
    this.#scratch.remove();
    await this.#helper?.delete();
    this.#cluster.client.close();
  }

  #newFolder(): string {
    return mkdtempSync(`${this.#scratch.path}/`);
  }

  async #findFolder(): Promise<string> {
    const [parent, wanted] = [dirname(this.dir), basename(this.dir)];
    const into = this.#newFolder();
    await this.#fetch('list', [join(VOLUME_PATH, parent)], into);
    const all = readdirSync(into);
    const found = all.includes(wanted) ? [wanted] : all.filter((name) => experimentOfFolder(name) === wanted);
    if (found.length === 1) return join(VOLUME_PATH, parent, found[0] as string);
    const lines = (found.length > 0 ? found : all).map(
      (name) => `\n  ${printable(join(parent, name))}  ${statSync(join(into, name)).mtime.toISOString()}`,
    );
    const problem =
      found.length > 0
        ? `several folders of ${wanted}. Name one of them:`
        : `no recorded folder ${this.dir}. Put any storage.subPath before the name.${all.length > 0 ? ' It has:' : ''}`;
    throw new InputError(`the claim ${this.#claim} has ${problem}${lines.join('')}`);
  }

  async #fetch(command: 'pack' | 'list', args: string[], into: string): Promise<boolean> {
    if (!this.#helper) {
      const { client, namespace } = this.#cluster;
      if (!(await client.find(pathOf('persistentvolumeclaims', namespace, this.#claim))))
        throw new InputError(`--claim: there is no claim ${this.#claim} in the namespace ${namespace}`);
      const storage = { claimName: this.#claim };
      const spec = specSchema.parse({ trainable: { command: ['true'] }, storage, ...this.#podFields });
      const sidecarImage = this.#image ?? (await askSidecarImage(this.#cluster));
      this.#helper = new HelperPod(this.#cluster, { metadata: { name: 'tunelet' }, spec, status: { sidecarImage } });
    }
    return this.#helper.fetch(args, into, command);
  }
}
