import { pick, type Random } from '../../operator/search/random-source.ts';
import type { Target } from './faults.ts';

/** From shorter than a new leader waits for a `hello`, to as long as the driver waits for a node. */
const SILENCE_MS = [3000, 20_000, 40_000];
/** How long a pod that was given up trains on. */
const AFTERLIFE_MS = [0, 5000, 60_000];

/**
 * In some schedules a pod is cut off from the operator, and keeps the volume. Then it answers again, or is given up while
 * it is in fact alive. The draws have a source of their own, and so shift no other fault.
 */
export function schedulePartition(target: Target, random: Random): void {
  if (random.int(3) > 0) return;
  const { world, kubelet } = target;
  world.timeline.after(random.int(15_000), () => {
    const running = [...kubelet.pods.values()].filter(({ state, terminating }) => state === 'running' && !terminating);
    if (running.length === 0) return;
    const pod = pick(running, random);
    pod.isCutOff = true;
    target.cutStream(pod);
    if (random.int(2) === 0) target.restartOperator(500);
    world.timeline.after(pick(SILENCE_MS, random), () => {
      if (random.int(2) === 0) kubelet.reconnect(pod);
      else kubelet.giveUp(pod, pick(AFTERLIFE_MS, random));
    });
  });
}
