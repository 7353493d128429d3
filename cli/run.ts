import { constants } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { type Command, Option } from 'commander';
import type { Experiment } from '../operator/api/experiment.ts';
import type { RunView } from '../operator/local/folder.ts';
import { runExperiment } from '../operator/local/run.ts';
import type { Reason } from '../reasons/table.ts';
import { readExperimentFile } from './files/experiment-file.ts';
import { printWarnings } from './files/output.ts';
import { printable } from './view/cells.ts';
import { bestText } from './view/leaderboard.ts';
import { type ListFormat, listOption, printList } from './view/list.ts';
import { boardText, type Progress, progressOn } from './view/progress.ts';
import { Standings } from './view/standings.ts';

export const RUNS_FOLDER = 'tunelet-runs';

/** The summary already says why the experiment finished, so these events are not printed. */
export const SHOWN_IN_SUMMARY = new Set<string>([
  'TrialsFinished',
  'TooManyFailures',
  'NoResult',
  'PrepareFailed',
] satisfies Reason[]);

interface Flags {
  dir?: string;
  output?: ListFormat;
  prometheusUrl?: string;
}

export function register(program: Command): void {
  program
    .command('run')
    .description('run an experiment on this machine; running again with the same folder resumes')
    .argument('<file>', 'a file with one Experiment')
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
  await runAndShow(experiment, { ...flags, dir, cwd: dirname(resolve(file)) }, warnings);
}

/** `printed` has the warnings that are on the terminal already. */
export async function runAndShow(
  experiment: Experiment,
  flags: Flags & { dir: string; cwd: string },
  printed: string[] = [],
): Promise<void> {
  const { dir, cwd } = flags;
  const progress = await progressOn(process.stderr);
  const interrupt = onInterrupt(progress);
  const standings = new Standings(experiment);
  const folder = await runExperiment(experiment, {
    dir,
    cwd,
    signal: interrupt,
    prometheusUrl: flags.prometheusUrl,
    onTrialLoaded: (trial) => standings.update(trial),
    onOpened(run, loadedTrials) {
      progress.print(`${loadedTrials > 0 ? 'Resuming' : 'Running'} ${experiment.metadata.name} in ${dir}`);
      progress.follow(run, standings);
    },
    onTrialSaved(trial) {
      standings.update(trial);
      progress.onTrial(trial);
    },
    onEvent(level, { reason, message }) {
      if (SHOWN_IN_SUMMARY.has(reason) || printed.some((warning) => warning.startsWith(message))) return;
      progress.print(level === 'Warning' ? `warning: ${message}` : message);
    },
  }).finally(() => progress.stop());
  try {
    const { phase } = folder.experiment.status ?? {};
    process.exitCode = phase === 'Succeeded' ? 0 : phase === 'Suspended' ? (interrupt.reason as number) : 1;
    await printSummary(folder, standings, flags);
  } finally {
    folder.close();
  }
}

/** The first signal saves and stops. A second one exits at once, which loses only the steps since the last checkpoint. */
function onInterrupt(progress: Progress): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    const code = 128 + constants.signals[name];
    let firstAt = 0;
    process.on(name, () => {
      // npm forwards a Ctrl-C that the terminal has already sent to the whole process group.
      if (firstAt > 0 && Date.now() - firstAt > 500) process.exit(code);
      if (firstAt > 0) return;
      firstAt = Date.now();
      progress.print('Saving each trial at the end of its step. Press Ctrl-C again to stop at once.');
      controller.abort(code);
    });
  }
  return controller.signal;
}

async function printSummary(run: RunView, standings: Standings, flags: Flags): Promise<void> {
  const { experiment } = run;
  const { phase, message, warnings = [] } = experiment.status ?? {};
  const last =
    phase === 'Suspended' ? 'Run the same command again to resume.' : phase === 'Failed' ? message : undefined;
  process.stderr.write(`\n${boardText(run, standings, process.stderr)}\n\n${last ? `${printable(last)}\n` : ''}`);
  const best = bestText(experiment);
  // These may have scrolled away hours ago, and they say how far the best value can be trusted.
  if (best) printWarnings(warnings.map((warning) => printable(`${warning.reason}: ${warning.message}`)));
  if (best) (flags.output ? process.stderr : process.stdout).write(`${best}\n`);
  if (flags.output) await printList(run, flags.output);
}
