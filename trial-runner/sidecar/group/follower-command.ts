import { lstat, mkdir, readdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { MAX_FILES, type PeerOrder } from '../../protocol/peer.ts';
import { LAG_MILLISECONDS } from '../../runner/checkpoint-lookup.ts';
import type { Exit, Files, KillSignal, SpawnRequest } from '../../runner/contract.ts';
import type { ManagedChild } from '../../runner/hosts/child.ts';
import { ControlFolder } from '../../runner/hosts/command/control.ts';
import { describeUnseen, firstUnseen } from '../../runner/hosts/command/group/visibility.ts';
import type { Launcher } from '../../runner/hosts/index.ts';
import { isTrainablesFile } from '../../runner/manifest.ts';
import type { SidecarConfig } from '../config.ts';

// No call here blocks on the volume, so that this sidecar always answers the pings of rank 0.

const POLL_MS = 200;

type Start = Extract<PeerOrder, { type: 'start' }>;

/** What `listFiles` gives. */
async function visibleFiles(dir: string): Promise<Files> {
  const entries = await readdir(dir, { recursive: true, withFileTypes: true }).catch(() => []);
  const files: Files = [];
  for (const entry of entries.filter(isTrainablesFile)) {
    const path = join(entry.parentPath, entry.name);
    const stats = await lstat(path).catch(() => undefined);
    if (stats) files.push([relative(dir, path), stats.size]);
  }
  return files;
}

/** On an object store's mount, a folder that another node has made may not be there yet. The command meets any fault itself. */
const ensureFolder = (dir: string): Promise<unknown> => mkdir(dir, { recursive: true }).catch(() => {});

/** One run of the command in a pod that has no runner. */
export class FollowerCommand {
  readonly #killed = Promise.withResolvers<Exit>();
  readonly exited: Promise<Exit>;
  readonly #config: SidecarConfig;
  readonly #control: ControlFolder;
  #child: ManagedChild | undefined;
  #answers: Promise<unknown> = Promise.resolve();
  #isOver = false;

  constructor(config: SidecarConfig, launcher: Launcher, start: Start, onOutput: SpawnRequest['onOutput']) {
    this.#config = config;
    this.#control = new ControlFolder(start.surroundings.controlDir, start.surroundings.config);
    this.exited = Promise.race([this.#prepare(start), this.#killed.promise])
      .then((exit) => {
        this.#child = exit ? undefined : launcher.spawn({ ...start.request, onOutput });
        return exit ?? (this.#child as ManagedChild).exited;
      })
      .finally(() => {
        this.#isOver = true;
        this.#control.remove();
      });
  }

  answer(number: number, dir: string): void {
    this.#answers = this.#answers.then(async () => {
      if (dir) await ensureFolder(dir);
      if (!this.#isOver) this.#control.answer(number, dir);
    });
  }

  async filesIn(dir: string): Promise<Files> {
    await this.#child?.share(dir);
    return (await visibleFiles(dir)).slice(0, MAX_FILES);
  }

  kill(signal: KillSignal): void {
    if (this.#child) this.#child.kill(signal);
    else this.#killed.resolve({ signal });
  }

  throttle(paused: boolean): void {
    this.#child?.throttle(paused);
  }

  /** Resolves with why the command cannot start. A script that misses its shard might start from scratch in silence. */
  async #prepare({ surroundings: { folders, checkpoint } }: Start): Promise<Exit | undefined> {
    const { group, remoteVolume } = this.#config;
    for (const dir of folders) await ensureFolder(dir);
    const deadline = performance.now() + LAG_MILLISECONDS[remoteVolume ? 'network' : 'local'];
    while (checkpoint && !this.#isOver) {
      const unseen = firstUnseen(checkpoint.files, await visibleFiles(checkpoint.dir));
      if (unseen === undefined) break;
      if (performance.now() > deadline) return { unseen: describeUnseen(group?.rank ?? 0, 0, checkpoint.dir, unseen) };
      await delay(POLL_MS);
    }
    return undefined;
  }
}
