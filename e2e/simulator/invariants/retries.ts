import { hasOverallLimit } from '../../../operator/api/spec.ts';
import type { Trial } from '../../../operator/api/trial.ts';
import { hasClass } from '../../../reasons/table.ts';
import { invariant, type World } from '../world.ts';
import type { Finished } from './results.ts';

// A trial fails only when it should, and runs again exactly when it should.

/** Each request, and each edit of the template, runs a failed trial again at most once. */
export function checkRetry({ history }: World, before: Trial, { spec: { number, attempt } }: Trial): void {
  if (attempt === before.spec.attempt || before.status?.attempt !== before.spec.attempt) return;
  history.retried.push(number);
  const times = history.retried.filter((trial) => trial === number).length;
  const causes = history.templateEdits + history.requests.filter(({ only = number }) => only === number).length;
  invariant(times <= causes, () => `trial ${number} was run again ${times} times, for ${causes} requests and edits`);
}

function checkCrashes({ history, experiment, checkpoints: onVolume }: World, { spec, status }: Finished): void {
  const { retries } = experiment.spec.budget;
  const { failures = 0, phase, reason, checkpoints = [] } = status;
  const inARow = status.crashes?.inARow ?? 0;
  const crashes = history.crashes.filter((trial) => trial === 'any' || trial === spec.number).length;
  invariant(failures <= crashes, () => `trial ${spec.number} used ${failures} retries for ${crashes} crashes`);
  const ranOut = phase === 'Failed' && hasClass(reason, 'crash');
  invariant(
    inARow <= failures && (ranOut ? inARow === retries + 1 : inARow <= retries),
    () => `trial ${spec.number} is ${phase} (${reason}) after ${inARow} crashes in a row, with ${retries} retries`,
  );
  const last = history.attempts.find(({ trial, attempt }) => trial === spec.number && attempt === spec.attempt);
  const saved = checkpoints.findLast(({ attempt }) => attempt === spec.attempt)?.iteration ?? 0;
  const repeats = onVolume
    .values()
    .some(({ trial, isDamaged, progress }) => trial === spec.number && isDamaged && progress.iteration >= saved);
  invariant(
    !ranOut || retries === 0 || repeats || saved <= (last?.resumedAt ?? Infinity),
    () => `trial ${spec.number} failed at its first crash after a new checkpoint`,
  );
}

/** Only where the experiment could have run it: it had time left, and no goal to end it. */
function checkNotForgotten({ history, experiment }: World, { spec, status }: Finished): void {
  const { budget, objectives } = experiment.spec;
  if (hasOverallLimit(budget) || objectives[0]?.goal !== undefined || status.phase !== 'Failed') return;
  invariant(
    !history.requests.some(({ failedAttempts }) => failedAttempts.get(spec.number) === spec.attempt),
    () => `trial ${spec.number} was not run again on request`,
  );
  // While an experiment is failing for another cause, a trial may still fail in a pod of the wrong template.
  invariant(
    experiment.status?.reason !== 'TrialsFinished' || !['OutOfMemory', 'LoadError'].includes(status.reason ?? ''),
    () => `trial ${spec.number} stays failed (${status.reason}), although the template was fixed`,
  );
}

export function checkFailures(world: World): void {
  for (const trial of world.trials.values() as Iterable<Finished>) {
    checkCrashes(world, trial);
    checkNotForgotten(world, trial);
  }
}
