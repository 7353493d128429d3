import { createReadStream, statSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { LIMITS } from '../operator/api/limits.ts';
import { podsOf } from '../operator/api/spec.ts';
import { hasEnded, type Trial } from '../operator/api/trial.ts';
import { podNameOf } from '../operator/cluster/pods/membership.ts';
import type { Run } from '../operator/local/folder.ts';
import { outputFile, trialDir } from '../trial-runner/protocol/layout.ts';
import { InputError } from './files/input-error.ts';
import { printWarnings } from './files/output.ts';
import type { KubeOptions } from './kube-options.ts';
import { attemptsWith } from './readers/attempts.ts';
import { ClusterReader } from './readers/cluster.ts';
import type { FollowedRun } from './readers/contract.ts';
import { QuotaFull } from './readers/helper-pod.ts';
import { type AnyReader, experimentCommand, pickTrial, rootOf, withReader } from './readers/open.ts';
import { wholeNumberUpTo } from './whole-number.ts';

const POLL_MS = 1000;

interface Options extends KubeOptions {
  follow?: boolean;
  rank: number;
}

export function register(program: Command): void {
  experimentCommand(program, 'logs', 'print what a trial printed in all its attempts, also after its pods are gone')
    .argument('[trial]', "a trial's name or number (default: the best)")
    .option('-f, --follow', 'keep printing until the trial finishes')
    .option(
      '--rank <number>',
      'under workers.podsPerTrial: which of its pods',
      wholeNumberUpTo(LIMITS.podsPerTrial - 1),
      0,
    )
    .action(logs);
}

function logs(target: string, wanted: string | undefined, options: Options): Promise<void> {
  return withReader(target, options, async (reader) => {
    const run = await reader.read();
    const trial = pickTrial(run, wanted);
    const pods = podsOf(run.experiment.spec);
    if (options.rank >= pods) {
      const ranks =
        pods === 1 ? 'one pod, and its log has all that ran there' : `${pods} pods, of the ranks 0 to ${pods - 1}`;
      throw new InputError(`--rank ${options.rank}: a trial of ${run.experiment.metadata.name} has ${ranks}`);
    }
    // Without a volume, only the pod's own log exists.
    if (!run.experiment.status?.directory && (await fromPod(reader, trial, options))) return;
    await fromFiles(reader, run, trial, options).catch(async (error) => {
      const warning = `a quota has no room for the pod that reads the volume, so this is only the log of the trial's current pod`;
      if (!(error instanceof QuotaFull && (await fromPod(reader, trial, options, warning)))) throw error;
    });
  });
}

/** Returns false when the trial has no pod. */
async function fromPod(
  reader: AnyReader,
  { status }: Trial,
  options: Options,
  ...warnings: string[]
): Promise<boolean> {
  const pod = status?.worker && podNameOf(status.worker, options.rank);
  const live = pod && reader instanceof ClusterReader && (await reader.podLog(pod, options.follow ?? false));
  if (!live) return false;
  printWarnings(warnings);
  await pipeline(live, process.stdout, { end: false });
  return true;
}

function hasFinished(run: FollowedRun, { metadata, spec }: Trial): boolean {
  run.refresh();
  const trial = run.trial(spec.number);
  if (!trial) throw new InputError(`${metadata.name} has been deleted`);
  return hasEnded(trial.status?.phase ?? 'Pending');
}

async function fromFiles(reader: AnyReader, run: Run, trial: Trial, { follow, rank }: Options): Promise<void> {
  const path = trialDir(rootOf(run), trial.spec.number);
  const followed = follow ? await reader.follow() : undefined;
  const printed = new Map<number, number>();
  for (;;) {
    const last = !followed || hasFinished(followed, trial);
    const folder = await reader.attemptFiles(path, outputFile(rank));
    for (const { attempt, path: file } of attemptsWith(folder, outputFile(rank))) {
      const [start, size] = [printed.get(attempt) ?? 0, statSync(file).size];
      if (size <= start) continue;
      if (start === 0 && (attempt > 0 || trial.spec.attempt > 0)) console.error(`--- attempt ${attempt} ---`);
      printed.set(attempt, size);
      await pipeline(createReadStream(file, { start, end: size - 1 }), process.stdout, { end: false });
    }
    if (last) break;
    await sleep(POLL_MS);
  }
  if (printed.size === 0) console.error(`${trial.metadata.name} has printed nothing.`);
}
