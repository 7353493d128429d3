import { randomBytes } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Notice } from '../../protocol/notices.ts';
import type { Order } from '../../protocol/orders.ts';
import { FOLDER_LOST, type FolderOrder, type FolderOwner, recordDir } from '../../protocol/record.ts';
import type { Runner } from '../../runner/contract.ts';
import { clip, errorText } from '../../runner/outcomes.ts';
import { FILE_MODE, isFolder } from '../../runner/volume.ts';
import type { SidecarConfig } from '../config.ts';
import { ownerOf } from './owner.ts';
import { mergeFiles } from './record-files.ts';
import { BEAT_SECONDS, beatPrefix, type Folder, FolderRequests, openRecord } from './requests.ts';

/** Stands between the operator and the runner, and lets the runner work only in a folder that its experiment owns. */
export class FolderGuard {
  readonly #runner: Runner;
  readonly #config: Pick<SidecarConfig, 'paths' | 'helper'>;
  readonly #requests: FolderRequests;
  /** Orders that wait until the folder is seen to be this experiment's. */
  readonly #held: Order[] = [];
  #folder?: Folder;
  #other?: FolderOwner;
  #beat?: string;
  #timer?: NodeJS.Timeout;
  #merging?: Promise<unknown>;
  #send?: (notice: Notice) => void;

  constructor(runner: Runner, config: Pick<SidecarConfig, 'paths' | 'helper'>) {
    this.#runner = runner;
    this.#config = config;
    this.#requests = new FolderRequests(config.paths.volume);
  }

  handle(order: Order): void {
    if (order.type === 'folder') return void this.#answer(order);
    if (order.type === 'settings' && order.settings.durable && !this.#folder) {
      this.#folder = order.settings;
      this.#check();
      this.#timer = setInterval(() => this.#tick(), 1000 * BEAT_SECONDS).unref();
    }
    const other = this.#other;
    if (!other || order.type === 'settings') this.#runner.handle(order);
    else if (order.type === 'task' && order.task.kind === 'purge') {
      const error = `the Experiment ${other.namespace}/${other.name} has taken it over`;
      this.#send?.({ type: 'taskDone', id: order.id, error });
    } else this.#held.push(order);
  }

  connect(send: ((notice: Notice) => void) | undefined): void {
    this.#send = send;
    this.#runner.connect(send && ((notice) => send(notice.type === 'hello' ? { ...notice, records: true } : notice)));
    this.#reportLoss();
  }

  /** Call it when the runner writes no more. */
  close(): void {
    clearInterval(this.#timer);
    this.#replaceBeat(undefined);
  }

  async #answer(order: FolderOrder): Promise<void> {
    const { id, root, experiment, request } = order;
    try {
      const folder = await this.#requests.answer(order);
      this.#send?.({ type: 'taskDone', id, folder });
      if (request.kind !== 'write' || folder.owner?.uid !== experiment.uid) return;
      // A merge that fails loses nothing, and the next write tries again.
      this.#merging ??= mergeFiles(recordDir(root))
        .catch(() => undefined)
        .finally(() => (this.#merging = undefined));
    } catch (error) {
      this.#send?.({ type: 'taskDone', id, error: clip(errorText(error)) });
    }
  }

  #tick(): void {
    if (this.#wasDeleted()) {
      this.close();
      return void this.#runner.drain(0);
    }
    const before = this.#other;
    this.#check();
    if (this.#other && !before) void this.#runner.drain(0);
    if (!this.#other) for (const order of this.#held.splice(0)) this.#runner.handle(order);
    this.#reportLoss();
  }

  /** The operator has given this pod up, as behind a partition, and has purged the folder. It must not come back. */
  #wasDeleted(): boolean {
    try {
      return this.#beat !== undefined && !this.#send && !isFolder((this.#folder as Folder).root);
    } catch {
      return false;
    }
  }

  /**
   * The heartbeat is written before the owner is read, and a taker does the two in the other order. So one of them
   * sees the other.
   */
  #check(): void {
    const folder = this.#folder as Folder;
    const { uid } = folder.experiment;
    const dir = recordDir(folder.root);
    try {
      // A helper pod may be there to delete the folder.
      if (!this.#config.helper && openRecord(folder, this.#config.paths.volume)?.uid === uid) {
        const beat = join(dir, beatPrefix(uid) + randomBytes(6).toString('hex'));
        writeFileSync(beat, '', { flag: 'wx', mode: FILE_MODE });
        this.#replaceBeat(beat);
      }
    } catch {
      // The attempts meet the same fault of the volume, and name it.
    }
    try {
      const owner = ownerOf(dir);
      this.#other = owner?.uid === uid ? undefined : owner;
    } catch {
      // What was seen last still holds.
    }
  }

  #replaceBeat(beat: string | undefined): void {
    try {
      if (this.#beat) rmSync(this.#beat, { force: true });
    } catch {
      // A heartbeat that stays only makes a later takeover wait.
    }
    this.#beat = beat;
  }

  #reportLoss(): void {
    if (this.#other) this.#send?.({ type: 'taskDone', id: FOLDER_LOST, folder: { owner: this.#other } });
  }
}
