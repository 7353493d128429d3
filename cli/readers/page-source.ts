import { createReadStream, statSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import type { Trial } from '../../operator/api/trial.ts';
import { lockHolder } from '../../operator/local/lock.ts';
import { OUTPUT_FILE, RESULTS_FILE, trialDir } from '../../trial-runner/protocol/layout.ts';
import type { Action, Source } from '../../ui/server/contract.ts';
import { connect, type KubeOptions } from '../kube-options.ts';
import { addTrial } from '../steering/add.ts';
import type { Done } from '../steering/edit.ts';
import { setRange } from '../steering/range.ts';
import { retryTrials } from '../steering/retry.ts';
import { resumeInBackground, setSuspend, stopRun } from '../steering/suspension.ts';
import { printable } from '../view/cells.ts';
import { attemptsWith, stepsIn } from './attempts.ts';
import { ClusterReader } from './cluster.ts';
import { FolderReader } from './folder.ts';
import { type AnyReader, rootOf } from './open.ts';

/** The page shows the end of a log. `tunelet logs` has all of it. */
const LOG_BYTES = 64 * 1024;

async function act(reader: AnyReader, action: Action): Promise<Done> {
  if (action.type === 'retry') return retryTrials(reader, action.trial?.toString());
  if (action.type === 'add') return addTrial(reader, action.values);
  if (action.type === 'range') return setRange(reader, action, action.moreTrials);
  const suspends = action.type === 'suspend';
  if (reader instanceof ClusterReader) await setSuspend(reader, suspends);
  else await (suspends ? stopRun(reader.dir) : resumeInBackground(reader.dir));
  return { text: suspends ? 'Each trial saves at the end of its step.' : 'It is resumed.', warnings: [] };
}

async function endOfLog(folder: string): Promise<string> {
  const parts: string[] = [];
  let room = LOG_BYTES;
  for (const { attempt, path } of attemptsWith(folder, OUTPUT_FILE).reverse()) {
    const { size } = statSync(path);
    if (room <= 0 || size === 0) continue;
    const end = await text(createReadStream(path, { start: Math.max(0, size - room), end: size - 1 }));
    parts.unshift(`${attempt > 0 ? `--- attempt ${attempt} ---\n` : ''}${size > room ? '…' : ''}${end}`);
    room -= size;
  }
  return parts.join('');
}

/** A progress bar rewrites its line after each carriage return. */
const asShown = (log: string): string =>
  printable(
    log
      .split(/\r*\n/)
      .map((line) => line.split('\r').findLast(Boolean) ?? '')
      .join('\n'),
  );

/** What the live page reads of one experiment, and does to it. */
export async function openSource(id: string, options: KubeOptions): Promise<Source> {
  const reader = id.includes('/') ? new FolderReader(id) : new ClusterReader(await connect(options), id);
  const run = await reader.follow().catch(async (error) => {
    await reader.close();
    throw error;
  });
  let last: Promise<unknown> = Promise.resolve();
  /** A reader has the files of only one request at a time. */
  function withFiles<T>({ spec }: Trial, name: string, use: (folder: string) => Promise<T>): Promise<T> {
    const read = async (): Promise<T> =>
      use(await reader.attemptFiles(trialDir(rootOf({ experiment: run.experiment, trials: [] }), spec.number), name));
    const result = last.then(read, read);
    last = result;
    return result;
  }
  return {
    run,
    local: async () =>
      reader instanceof FolderReader ? { isRunning: (await lockHolder(id)) !== undefined } : undefined,
    forEachStep: (trial, use) =>
      withFiles(trial, RESULTS_FILE, async (folder) => {
        for (const { path } of attemptsWith(folder, RESULTS_FILE)) for await (const step of stepsIn(path)) use(step);
      }),
    async log(trial) {
      // Without a volume, only the pod's own log exists.
      const pod = run.experiment.status?.directory ? undefined : trial.status?.worker;
      const live = pod && reader instanceof ClusterReader && (await reader.podLog(pod, false, 1000));
      return asShown(live ? (await text(live)).slice(-LOG_BYTES) : await withFiles(trial, OUTPUT_FILE, endOfLog));
    },
    act: (action) => act(reader, action),
    close: () => reader.close(),
  };
}
