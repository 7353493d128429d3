import { mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { logDir, modelDir, PREPARE_OUTPUT_FILE, sharedDir } from '../protocol/layout.ts';
import type { Schedule } from '../protocol/notices.ts';
import type { Assignment, Task } from '../protocol/orders.ts';
import { processEnvironment } from './environment.ts';
import { configText, expandCommand } from './hosts/index.ts';
import { requireCheckpoint } from './origin.ts';
import { Ending, endingOfExit } from './outcomes.ts';
import { OutputLog } from './output-log.ts';
import { prune, purge, requireOwnFolder } from './retention.ts';
import { configOf, Session, startRequest } from './session.ts';
import { makeFolders } from './volume.ts';
import type { Worker } from './worker.ts';

const TAIL_BYTES = 3000;

function manifestAt({ settings, options }: Worker, dir: string, signal: AbortSignal) {
  const pause = (milliseconds: number): Promise<void> => sleep(milliseconds, undefined, { signal });
  return requireCheckpoint({ settings, volume: options.volume, pause }, dir);
}

async function prepare(worker: Worker, command: string[], signal: AbortSignal): Promise<void> {
  const { settings, options } = worker;
  worker.openVolume();
  const argv = expandCommand(command, { sharedDir: sharedDir(settings.root), config: configText(settings, {}) });
  const log = new OutputLog(join(settings.root, PREPARE_OUTPUT_FILE));
  let tail = Buffer.alloc(0);
  const child = options.spawn({
    argv,
    env: processEnvironment(settings, 1).env,
    onOutput(chunk) {
      log.write(chunk);
      tail = Buffer.concat([tail, chunk]).subarray(-TAIL_BYTES);
    },
  });
  signal.addEventListener('abort', () => child.kill('SIGKILL'));
  const exit = await child.exited;
  log.close();
  if (exit.code === 0) return;
  throw endingOfExit(exit, tail.toString(), {
    root: settings.root,
    program: argv[0] ?? '',
    memoryLimit: options.memoryLimit,
  });
}

async function exportModel(worker: Worker, assignment: Assignment, signal: AbortSignal): Promise<void> {
  const { settings } = worker;
  const dir = assignment.restore?.checkpoint;
  if (dir === undefined) throw new Ending('Broken', 'CheckpointMissing', 'There is no checkpoint to export from.');
  const { config, progress } = await manifestAt(worker, dir, signal);
  worker.openVolume();
  makeFolders(logDir(settings.root, assignment.trial));
  const source = { dir, config, iteration: progress.iteration, totalSeconds: progress.totalSeconds };
  const start = startRequest(settings, assignment, configOf(settings, assignment), source);
  const session = new Session(worker.pool, { ...settings, reuse: 'Never' }, worker.options);
  signal.addEventListener('abort', () => session.kill());
  try {
    const { canExport } = await session.open(undefined, () => start);
    if (!canExport) throw new Ending('Broken', 'CannotExport', 'The trainable has no method that exports a model.');
    // A raised budget may have found a better model, and no file of the former one may stay.
    const target = modelDir(settings.root);
    await rm(target, { recursive: true, force: true });
    mkdirSync(target);
    await session.call({ type: 'export', dir: target }, 'ok');
  } finally {
    await session.close();
  }
}

export async function runTask(worker: Worker, task: Task, signal: AbortSignal): Promise<Schedule | undefined> {
  const { root } = worker.settings;
  if (task.kind === 'schedule') return (await manifestAt(worker, task.checkpoint, signal)).schedule;
  if (task.kind !== 'prepare') requireOwnFolder(root, worker.options.volume);
  if (task.kind === 'prepare') await prepare(worker, task.command, signal);
  else if (task.kind === 'export') await exportModel(worker, task.assignment, signal);
  else if (task.kind === 'purge') await purge(root);
  else for (const retention of task.retentions) await prune(root, retention, (dir) => worker.uses(dir));
  return undefined;
}
