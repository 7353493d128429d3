import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { because } from '../../reasons/table.ts';
import { logDir, modelDir, PREPARE_OUTPUT_FILE, sharedDir } from '../protocol/layout.ts';
import type { Schedule } from '../protocol/notices.ts';
import type { Assignment, Task } from '../protocol/orders.ts';
import { requireCheckpoint } from './checkpoint-lookup.ts';
import type { RunnerContext } from './context.ts';
import { experimentVariables } from './environment.ts';
import { configOf, HostLease, startRequest } from './host-lease.ts';
import { configText, expandCommand, Output, PYTHON_STACK_DEFAULTS } from './hosts/index.ts';
import { OutcomeError, outcomeOf, outcomeOfExit } from './outcomes.ts';
import { OutputLog } from './output-log.ts';
import { resultCount } from './progress.ts';
import { prune, removeTree, requireOwnFolder } from './retention.ts';
import { SilenceTimer } from './silence.ts';
import type { TaskWatch } from './task-watch.ts';
import { makeFolders } from './volume.ts';

const NO_EXPORT = 'The trainable has no method that exports a model.';

function manifestAt({ settings, options }: RunnerContext, dir: string, signal: AbortSignal) {
  const sleep = (milliseconds: number): Promise<void> => delay(milliseconds, undefined, { signal });
  return requireCheckpoint({ settings, volume: options.volume, sleep }, dir);
}

async function prepare(runner: RunnerContext, command: string[], signal: AbortSignal, watch: TaskWatch): Promise<void> {
  const { settings, options } = runner;
  runner.openVolume();
  const values = { sharedDir: sharedDir(settings.root), experimentName: settings.experiment.name };
  const argv = expandCommand(command, { ...values, config: configText(settings, {}) });
  const log = new OutputLog(join(settings.root, PREPARE_OUTPUT_FILE));
  const output = new Output();
  output.pipe((chunk) => log.write(chunk));
  const silence = new SilenceTimer();
  const child = options.spawn({
    argv,
    env: experimentVariables(settings),
    defaults: PYTHON_STACK_DEFAULTS,
    onOutput(chunk) {
      output.write(chunk);
      silence.onOutput();
    },
  });
  signal.addEventListener('abort', () => child.kill('SIGKILL'));
  let hang: Promise<string> | undefined;
  watch.follow({ silence, abort: (why) => (hang ??= output.abort(child).then((where) => `${why}\n${where}`)) });
  const exit = await silence.during('prepare', child.exited);
  log.close();
  if (hang) throw new OutcomeError(outcomeOf('TimedOut', await hang));
  if (exit.code === 0) return;
  const facts = { root: settings.root, program: argv[0] ?? '', memoryLimit: options.memoryLimit };
  throw new OutcomeError(outcomeOfExit(exit, output.tail, facts));
}

async function exportModel(
  runner: RunnerContext,
  assignment: Assignment,
  signal: AbortSignal,
  watch: TaskWatch,
): Promise<void> {
  const { settings } = runner;
  const dir = assignment.restore?.checkpoint;
  if (dir === undefined)
    throw new OutcomeError(outcomeOf('CheckpointMissing', 'There is no checkpoint to export from.'));
  const { config, progress } = await manifestAt(runner, dir, signal);
  runner.openVolume();
  makeFolders(logDir(settings.root, assignment.trial));
  const checkpoint = { dir, config, iteration: resultCount(progress), totalSeconds: progress.totalSeconds };
  const start = startRequest(settings, assignment, configOf(settings, assignment), checkpoint);
  const lease = new HostLease(runner.pool, { ...settings, reuse: 'Never' }, runner.options);
  signal.addEventListener('abort', () => lease.kill());
  watch.follow(lease);
  try {
    const { canExport } = await lease.open(undefined, () => start);
    if (!canExport) throw new OutcomeError({ kind: 'Broken', ...because('CannotExport', NO_EXPORT) });
    // A raised budget may have found a better model, so the previous model's files must go.
    const target = modelDir(settings.root);
    await removeTree(target);
    mkdirSync(target);
    await lease.call({ type: 'export', dir: target }, 'ok');
  } finally {
    await lease.close();
  }
}

export async function runTask(
  runner: RunnerContext,
  task: Task,
  signal: AbortSignal,
  watch: TaskWatch,
): Promise<Schedule | undefined> {
  const { root } = runner.settings;
  if (task.kind === 'schedule') return (await manifestAt(runner, task.checkpoint, signal)).schedule;
  if (task.kind !== 'prepare') requireOwnFolder(root, runner.options.volume);
  if (task.kind === 'prepare') await prepare(runner, task.command, signal, watch);
  else if (task.kind === 'export') await exportModel(runner, task.assignment, signal, watch);
  else if (task.kind === 'purge') await removeTree(root);
  else for (const retention of task.retentions) await prune(root, retention, (dir) => runner.uses(dir));
  return undefined;
}
