import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { hasEnded, type Trial } from '../operator/api/trial.ts';
import type { Run } from '../operator/local/folder.ts';
import { lockHolder } from '../operator/local/lock.ts';
import type { KubeOptions } from './kube-options.ts';
import { FolderSource } from './source/folder.ts';
import { experimentCommand, withSource } from './source/open.ts';
import { bestText, headline } from './view/leaderboard.ts';
import { type ListFormat, listOption, listText } from './view/list.ts';
import { boardText, type Progress, progressOn } from './view/progress.ts';

const POLL_MS = 250;
const HEADLINE_MS = 30_000;

export function register(program: Command): void {
  experimentCommand(program, 'watch', 'show a live leaderboard until the experiment ends')
    .addOption(listOption())
    .action(watch);
}

/** The trials come through a watch of their own, which may be a moment behind. */
function isOver({ experiment: { metadata, status }, trials }: Run): boolean {
  if (!status || status.observedGeneration !== metadata.generation) return false;
  const ended = status.phase === 'Succeeded' || status.phase === 'Failed';
  return ended && trials.every((trial) => hasEnded(trial.status?.phase ?? 'Pending'));
}

function watch(target: string, options: KubeOptions & { output?: ListFormat }): Promise<void> {
  return withSource(target, options, async (source) => {
    const current = await source.follow();
    const screen = options.output ? process.stderr : process.stdout;
    const progress = progressOn(screen);
    const isAbandoned = async (): Promise<boolean> => source instanceof FolderSource && !(await lockHolder(source.dir));
    const narrate = narrator(progress);
    try {
      let run = current();
      progress.follow(() => run);
      for (; !isOver(run) && !(await isAbandoned()); run = current()) {
        narrate(run);
        await sleep(POLL_MS);
      }
    } finally {
      progress.stop();
    }
    const run = current();
    const { status } = run.experiment;
    const last = isOver(run) ? status?.phase === 'Failed' && status.message : 'Nothing is running in this folder.';
    progress.say([boardText(run, screen), last, bestText(run.experiment)].filter(Boolean).join('\n\n'));
    if (options.output) process.stdout.write(listText(run, options.output));
    process.exitCode = isOver(run) && status?.phase === 'Succeeded' ? 0 : 1;
  });
}

/** Says what has changed since it was last called. */
function narrator(progress: Progress): (run: Run) => void {
  const seen = new WeakSet<Trial>();
  const said = new Set<string>();
  let stall: string | undefined;
  let headlineAt = 0;
  return (run) => {
    const { status } = run.experiment;
    for (const trial of run.trials.filter((candidate) => !seen.has(candidate))) {
      seen.add(trial);
      progress.trial(trial);
    }
    for (const { message } of status?.warnings?.filter((warning) => !said.has(warning.message)) ?? []) {
      said.add(message);
      progress.say(`warning: ${message}`);
    }
    const stalled = status?.conditions.find((condition) => condition.type === 'Stalled' && condition.status === 'True');
    if (stalled && stalled.message !== stall) progress.say(`Stalled (${stalled.reason}): ${stalled.message}`);
    stall = stalled?.message;
    if (progress.live || Date.now() - headlineAt < HEADLINE_MS) return;
    headlineAt = Date.now();
    progress.say(headline(run, headlineAt));
  };
}
