import { randomBytes } from 'node:crypto';
import { closeSync, fdatasyncSync, mkdirSync, openSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { attemptDir, logDir, outputFile, type Position, RESULTS_FILE } from '../protocol/layout.ts';
import { EventWriter } from '../tensorboard/event-writer.ts';
import { type Metrics, numberOf } from './flatten.ts';
import { errorCode } from './outcomes.ts';
import { OutputLog } from './output-log.ts';
import { isMetricName, type Result } from './progress.ts';
import { FILE_MODE, makeFolders, type VolumeKind } from './volume.ts';

const MAX_TAGS = 256;
const CLAIM_PREFIX = '.tunelet-claim-';

let stamp = { time: 0, text: '' };

/** Formatting a date costs as much as the rest of a result's line, and many fast steps end in the same millisecond. */
function isoNow(): string {
  const time = Date.now();
  if (time !== stamp.time) stamp = { time, text: new Date(time).toISOString() };
  return stamp.text;
}

/**
 * On an object store's mount, a new folder may exist only on this node until a file in it is closed, so creating it
 * excludes nobody. Each runner writes before it lists, so of two at least one sees the other.
 */
function isOnlyClaimant(dir: string): boolean {
  const own = CLAIM_PREFIX + randomBytes(8).toString('hex');
  writeFileSync(join(dir, own), '\n', { flag: 'wx', mode: FILE_MODE });
  return readdirSync(dir).every((name) => name === own || !name.startsWith(CLAIM_PREFIX));
}

/**
 * The files that one attempt writes. Each is opened once and written in order, so the volume need not support append.
 */
export class AttemptFiles {
  readonly #outputs = new Map<number, OutputLog>();
  readonly #dir: string;
  readonly #events: EventWriter;
  readonly #tags = new Set<string>();
  readonly #volume: VolumeKind;
  #results: number | undefined;
  #linesWritten = 0;
  #linesSynced = 0;

  /**
   * Creates the attempt's folder. Returns undefined if it exists, because then another runner has started the attempt.
   */
  static claim(root: string, trial: number, attempt: number, volume: VolumeKind): AttemptFiles | undefined {
    makeFolders(logDir(root, trial));
    try {
      mkdirSync(attemptDir(root, trial, attempt));
    } catch (error) {
      if (errorCode(error) === 'EEXIST') return undefined;
      throw error;
    }
    if (volume === 'fuse' && !isOnlyClaimant(attemptDir(root, trial, attempt))) return undefined;
    return new AttemptFiles(root, trial, attempt, volume);
  }

  private constructor(root: string, trial: number, attempt: number, volume: VolumeKind) {
    this.#dir = attemptDir(root, trial, attempt);
    this.#volume = volume;
    this.#events = new EventWriter(logDir(root, trial), `attempt-${String(attempt).padStart(6, '0')}`);
  }

  readonly writeOutput = (chunk: Buffer, rank = 0): void => {
    const log = this.#outputs.get(rank) ?? new OutputLog(join(this.#dir, outputFile(rank)));
    this.#outputs.set(rank, log);
    log.write(chunk);
  };

  /**
   * Under a clock, `result` counts the results, and `at` is the position that names a checkpoint of this one.
   * `trailing`: these metrics came after the last result.
   */
  append(
    { iteration, result, at }: { iteration: number; result?: number; at?: Position },
    { metrics, seconds, done }: Result,
    trailing?: true,
  ): void {
    const line = JSON.stringify({ iteration, result, at, time: isoNow(), seconds, metrics, done, trailing });
    this.#results ??= openSync(join(this.#dir, RESULTS_FILE), 'wx', FILE_MODE);
    writeFileSync(this.#results, `${line}\n`);
    this.#linesWritten++;
    this.#events.scalars(this.#selectScalars(metrics), iteration);
  }

  /** A network file system keeps writes on this node for a while, and they would be lost if the node failed. */
  sync(): void {
    if (this.#volume !== 'network' || this.#linesSynced === this.#linesWritten || this.#results === undefined) return;
    fdatasyncSync(this.#results);
    this.#linesSynced = this.#linesWritten;
  }

  flushEvents(): void {
    this.#events.flush();
  }

  close(): void {
    const results = this.#results;
    this.#results = undefined;
    for (const log of this.#outputs.values()) log.close();
    try {
      if (results !== undefined) closeSync(results);
    } finally {
      this.#events.close();
    }
  }

  /** Only the first `MAX_TAGS` names go to TensorBoard. */
  #selectScalars(metrics: Metrics): [string, number][] {
    const scalars: [string, number][] = [];
    for (const name in metrics) {
      const value = numberOf(metrics[name]);
      if (value === undefined || !isMetricName(name)) continue;
      if (this.#tags.size < MAX_TAGS) this.#tags.add(name);
      if (this.#tags.has(name)) scalars.push([name, value]);
    }
    return scalars;
  }
}
