import { hasEnded, isSinceExploit, type Trial } from '../../operator/api/trial.ts';
import { checkpointDir } from '../../trial-runner/protocol/layout.ts';
import type { Assignment, Retention } from '../../trial-runner/protocol/orders.ts';
import { insist, ROOT, type World } from './world.ts';

// What must hold whatever goes wrong. Each is checked against the world, never against the engine's own view.

export function checkStart(world: World, { trial, attempt }: Assignment): void {
  const running = [...world.pods.values()].flatMap((pod) => pod.running);
  insist(
    running.length <= world.parallel,
    () => `${running.length} trials run at once, and parallel is ${world.parallel}`,
  );
  const stored = world.trials.get(trial)?.spec.attempt ?? -1;
  insist(
    stored >= attempt || world.deleted.has(trial),
    () => `attempt ${trial}/${attempt} started before it was stored`,
  );
}

export function checkPods(world: World): void {
  const live = [...world.pods.values()].filter(
    (pod) => pod.plan.role !== 'helper' && !pod.deleting && pod.state !== 'ended',
  );
  insist(live.length <= world.parallel, () => `${live.length} pods may hold a GPU, and parallel is ${world.parallel}`);
}

export function checkAck(world: World, { trial, attempt }: { trial: number; attempt: number }): void {
  const stored = world.trials.get(trial);
  if (!stored || world.deleted.has(trial)) return;
  const phase = stored.status?.phase ?? 'Pending';
  const over = stored.spec.attempt > attempt || hasEnded(phase) || phase === 'Paused';
  insist(over, () => `attempt ${trial}/${attempt} was acknowledged before its outcome was stored`);
}

export function checkWrite(world: World, before: Trial | undefined, after: Trial): void {
  const { number, attempt, restore, parameters } = after.spec;
  if (!before) {
    insist(number >= (world.experiment.status?.created ?? 0), () => `trial ${number} was made twice`);
    world.exploits.delete(number);
    return;
  }
  insist(attempt >= before.spec.attempt, () => `trial ${number} went back to attempt ${attempt}`);
  if (restore?.sinceAttempt !== before.spec.restore?.sinceAttempt) {
    world.exploits.set(number, (world.exploits.get(number) ?? 0) + 1);
  } else {
    insist(
      JSON.stringify(parameters) === JSON.stringify(before.spec.parameters),
      () => `trial ${number} changed parameters`,
    );
  }
  const was = before.status;
  const mayGoOn = was?.reason === 'IterationsReached' && was.iteration < (world.experiment.spec.budget.iterations ?? 0);
  if (was && hasEnded(was.phase) && !mayGoOn) {
    insist(after.status?.phase === was.phase && after.status.value === was.value, () => `trial ${number} ended twice`);
  }
}

function needed({ spec, status }: Trial): string[] {
  const kept = status?.checkpoints ?? [];
  const source = spec.restore && !kept.some((own) => isSinceExploit(spec, own)) ? [spec.restore.checkpoint] : [];
  return [...source, ...kept.map((own) => checkpointDir(ROOT, { trial: spec.number, ...own }))];
}

export function prune(world: World, { trial, upTo, keep }: Retention): void {
  const wanted = new Set([...world.trials.values()].flatMap(needed));
  for (const [path, { report }] of world.checkpoints) {
    const older = (report.attempt - upTo.attempt || report.iteration - upTo.iteration) <= 0;
    const kept = keep.some(({ attempt, iteration }) => attempt === report.attempt && iteration === report.iteration);
    if (report.trial !== trial || !older || kept) continue;
    insist(!wanted.has(path), () => `${path} was pruned while a stored Trial needs it`);
    world.checkpoints.delete(path);
  }
}

export function checkEnd(world: World): void {
  const { status, metadata } = world.experiment;
  insist(status?.phase === 'Succeeded' || status?.phase === 'Failed', () => `the experiment stays ${status?.phase}`);
  insist(status.observedGeneration === metadata.generation, () => 'the last edit was never acted on');
  insist(world.pods.size === 0, () => `pods are left: ${[...world.pods.keys()]}`);
  const trials = [...world.trials.values()];
  const count = (phase: string): number => trials.filter((trial) => trial.status?.phase === phase).length;
  const gone = [...world.deleted].filter((number) => !world.trials.has(number)).length;
  const expected = {
    pending: 0,
    running: 0,
    paused: 0,
    succeeded: count('Succeeded'),
    stopped: count('Stopped') + gone,
    failed: count('Failed'),
  };
  insist(
    JSON.stringify(status.trials) === JSON.stringify(expected),
    () => `counted ${JSON.stringify(status.trials)}, not ${JSON.stringify(expected)}`,
  );
  if (status.reason === 'TrialsFinished') {
    insist(
      trials.length + gone >= (status.planned ?? 0),
      () => `${trials.length + gone} of ${status.planned} trials were made`,
    );
  }
  for (const trial of trials) {
    const { number } = trial.spec;
    insist(trial.status && hasEnded(trial.status.phase), () => `trial ${number} is still ${trial.status?.phase}`);
    const lineage = (trial.status.exploitCount ?? 0) === (world.exploits.get(number) ?? 0);
    insist(lineage, () => `trial ${number} has lost an exploit from its lineage`);
    for (const path of needed(trial)) insist(world.checkpoints.has(path), () => `${path} is gone`);
  }
  const { best } = status;
  const saved = best?.checkpoint && world.checkpoints.get(best.checkpoint);
  if (
    saved &&
    status.reason === 'TrialsFinished' &&
    world.trials.get(saved.report.trial)?.status?.phase === 'Succeeded'
  ) {
    insist(saved.weight === best.value, () => `the best checkpoint scores ${saved.weight}, not ${best.value}`);
  }
}
