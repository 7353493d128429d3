import { pick, type Random } from '../../operator/search/random-source.ts';
import { edit, type Target } from './faults.ts';
import type { Attempt } from './runner/attempt.ts';
import { invariant } from './world.ts';

const MINUTE = 60_000;
/** Longer than any stage that does not hang. */
const STEP_TIMEOUT_MINUTES = 15;
/** Five times the longest of those stages, and a few minutes for the status to be written. */
const SILENCE_MS = 66 * MINUTE;
/** For every other trial to end its step and its save, too. */
const SUSPENSION_MS = 120 * MINUTE;

function setStepTimeout(target: Target, attempt: Attempt): void {
  const { timeline, experiment } = target.world;
  edit(target, { budget: { ...experiment.spec.budget, stepTimeout: `${STEP_TIMEOUT_MINUTES}m` } });
  timeline.after((STEP_TIMEOUT_MINUTES + 2) * MINUTE, () =>
    invariant(!attempt.hangs, () => 'a hang outlasted budget.stepTimeout'),
  );
}

function suspend(target: Target, attempt: Attempt): void {
  const { world } = target;
  edit(target, { suspend: true });
  world.timeline.after(SUSPENSION_MS, () => {
    const { spec, status } = world.experiment;
    // Another fault may have resumed it before the pause was sent.
    if (!spec.suspend) return attempt.recover();
    invariant(!attempt.hangs && status?.phase !== 'Running', () => 'a hang kept suspend from completing');
    edit(target, { suspend: false });
  });
}

/** What follows once the experiment has said that it is stalled. */
const ENDINGS = [setStepTimeout, suspend, (_: Target, attempt: Attempt): void => attempt.recover()];

function awaitStall(target: Target, attempt: Attempt, random: Random): void {
  const { world } = target;
  // The silence has to be shown by an operator that has not seen it begin, too.
  if (random.int(2) === 0) world.timeline.after(SILENCE_MS - 2 * MINUTE, () => target.restartOperator(8000));
  world.timeline.after(SILENCE_MS, () => {
    if (!attempt.hangs) return;
    const { status } = world.experiment;
    const stalled = status?.conditions?.find(({ type }) => type === 'Stalled');
    invariant(stalled?.status === 'True' && stalled.reason === 'LongSilence', () => 'a hang is not shown as Stalled');
    invariant(!attempt.halts.cause, () => `a hang outlasted its ${attempt.halts.cause}`);
    pick(ENDINGS, random)(target, attempt);
  });
}

/** In some schedules one trainable hangs. The draws have a source of their own, and so shift no other fault. */
export function scheduleHang(target: Target, random: Random): void {
  if (random.int(4) > 0) return;
  const { world, kubelet } = target;
  const { onStage } = world;
  const aim = pick(['startUp', 'load', 'step', 'step', 'save'], random);
  let skipped = random.int(aim === 'step' ? 12 : 3);
  let hasHung = false;
  world.onStage = (pod, stage, milliseconds) => {
    onStage?.(pod, stage, milliseconds);
    if (hasHung || stage !== aim || skipped-- > 0) return;
    world.timeline.after(random.int(milliseconds), () => {
      const attempt = hasHung ? undefined : kubelet.pods.get(pod)?.running.find((each) => each.hang());
      if (!attempt) return;
      hasHung = true;
      if (random.int(4) === 0) setStepTimeout(target, attempt);
      else awaitStall(target, attempt, random);
    });
  };
}
