import { expect, it, onTestFinished, vi } from 'vitest';
import { rig, until } from './fixtures/rig.ts';
import { SilenceTimer } from './silence.ts';

it('describes a wait only when it is long, both in seconds and for this trainable', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const silence = new SilenceTimer();
  const first = silence.during('step', Promise.resolve());
  vi.advanceTimersByTime(1_000_000);
  expect(silence.describeLongWait(1800)).toBeUndefined();
  await first;
  vi.advanceTimersByTime(9_000_000);
  expect(silence.describeLongWait(1800)).toBeUndefined();

  silence.during('save', new Promise(() => {}));
  vi.advanceTimersByTime(4_999_000);
  expect(silence.describeLongWait(1800)).toBeUndefined();
  vi.advanceTimersByTime(1000);
  expect(silence.describeLongWait(1800)).toBe(
    'has been in one save for 83 minutes, and its longest step so far took 17 minutes',
  );
});

/** A timer whose clock the test moves, after steps of those lengths, and that many seconds into a wait. */
function waiting({ steps = [], what = 'step', seconds, printedAgo }) {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const silence = new SilenceTimer();
  for (const step of steps) silence.record('step', step);
  silence.during(what, new Promise(() => {}));
  vi.advanceTimersByTime(1000 * (seconds - (printedAgo ?? 0)));
  if (printedAgo !== undefined) silence.onOutput();
  vi.advanceTimersByTime(1000 * (printedAgo ?? 0));
  return silence;
}

it.each([
  [{ seconds: 1800 }, true],
  [{ seconds: 1799 }, false],
  [{ seconds: 9000, printedAgo: 5 }, false],
  [{ seconds: 9000, printedAgo: 5, steps: [1] }, false],
  [{ seconds: 9000, printedAgo: 5, steps: [1, 1, 1] }, true],
  [{ seconds: 9000, steps: [3600] }, false],
])('the wait %j is a silence: %s', (wait, isSilent) => {
  expect(waiting(wait).isSilent(1800)).toBe(isSilent);
});

it.each([
  ['a hang after quick steps', { steps: [1], seconds: 500 }, 60],
  ['a step of the usual length', { steps: [3600], seconds: 1800 }, 16_200],
  ['a first step', { seconds: 10 }, 600],
  ['a first step that has run for long, and prints', { seconds: 3000, printedAgo: 1 }, 3000],
  ['a first step that has long been silent', { seconds: 3000 }, 60],
  ['an unusually long step that prints', { steps: [1], seconds: 10, printedAgo: 1 }, 600],
  ['a save', { steps: [1], what: 'save', seconds: 0 }, 600],
])('a pause waits for %s', (_, wait, patience) => {
  const outlasted = (paused) => waiting({ ...wait, seconds: wait.seconds + paused }).hasOutlasted(paused, 60, 1800);
  expect([outlasted(patience - 1), outlasted(patience)]).toEqual([false, true]);
});

it.each([
  ['setup', /^demo-0 has been in one start-up /],
  [3, /^demo-0 has been in one step .* after iteration 2\./],
])('warns of a trainable that hangs at %s, and lets it continue', async (gate, message) => {
  const r = rig({ silenceSeconds: 0 });
  r.assign({ parameters: { gate } });
  await until(() => r.warnings().some((it) => it.reason === 'LongSilence' && message.test(it.message)));
  r.openGate();
  expect(await r.ended()).toMatchObject({ iteration: 4, outcome: { kind: 'Completed' } });
});

it('warns of a prepare that hangs', async () => {
  const r = rig({ silenceSeconds: 0 });
  r.runner.handle({ type: 'task', id: 'prepare', task: { kind: 'prepare', command: ['sleep', '600'] } });
  const [warning] = await until(() => r.warnings().length > 0 && r.warnings());
  expect(warning).toMatchObject({ reason: 'LongSilence', message: expect.stringContaining('prepare') });
});
