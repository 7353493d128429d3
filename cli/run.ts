import { constants } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { type Command, Option } from 'commander';
import type { Experiment } from '../operator/api/experiment.ts';
import type { Run } from '../operator/local/folder.ts';
import { runExperiment } from '../operator/local/run.ts';
import { readExperimentFile } from './files/experiment-file.ts';
import { printWarnings } from './files/output.ts';
import { printable } from './view/cells.ts';
import { bestText } from './view/leaderboard.ts';
import { type ListFormat, listOption, listText } from './view/list.ts';
import { boardText, type Progress, progressOn } from './view/progress.ts';

export const RUNS_FOLDER = 'tunelet-runs';

interface Flags {
  dir?: string;
  output?: ListFormat;
  prometheusUrl?: string;
}

export function register(program: Command): void {
  program
    .command('run')
    .description('run an experiment on this machine; running again with the same folder resumes')
    .argument('<file>', 'a file that holds one Experiment')
    .option('--dir <dir>', `the run's folder (default: ${RUNS_FOLDER}/NAME)`)
    .addOption(listOption())
    .addOption(
      new Option('--prometheus-url <url>', 'where metrics.prometheus is queried').env('TUNELET_PROMETHEUS_URL'),
    )
    .action(run);
}

async function run(file: string, flags: Flags): Promise<void> {
  const { experiment, warnings } = readExperimentFile(file, 'local');
  printWarnings(warnings);
  const dir = resolve(flags.dir ?? join(RUNS_FOLDER, experiment.metadata.name));
  await runAndShow(experiment, { ...flags, dir, cwd: dirname(resolve(file)) });
}

export async function runAndShow(experiment: Experiment, flags: Flags & { dir: string; cwd: string }): Promise<void> {
  const { dir, cwd } = flags;
  const progress = progressOn(process.stderr);
  const interrupt = onInterrupt(progress);
  const result = await runExperiment(experiment, {
    dir,
    cwd,
    signal: interrupt,
    prometheusUrl: flags.prometheusUrl,
    opened(current) {
      const { trials } = current();
      progress.say(`${trials.length > 0 ? 'Resuming' : 'Running'} ${experiment.metadata.name} in ${dir}`);
      progress.follow(current);
    },
    trial: (trial) => progress.trial(trial),
    announce(level, { reason, message }) {
      // The summary repeats why the experiment ended.
      if (!FINAL_REASONS.has(reason)) progress.say(level === 'Warning' ? `warning: ${message}` : message);
    },
  }).finally(() => progress.stop());
  conclude(result, flags);
  const { phase } = result.experiment.status ?? {};
  process.exitCode = phase === 'Succeeded' ? 0 : phase === 'Suspended' ? (interrupt.reason as number) : 1;
}

const FINAL_REASONS = new Set(['TrialsFinished', 'TooManyFailures', 'NoResult', 'PrepareFailed']);

/** The first signal saves and stops. A second one ends at once, which loses only the steps since the last checkpoint. */
function onInterrupt(progress: Progress): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    const code = 128 + constants.signals[name];
    let first = 0;
    process.on(name, () => {
      // npm passes on a Ctrl-C that the terminal has already sent to the whole process group.
      if (first > 0 && Date.now() - first > 500) process.exit(code);
      if (first > 0) return;
      first = Date.now();
      progress.say('Saving each trial at the end of its step. Press Ctrl-C again to stop at once.');
      controller.abort(code);
    });
  }
  return controller.signal;
}

function conclude(run: Run, flags: Flags): void {
  const { experiment } = run;
  const { phase, message } = experiment.status ?? {};
  const last =
    phase === 'Suspended' ? 'Run the same command again to go on.' : phase === 'Failed' ? message : undefined;
  process.stderr.write(`\n${boardText(run, process.stderr)}\n\n${last ? `${printable(last)}\n` : ''}`);
  const best = bestText(experiment);
  if (best) (flags.output ? process.stderr : process.stdout).write(`${best}\n`);
  if (flags.output) process.stdout.write(listText(run, flags.output));
}
