import { constants } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { domainText } from '../analysis/text.ts';
import { fromFile } from '../operator/api/added-trials.ts';
import type { Experiment } from '../operator/api/experiment.ts';
import { fingerprint } from '../operator/api/rules/change.ts';
import { isMap } from '../operator/api/rules/findings.ts';
import { editRun } from '../operator/local/edit-run.ts';
import { type RunView, readExperiment } from '../operator/local/folder.ts';
import { lockHolder } from '../operator/local/lock.ts';
import { nextSpec } from '../operator/local/open-run.ts';
import { runExperiment } from '../operator/local/run.ts';
import type { Reason } from '../reasons/table.ts';
import { checkExperiment, readExperimentManifest } from './files/experiment-file.ts';
import { printWarnings } from './files/output.ts';
import { RUNS_FOLDER } from './readers/catalog.ts';
import { clip, printable } from './view/cells.ts';
import { findingsText } from './view/findings.ts';
import { bestText } from './view/leaderboard.ts';
import { type ListFormat, listOption, printList } from './view/list.ts';
import { boardText, type Progress, progressOn } from './view/progress.ts';
import { Standings } from './view/standings.ts';
import { watch } from './watch.ts';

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

/** A damaged folder is refused later, with its cause. */
function storedIn(dir: string): Experiment | undefined {
  try {
    return readExperiment(dir)?.experiment;
  } catch {
    return undefined;
  }
}

async function run(file: string, flags: Flags): Promise<void> {
  const { manifest, warnings: readWarnings } = readExperimentManifest(file);
  const name = isMap(manifest.metadata) ? manifest.metadata.name : undefined;
  const dir = resolve(flags.dir ?? join(RUNS_FOLDER, typeof name === 'string' ? name : ''));
  const stored = storedIn(dir);
  const accepted = stored && fromFile(stored);
  const { experiment, warnings } = checkExperiment(manifest, 'local', file, readWarnings, { accepted });
  printWarnings(warnings);
  if (stored) printSpaceChanges(stored, experiment);
  if (stored && (await editRunning(dir, stored, experiment))) await watch(dir, flags);
  else await runAndShow(experiment, { ...flags, dir, cwd: dirname(resolve(file)) }, warnings);
}

/** The stored space may be one that was set on the live page, which the file then takes back. */
function printSpaceChanges({ spec: before }: Experiment, { spec: after }: Experiment): void {
  for (const parameter of after.parameters) {
    const [old, next] = [
      domainText(before.parameters.find(({ name }) => name === parameter.name)),
      domainText(parameter),
    ];
    if (old && next && old !== next)
      console.error(clip(`The file changes ${parameter.name}: it was ${old}, and is now ${next}`, 300));
  }
}

/** Hands a changed file to the process that is running in the folder. False if there is none, or no change. */
async function editRunning(dir: string, stored: Experiment, wanted: Experiment): Promise<boolean> {
  const pid = await lockHolder(dir);
  if (pid === undefined || fingerprint(nextSpec(dir, stored, wanted)) === fingerprint(stored.spec)) return false;
  const isRunning = await editRun(dir, (now) => ({
    spec: nextSpec(dir, now, wanted),
    annotations: now.metadata.annotations,
  }));
  if (isRunning)
    console.error(`Process ${pid} is running in ${dir}, and has taken the changes. Ctrl-C ends only this view.`);
  return isRunning;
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
  const findings = findingsText(run);
  if (findings) process.stderr.write(`${findings}\n\n`);
  const best = bestText(experiment);
  // These may have scrolled away hours ago, and they say how far the best value can be trusted.
  if (best) printWarnings(warnings.map((warning) => printable(`${warning.reason}: ${warning.message}`)));
  if (best) (flags.output ? process.stderr : process.stdout).write(`${best}\n`);
  if (flags.output) await printList(run, flags.output);
}
