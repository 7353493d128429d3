import { mkdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { because } from '../../reasons/table.ts';
import { logDir, modelDir, PREPARE_OUTPUT_FILE, sharedDir } from '../protocol/layout.ts';
import type { Schedule } from '../protocol/notices.ts';
import type { Assignment, Task } from '../protocol/orders.ts';
import { requireCheckpoint } from './checkpoint-lookup.ts';
import type { RunnerContext } from './context.ts';
import { processEnvironment } from './environment.ts';
import { configOf, HostLease, startRequest } from './host-lease.ts';
import { configText, expandCommand } from './hosts/index.ts';
import { OutcomeError, outcomeOf, outcomeOfExit } from './outcomes.ts';
import { OutputLog } from './output-log.ts';
import { prune, purge, requireOwnFolder } from './retention.ts';
import { makeFolders } from './volume.ts';

const TAIL_BYTES = 3000;
const NO_EXPORT = 'The trainable has no method that exports a model.';

function manifestAt({ settings, options }: RunnerContext, dir: string, signal: AbortSignal) {
  const sleep = (milliseconds: number): Promise<void> => delay(milliseconds, undefined, { signal });
  return requireCheckpoint({ settings, volume: options.volume, sleep }, dir);
}

async function prepare(runner: RunnerContext, command: string[], signal: AbortSignal): Promise<void> {
  const { settings, options } = runner;
  runner.openVolume();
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
  const facts = { root: settings.root, program: argv[0] ?? '', memoryLimit: options.memoryLimit };
  throw new OutcomeError(outcomeOfExit(exit, tail.toString(), facts));
}

async function exportModel(runner: RunnerContext, assignment: Assignment, signal: AbortSignal): Promise<void> {
  const { settings } = runner;
  const dir = assignment.restore?.checkpoint;
  if (dir === undefined)
    throw new OutcomeError(outcomeOf('CheckpointMissing', 'There is no checkpoint to export from.'));
  const { config, progress } = await manifestAt(runner, dir, signal);
  runner.openVolume();
  makeFolders(logDir(settings.root, assignment.trial));
  const checkpoint = { dir, config, iteration: progress.iteration, totalSeconds: progress.totalSeconds };
  const start = startRequest(settings, assignment, configOf(settings, assignment), checkpoint);
  const lease = new HostLease(runner.pool, { ...settings, reuse: 'Never' }, runner.options);
  signal.addEventListener('abort', () => lease.kill());
  try {
    const { canExport } = await lease.open(undefined, () => start);
    if (!canExport) throw new OutcomeError({ kind: 'Broken', ...because('CannotExport', NO_EXPORT) });
    // A raised budget may have found a better model, so the previous model's files must go.
    const target = modelDir(settings.root);
    await rm(target, { recursive: true, force: true });
    mkdirSync(target);
    await lease.call({ type: 'export', dir: target }, 'ok');
  } finally {
    await lease.close();
  }
}

export async function runTask(runner: RunnerContext, task: Task, signal: AbortSignal): Promise<Schedule | undefined> {
  const { root } = runner.settings;
  if (task.kind === 'schedule') return (await manifestAt(runner, task.checkpoint, signal)).schedule;
  if (task.kind !== 'prepare') requireOwnFolder(root, runner.options.volume);
  if (task.kind === 'prepare') await prepare(runner, task.command, signal);
  else if (task.kind === 'export') await exportModel(runner, task.assignment, signal);
  else if (task.kind === 'purge') await purge(root);
  else for (const retention of task.retentions) await prune(root, retention, (dir) => runner.uses(dir));
  return undefined;
}
