import { createHash } from 'node:crypto';
import { lstatSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attemptDir, RESULTS_FILE, trialDir } from '../../protocol/layout.ts';
import { BATCH_BYTES, type FolderAnswer, type FolderOrder, type FoundTrial, recordDir } from '../../protocol/record.ts';
import { readFinalReport } from '../../runner/final-report.ts';
import { requireOwnFolder } from '../../runner/retention.ts';
import { attemptsIn, isFolder, makeFolders, volumeKind } from '../../runner/volume.ts';
import { claim, ownerOf } from './owner.ts';
import { filesIn, RecordIndex, writeEntries } from './record-files.ts';

export const BEAT_SECONDS = 5;
/** Three heartbeats, after the minute for which a network file system may cache a listing. */
const QUIET_SECONDS = { local: 3 * BEAT_SECONDS, network: 60 + 3 * BEAT_SECONDS, fuse: 60 + 3 * BEAT_SECONDS };
const TRIALS_PER_PAGE = 500;

export type Folder = Pick<FolderOrder, 'root' | 'experiment'>;

export const beatPrefix = (uid: string): string => `alive-${uid}-`;

/** Creates the record's folder if need be. A folder without an owner goes to the first experiment that uses it. */
export function openRecord({ root, experiment }: Folder, volume: string, term = 0): FolderAnswer['owner'] {
  requireOwnFolder(root, volume);
  const dir = recordDir(root);
  if (!isFolder(dir)) makeFolders(dir);
  requireOwnFolder(dir, volume);
  return claim(dir, { ...experiment, term });
}

function trialFolders(root: string): number[] {
  const dir = dirname(trialDir(root, 0));
  return isFolder(dir) ? readdirSync(dir).flatMap((name) => (/^(0|[1-9]\d{0,5})$/.test(name) ? Number(name) : [])) : [];
}

/** The sidecars of the first release leave no heartbeat, so their results are the only sign of life. */
function resultSizes(root: string): unknown[] {
  return trialFolders(root).map((trial) => {
    const [attempt = 0] = attemptsIn(trialDir(root, trial));
    const results = join(attemptDir(root, trial, attempt), RESULTS_FILE);
    return [trial, attempt, lstatSync(results, { throwIfNoEntry: false })?.size];
  });
}

async function survey({ root, experiment: { uid } }: Folder): Promise<FolderAnswer['survey']> {
  const dir = recordDir(root);
  const files = filesIn(dir).filter((name) => !name.includes(uid));
  const experiment = (await RecordIndex.of(dir)).objectOf('experiment') ?? undefined;
  const signs = JSON.stringify([files.sort(), experiment ? [] : resultSizes(root)]);
  return {
    experiment,
    beating: files.some((name) => name.startsWith('alive-')),
    activity: createHash('sha256').update(signs).digest('hex'),
    quietSeconds: QUIET_SECONDS[volumeKind(root)],
  };
}

function lastAttempt(root: string, trial: number): FoundTrial['last'] {
  const [attempt] = attemptsIn(trialDir(root, trial));
  if (attempt === undefined) return undefined;
  const { kind = 'Disrupted', reason = '' } = readFinalReport(root, trial, attempt)?.report.outcome ?? {};
  // The garbage collector deletes an Experiment's Trials, which is not a decision to stop them.
  const interrupted = kind === 'Disrupted' || kind === 'Paused' || ['Deleted', 'Superseded'].includes(reason);
  return { attempt, settled: !interrupted };
}

/** Carries out the operator's folder orders. */
export class FolderRequests {
  readonly #volume: string;
  #reading?: { index: RecordIndex; numbers: number[] };

  constructor(volume: string) {
    this.#volume = volume;
  }

  /** A write is done before this returns, so that it comes before the orders that follow it. */
  async answer(order: FolderOrder): Promise<FolderAnswer> {
    const { root, experiment, request } = order;
    if (request.kind === 'write' || request.kind === 'claim') {
      const owner = openRecord(order, this.#volume, request.kind === 'claim' ? request.term : 0);
      if (request.kind === 'write' && owner?.uid === experiment.uid)
        writeEntries(recordDir(root), owner.term, request.entries);
      return { owner };
    }
    requireOwnFolder(root, this.#volume);
    if (!isFolder(root)) return {};
    const owner = ownerOf(recordDir(root));
    if (request.kind === 'survey') return { owner, survey: await survey(order) };
    return { owner, trials: await this.#read(root, request.from) };
  }

  async #read(root: string, from: number): Promise<FoundTrial[]> {
    if (from === 0 || !this.#reading) {
      const index = await RecordIndex.of(recordDir(root));
      const numbers = new Set([...index.keys.filter((key) => key !== 'experiment'), ...trialFolders(root)]);
      this.#reading = { index, numbers: [...numbers].sort((a, b) => a - b) };
    }
    const { index, numbers } = this.#reading;
    const page: FoundTrial[] = [];
    let bytes = 0;
    for (const number of numbers.filter((each) => each >= from).slice(0, TRIALS_PER_PAGE)) {
      if (bytes > BATCH_BYTES) break;
      bytes += index.bytesOf(number);
      page.push({ number, object: index.objectOf(number), last: lastAttempt(root, number) });
    }
    return page;
  }
}
