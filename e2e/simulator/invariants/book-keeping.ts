import { isDeepStrictEqual } from 'node:util';
import { hasEnded, isSinceExploit, type Trial, type TrialStatus } from '../../../operator/api/trial.ts';
import { checkpointDir } from '../../../trial-runner/protocol/layout.ts';
import type { Assignment, Task } from '../../../trial-runner/protocol/orders.ts';
import { type Checkpoint, invariant, ROOT, type World } from '../world.ts';
import { checkRetry } from './retries.ts';

// Nothing is lost, counted twice or done before it is stored. All is checked against the world, never the engine's view.

/** No schedule has as many decision points, retries and faults. */
const MOST_ATTEMPTS = 500;

export function checkStart(world: World, { trial, attempt, pace }: Assignment): void {
  const { parallel, decisionPoints, givenUp } = world.history;
  const running = world.history.running - new Set(givenUp.flatMap(({ lead }) => lead.running)).size;
  decisionPoints.push({ trial, points: pace });
  invariant(running <= parallel, () => `${running} trials run at once, and parallel is ${parallel}`);
  invariant(attempt < MOST_ATTEMPTS, () => `trial ${trial} starts again for ever`);
  const stored = world.trials.get(trial)?.spec.attempt ?? -1;
  invariant(
    stored >= attempt || world.history.deleted.has(trial),
    () => `attempt ${trial}/${attempt} started before it was stored`,
  );
}

/** Whether the attempt is the one that a stored Trial waits for. An earlier one may lose its checkpoint. */
function isCurrent(world: World, { trial, attempt }: Assignment): boolean {
  const stored = world.trials.get(trial);
  return stored?.spec.attempt === attempt && !world.history.deleted.has(trial);
}

export function checkResumePoint(
  world: World,
  assignment: Assignment,
  own: Checkpoint | undefined,
  donor: Checkpoint | undefined,
): void {
  const { trial, expect, restore, parameters } = assignment;
  invariant(own || !expect, () => `trial ${trial} lost its own checkpoint ${JSON.stringify(expect)}`);
  invariant(
    // The number of a Trial that was deleted before `created` counted it may be used again.
    !own || isDeepStrictEqual(own.parameters, parameters) || world.history.deleted.has(trial),
    () => `trial ${trial} resumes from a checkpoint that was trained with other parameters`,
  );
  if (!restore || own || !isCurrent(world, assignment)) return;
  invariant(donor, () => `trial ${trial} needs the pruned checkpoint ${restore.checkpoint}`);
}

/** Whether the checkpoint is still there at the end of its load. */
export function checkLoad(world: World, assignment: Assignment, path: string): boolean {
  const exists = world.checkpoints.has(path);
  invariant(exists || !isCurrent(world, assignment), () => `${path} was pruned while it was being loaded`);
  return exists;
}

export function checkAck(world: World, { trial, attempt }: { trial: number; attempt: number }): void {
  const stored = world.trials.get(trial);
  if (!stored || world.history.deleted.has(trial)) return;
  const phase = stored.status?.phase ?? 'Pending';
  const over = stored.spec.attempt > attempt || hasEnded(phase) || phase === 'Paused';
  invariant(over, () => `attempt ${trial}/${attempt} was acknowledged before its outcome was stored`);
}

/** Whether a limit ended the trial that an edit may have lifted since. */
export function mayContinue({ experiment }: World, { reason, iteration }: TrialStatus): boolean {
  if (reason === 'IterationsReached') return iteration < (experiment.spec.budget.iterations ?? 0);
  const limits = [
    'TrialDuration',
    'DurationReached',
    'BudgetReached',
    'TooManyFailures',
    'CannotCheckpoint',
    'SearchFailed',
  ];
  return limits.includes(reason ?? '');
}

export function checkWrite(world: World, before: Trial | undefined, after: Trial): void {
  const { number, attempt, restore, parameters } = after.spec;
  if (!before) {
    invariant(number >= (world.experiment.status?.created ?? 0), () => `trial ${number} was created twice`);
    world.history.exploits.delete(number);
    world.history.createdAt.set(number, world.timeline.now);
    return;
  }
  invariant(attempt >= before.spec.attempt, () => `trial ${number} went back to attempt ${attempt}`);
  if (restore?.sinceAttempt !== before.spec.restore?.sinceAttempt) {
    world.history.exploits.set(number, (world.history.exploits.get(number) ?? 0) + 1);
  } else {
    invariant(
      JSON.stringify(parameters) === JSON.stringify(before.spec.parameters),
      () => `trial ${number} changed parameters`,
    );
  }
  const was = before.status;
  if (was?.phase === 'Failed' && attempt > was.attempt) checkRetry(world, before, after);
  else if (was && hasEnded(was.phase) && !mayContinue(world, was)) {
    invariant(
      after.status?.phase === was.phase && after.status.value === was.value,
      () => `trial ${number} ended twice`,
    );
  }
}

function needed({ spec, status }: Trial): string[] {
  const kept = status?.checkpoints ?? [];
  const source = spec.restore && !kept.some((own) => isSinceExploit(spec, own)) ? [spec.restore.checkpoint] : [];
  return [...source, ...kept.map((own) => checkpointDir(ROOT, { trial: spec.number, ...own }))];
}

export function checkTask(world: World, task: Task): void {
  const source = task.kind === 'export' && task.assignment.restore?.checkpoint;
  invariant(!source || world.checkpoints.has(source), () => `the export needs the pruned checkpoint ${source}`);
}

export function checkPrune(world: World, paths: string[]): void {
  if (paths.length === 0) return;
  const wanted = new Set([...world.trials.values()].flatMap(needed));
  for (const path of paths) invariant(!wanted.has(path), () => `${path} was pruned while a stored Trial needs it`);
}

export function checkEnd(world: World, pods: string[]): void {
  const { status, metadata } = world.experiment;
  invariant(status?.phase === 'Succeeded' || status?.phase === 'Failed', () => `the experiment stays ${status?.phase}`);
  invariant(status.observedGeneration === metadata.generation, () => 'the last edit was never acted on');
  invariant(pods.length === 0, () => `pods are left: ${pods}`);
  const trials = [...world.trials.values()];
  const count = (phase: string): number => trials.filter((trial) => trial.status?.phase === phase).length;
  const missing = [...world.history.deleted].filter((number) => !world.trials.has(number));
  // A new leader cannot know of a Trial that was deleted before `created` counted it.
  const known = missing.filter((number) => number < (status.created ?? 0)).length;
  const gone = Math.min(missing.length, Math.max(known, (status.trials?.stopped ?? 0) - count('Stopped')));
  const expected = {
    pending: 0,
    running: 0,
    paused: 0,
    succeeded: count('Succeeded'),
    stopped: count('Stopped') + gone,
    failed: count('Failed'),
  };
  invariant(
    JSON.stringify(status.trials) === JSON.stringify(expected),
    () => `counted ${JSON.stringify(status.trials)}, not ${JSON.stringify(expected)}`,
  );
  if (status.reason === 'TrialsFinished') {
    invariant(
      trials.length + gone >= (status.planned ?? 0),
      () => `${trials.length + gone} of ${status.planned} trials were created`,
    );
  }
  for (const trial of trials) {
    const { number } = trial.spec;
    invariant(trial.status && hasEnded(trial.status.phase), () => `trial ${number} is still ${trial.status?.phase}`);
    const lineage = (trial.status.exploitCount ?? 0) === (world.history.exploits.get(number) ?? 0);
    invariant(lineage, () => `trial ${number} has lost an exploit from its lineage`);
    for (const path of needed(trial)) invariant(world.checkpoints.has(path), () => `${path} is gone`);
    const { skippedBy = Infinity } = world.checkpoints.get(trial.status.checkpoint ?? '') ?? {};
    invariant(
      !world.history.results.some(({ by }) => by.trial === number && by.attempt >= skippedBy && by.acknowledged),
      () => `trial ${number} names a checkpoint that it could not load`,
    );
  }
}
