import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { findingsOf } from '../analysis/findings/findings.ts';
import type { Experiment } from '../operator/api/experiment.ts';
import { lockHolder } from '../operator/local/lock.ts';
import type { KubeOptions } from './kube-options.ts';
import type { FollowedRun } from './readers/contract.ts';
import { FolderReader } from './readers/folder.ts';
import { experimentCommand, withReader } from './readers/open.ts';
import { findingsText } from './view/findings.ts';
import { bestText, headline } from './view/leaderboard.ts';
import { type ListFormat, listOption, printList } from './view/list.ts';
import { boardText, type Progress, progressOn } from './view/progress.ts';
import { Standings } from './view/standings.ts';

const POLL_MS = 250;
const HEADLINE_MS = 30_000;
const FINDINGS_MS = 10_000;

export function register(program: Command): void {
  experimentCommand(program, 'watch', 'show a live leaderboard until the experiment finishes')
    .addOption(listOption())
    .action(watch);
}

/** The trials come through a watch of their own, which may be a moment behind. */
export function isFinished({ metadata, status }: Experiment, standings: Standings): boolean {
  if (!status || status.observedGeneration !== metadata.generation) return false;
  return (status.phase === 'Succeeded' || status.phase === 'Failed') && standings.unfinished === 0;
}

export function watch(target: string, options: KubeOptions & { output?: ListFormat }): Promise<void> {
  return withReader(target, options, async (reader) => {
    const run = await reader.follow();
    const standings = new Standings(run.experiment);
    const screen = options.output ? process.stderr : process.stdout;
    const progress = await progressOn(screen);
    const printStatusChanges = statusPrinter(progress, standings);
    const printNewFindings = findingsPrinter(progress, standings);

    function refresh(): number[] {
      const changed = run.refresh();
      for (const number of changed) {
        const trial = run.trial(number);
        if (trial) standings.update(trial);
        else standings.remove(number);
      }
      return changed;
    }
    const isAbandoned = async (): Promise<boolean> => reader instanceof FolderReader && !(await lockHolder(reader.dir));

    try {
      progress.follow(run, standings);
      for (let changed = refresh(); !isFinished(run.experiment, standings); changed = refresh()) {
        if (await isAbandoned()) break;
        for (const number of changed) {
          const trial = run.trial(number);
          if (trial) progress.onTrial(trial);
        }
        printStatusChanges(run);
        printNewFindings(run);
        await sleep(POLL_MS);
      }
    } finally {
      progress.stop();
    }
    refresh();
    const { status } = run.experiment;
    const finished = isFinished(run.experiment, standings);
    const last = finished ? status?.phase === 'Failed' && status.message : 'Nothing is running in this folder.';
    const warnings = status?.warnings?.map(({ reason, message }) => `warning: ${reason}: ${message}`).join('\n');
    const parts = [boardText(run, standings, screen), last, findingsText(run), warnings, bestText(run.experiment)];
    progress.print(parts.filter(Boolean).join('\n\n'));
    process.exitCode = finished && status?.phase === 'Succeeded' ? 0 : 1;
    if (options.output) await printList(run, options.output);
  });
}

/** Each is printed once. They read every trial, so they are worked out again only when a tenth more have finished. */
function findingsPrinter(progress: Progress, standings: Standings): (run: FollowedRun) => void {
  const printed = new Set<string>();
  let last = { at: 0, finished: 0 };
  return (run) => {
    if (Date.now() - last.at < FINDINGS_MS || standings.finished <= 1.1 * last.finished) return;
    last = { at: Date.now(), finished: standings.finished };
    for (const { key, text } of findingsOf(run.experiment, run.trials())) {
      if (!printed.has(key)) progress.print(`Finding: ${text}`);
      printed.add(key);
    }
  };
}

/** Returns a function that prints restarts, new warnings and stall causes, and sometimes a headline if there is no live table. */
export function statusPrinter(progress: Progress, standings: Standings): (run: FollowedRun) => void {
  const printed = new Set<string>();
  let stallMessage: string | undefined;
  let headlineAt = 0;
  let problem: string | undefined;
  let since = '';
  return (run) => {
    for (const text of run.takeRestarts?.() ?? []) progress.print(text);
    if (run.problem !== problem) {
      if (!problem) since = new Date().toLocaleTimeString();
      progress.print(run.problem ? `warning: not updated since ${since}: ${run.problem}` : 'Updating again.');
      problem = run.problem;
    }
    if (problem) return;
    const { experiment } = run;
    const { status } = experiment;
    for (const { message } of status?.warnings?.filter((warning) => !printed.has(warning.message)) ?? []) {
      printed.add(message);
      progress.print(`warning: ${message}`);
    }
    const stalled = status?.conditions.find((condition) => condition.type === 'Stalled' && condition.status === 'True');
    if (stalled && stalled.message !== stallMessage) progress.print(`Stalled (${stalled.reason}): ${stalled.message}`);
    stallMessage = stalled?.message;
    if (progress.live || Date.now() - headlineAt < HEADLINE_MS) return;
    headlineAt = Date.now();
    progress.print(headline(experiment, standings, headlineAt));
  };
}
