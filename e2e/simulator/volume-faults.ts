import { isSameCheckpoint } from '../../operator/api/trial.ts';
import { pick, type Random } from '../../operator/search/random-source.ts';
import { positionOf } from '../../trial-runner/runner/progress.ts';
import type { Target } from './faults.ts';
import type { Attempt } from './runner/attempt.ts';
import type { World } from './world.ts';

/** Every save fails, until someone has made room. */
function fillVolume({ world }: Target, random: Random): void {
  world.isVolumeFull = true;
  world.timeline.after(pick([3000, 60_000, 3_600_000], random), () => {
    world.isVolumeFull = false;
  });
}

/** Only a checkpoint that no other trial copies, and where the one before it will stay. */
function damageNewest(world: World, attempt: Attempt): boolean {
  const { trial, attempt: number } = attempt.assignment;
  const own = [...world.checkpoints.values()].filter((saved) => saved.trial === trial && saved.attempt === number);
  const [before, newest] = own.slice(-2);
  if (!before || !newest || before.isDamaged || world.experiment.spec.checkpoints.keep < 2) return false;
  const id = { attempt: number, ...positionOf(newest.progress) };
  const isAtMark = newest.progress.marks.some((mark) => isSameCheckpoint({ ...mark, ...mark.at }, id));
  if (attempt.settings.population && (newest.progress.pending || isAtMark)) return false;
  newest.isDamaged = true;
  attempt.crash();
  return true;
}

/** In some schedules the volume is full for a while, or a checkpoint is damaged. The draws shift no other fault. */
export function scheduleVolumeFault(target: Target, random: Random): void {
  const { world, kubelet } = target;
  const kind = random.int(4);
  if (kind === 0) world.timeline.after(random.int(15_000), () => fillVolume(target, random));
  if (kind !== 1) return;
  const { onStage } = world;
  let left = 2;
  world.onStage = (pod, stage, milliseconds) => {
    onStage?.(pod, stage, milliseconds);
    if (stage !== 'step' || left === 0) return;
    world.timeline.after(0, () => {
      const running = kubelet.pods.get(pod)?.running ?? [];
      if (running.length > 0 && left > 0 && damageNewest(world, pick(running, random))) left--;
    });
  };
}
