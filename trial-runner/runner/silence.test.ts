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

it.each([
  ['setup', /^demo-0 has been in one start-up /],
  [3, /^demo-0 has been in one step .* after iteration 2\./],
])('warns of a trainable that hangs at %s, and lets it continue', async (gate, message) => {
  const r = rig({}, { silenceSeconds: 0 });
  r.assign({ parameters: { gate } });
  await until(() => r.warnings().some((it) => it.reason === 'LongSilence' && message.test(it.message)));
  r.openGate();
  expect(await r.ended()).toMatchObject({ iteration: 4, outcome: { kind: 'Completed' } });
});

it('warns of a prepare that hangs', async () => {
  const r = rig({}, { silenceSeconds: 0 });
  r.runner.handle({ type: 'task', id: 'prepare', task: { kind: 'prepare', command: ['sleep', '600'] } });
  const [warning] = await until(() => r.warnings().length > 0 && r.warnings());
  expect(warning).toMatchObject({ reason: 'LongSilence', message: expect.stringContaining('prepare') });
});
