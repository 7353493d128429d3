import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Trial } from '../../operator/api/trial.ts';
import { pathOf } from '../../operator/cluster/kube/paths.ts';
import { RESULTS_FILE } from '../../trial-runner/protocol/layout.ts';
import type { ClusterReader } from '../readers/cluster.ts';
import type { FollowedRun } from '../readers/contract.ts';
import type { Progress } from '../view/progress.ts';
import { Standings } from '../view/standings.ts';
import { isFinished, statusPrinter } from '../watch.ts';
import { Feed } from './feed.ts';
import { sayEnded } from './messages.ts';
import type { RunRequest, Signals } from './protocol.ts';

const POLL_MS = 250;
/** Every read of the volume brings all results so far, so the pause after it grows with it. */
const READ_PAUSE = { leastMs: 2000, factor: 5 };

function isSuspended({ experiment: { metadata, spec, status } }: FollowedRun, trials: Iterable<Trial>): boolean {
  if (!spec.suspend || status?.phase !== 'Suspended' || status.observedGeneration !== metadata.generation) return false;
  return Iterator.from(trials).every((trial) => trial.status?.phase !== 'Running');
}

/** Tells the program of a cluster's experiment until it ends. False when the program was interrupted before that. */
export async function followToEnd(
  reader: ClusterReader,
  { steps, mode }: RunRequest,
  { stopped, interrupted }: Signals,
  progress: Progress,
): Promise<boolean> {
  const run = await reader.follow();
  const { metadata, status } = run.experiment;
  const root = status?.directory ?? '';
  const feed = new Feed(root);
  const standings = new Standings(run.experiment);
  const printStatusChanges = statusPrinter(progress, standings);
  const unsent = new Set<number>();
  let readAt = 0;
  let isStopping = false;

  async function send(trials: Trial[], withSteps: boolean): Promise<void> {
    const began = Date.now();
    const results = withSteps ? await reader.attemptFiles(join(root, 'trials'), RESULTS_FILE) : undefined;
    for (const trial of trials) feed.send(trial, results);
    if (withSteps) readAt = Date.now() + Math.max(READ_PAUSE.leastMs, READ_PAUSE.factor * (Date.now() - began));
    unsent.clear();
  }

  for (; ; await sleep(POLL_MS)) {
    if (interrupted.aborted) return false;
    for (const number of run.refresh()) {
      const trial = run.trial(number);
      if (!trial) standings.remove(number);
      else {
        standings.update(trial);
        progress.onTrial(trial);
        unsent.add(number);
      }
    }
    printStatusChanges(run);
    if (mode === 'read' || isFinished(run.experiment, standings) || (isStopping && isSuspended(run, run.trials())))
      break;
    if (stopped.aborted && !isStopping) {
      const { client, namespace } = reader.cluster;
      await client.patch(pathOf('experiments', namespace, metadata.name), { spec: { suspend: true } });
      isStopping = true;
    }
    if (unsent.size === 0 || Date.now() < readAt) continue;
    const changed = [...unsent].flatMap((number) => run.trial(number) ?? []);
    // The experiment does not depend on this read, and the next one brings the same results.
    await send(changed, steps === 'live').catch((error: Error) => {
      progress.print(`warning: the results could not be read, and will be read later: ${error.message}`);
      readAt = Date.now() + READ_PAUSE.factor * READ_PAUSE.leastMs;
    });
  }
  // The watch of the trials may be behind that of the experiment.
  const { trials } = await reader.read();
  for (const trial of trials) standings.update(trial);
  await send(trials, steps !== 'none');
  sayEnded(run, standings, progress);
  return true;
}
