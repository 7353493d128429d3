import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { assignmentOf, expectGone, FIXTURES, rig, until } from './fixtures/rig.ts';

const SCRIPT = join(FIXTURES, 'hanging.py');
const limit = (seconds, retries = 0) => ({ stepTimeout: { seconds, retries } });
const timedOut = (message) => ({ kind: 'Crashed', reason: 'TimedOut', message: expect.stringMatching(message) });
const hello = (r) => {
  r.connect();
  return r.notices.findLast(({ type }) => type === 'hello');
};

async function saved(r) {
  await r.run();
  return { checkpoint: r.checkpoint(0, 0, 4), iteration: 4, sinceAttempt: 0 };
}

describe('budget.stepTimeout', () => {
  test.each([
    ['setup', /^A start-up after iteration 0 took longer than 0.1 s/],
    [3, /^A step after iteration 2 took longer than 0.1 s \(budget.stepTimeout\)\./],
    ['save 4', /^A save after iteration 4 /],
    ['load', /^A load after iteration 4 /],
  ])('ends an attempt that hangs at %s, also when it is set later', async (gate, message) => {
    const r = rig();
    const restore = gate === 'load' ? await saved(r) : undefined;
    r.configure({ iterations: restore ? 9 : 4 });
    r.assign({ trial: 1, parameters: { gate }, restore });
    await r.atGate();
    r.configure(limit(0.1));
    expect((await r.ended(1)).outcome).toEqual(timedOut(message));
    expectGone(r.calls('gate')[0].pid);
  });

  const node = { node: join(FIXTURES, 'hanging.mjs') };
  test.each([
    ['a busy loop in Node', node, 'spin', /main thread:\n +at .*spin .*hanging.mjs:\d+/],
    ['a lock in Node', node, 'lock', /Atomics.wait.*\n +at .*lock .*hanging.mjs/],
    ["Node's wait for a child", node, 'child', /execSync.*\n +at .*child .*hanging.mjs/],
    ['a Node that polls', node, 'poll', /It last ran:.*at .*poll .*hanging.mjs/s],
    ['an idle Node', node, 'idle', /awaits a promise. Still open: .*Timeout/],
    ['native code in Python', { python: `${SCRIPT}:Hanging` }, '', /line 7 in hold_the_lock\n.* in step$/],
    ['a Python command', { command: ['python3', SCRIPT] }, '', /line 7 in hold_the_lock\n.* in <module>$/],
    ['Python under a shell', { command: ['sh', '-c', `python3 ${SCRIPT}; true`] }, '', /in hold_the_lock/],
    ['another command', { command: ['sh', '-c', 'echo loss=1; sleep 999'] }, '', /no stack.*printed:\nloss=1$/],
  ])('says where it was in %s', async (_, trainable, way, message) => {
    const hosts = trainable.python && { hostsDir: join(FIXTURES, '../..') };
    const r = rig({ trainable: { node: undefined, ...trainable }, ...limit(999) }, hosts);
    r.assign({ parameters: { way } });
    await until(() => r.reports(0, 0).some(({ iteration }) => iteration === 1));
    r.configure(limit(2));
    expect(await r.ended()).toMatchObject({ iteration: 1, outcome: timedOut(message) });
  });

  test('does not count the wait for the scheduler', async () => {
    const r = rig();
    r.assign({ pace: { at: [2], checkpoint: true, barrier: true } });
    const { seconds } = await r.marked(2);
    r.configure(limit(0.01));
    await until(() => r.runner.reports()[0].seconds > seconds + 1);
    r.configure();
    r.proceed(2);
    expect((await r.ended()).outcome.reason).toBe('IterationsReached');
  });

  test('runs a prepare again, and then gives its stack', async () => {
    const r = rig(limit(8, 1));
    const script = `echo '{"call":"prepare"}' >> $TUNELET_SHARED_DIR/calls.jsonl; python3 ${SCRIPT}`;
    const { error } = await r.task({ kind: 'prepare', command: ['sh', '-c', script] });
    expect(error).toMatch(/^The prepare task took longer than 8 s.*hold_the_lock/s);
    expect(r.calls('prepare')).toHaveLength(2);
  });
});

test.each([
  ['its limit', limit(0.1), /^The export task took longer than 0.1 s \(budget.stepTimeout\)/],
  ['a long silence', { silenceSeconds: 0.1 }, /^The export task took longer than 0.2 s\. budget.stepTimeout can/],
])('an export that hangs ends after %s', async (_, settings, message) => {
  const r = rig();
  const assignment = assignmentOf({ parameters: { gate: 'export' }, restore: await saved(r) });
  const done = r.task({ kind: 'export', assignment });
  await r.atGate();
  r.configure(settings);
  expect((await done).error).toMatch(message);
  expectGone(r.calls('gate')[0].pid);
});

describe('a long silence', () => {
  test('is in every report and hello until the step ends', async () => {
    const r = rig({ silenceSeconds: 0.1, iterations: 2 });
    r.assign({ parameters: { gate: 2 } });
    const { silence } = await until(() => r.reports(0, 0).find((report) => report.silence?.includes('iteration 1')));
    expect(hello(r).reports).toMatchObject([{ silence }]);
    r.openGate();
    expect((await r.ended()).silence).toBeUndefined();
  });

  test('of a task is announced, is in a hello, and gives way to budget.stepTimeout', async () => {
    const r = rig({ silenceSeconds: 0.1 });
    r.runner.handle({ type: 'task', id: 'prepare', task: { kind: 'prepare', command: ['sleep', '999'] } });
    const { message } = await until(() => r.warnings().find(({ taskIsSilent }) => taskIsSilent));
    expect(hello(r).taskSilence).toBe(message);
    r.configure(limit(999));
    await until(() => r.warnings().at(-1).taskIsSilent === false);
    expect(hello(r).taskSilence).toBeUndefined();
  });
});

test('a clean-up that hangs is killed, with a warning, and the trial completes', async () => {
  const r = rig({}, { graceSeconds: 2 });
  expect((await r.run({ parameters: { gate: 'cleanup' } })).outcome.kind).toBe('Completed');
  expect(r.warnings()).toMatchObject([{ reason: 'LongSilence', message: expect.stringMatching(/clean-up took/) }]);
  expectGone(r.calls('gate')[0].pid);
});

test.each([
  [3, /^A step after iteration 2 was killed/],
  ['save 2', /^A save after iteration 2 was killed/],
])('a pause ends a trainable that hangs at %s, and keeps its last checkpoint', async (gate, message) => {
  const r = rig({ checkpoints: { every: 1 } }, { pauseSeconds: 0.1 });
  r.assign({ parameters: { gate } });
  await r.atGate();
  r.halt('pause');
  const { outcome, checkpoints } = await r.ended();
  expect(outcome).toEqual({ kind: 'Paused', reason: 'Asked', message: expect.stringMatching(message) });
  expect(checkpoints.at(-1).iteration).toBe(gate === 3 ? 2 : 1);
});

test('under budget.stepTimeout a pause waits for the step', async () => {
  const r = rig(limit(999), { pauseSeconds: 0.01 });
  r.assign({ parameters: { gate: 2 } });
  await r.atGate();
  r.halt('pause');
  const [{ seconds }] = r.runner.reports();
  await until(() => r.runner.reports()[0].seconds > seconds + 1);
  r.openGate();
  expect(await r.ended()).toMatchObject({ outcome: { kind: 'Paused' }, checkpoints: [{ iteration: 2 }] });
});

test('a short time limit does not wait for the whole grace period', async () => {
  const r = rig({ trialSeconds: 2 }, { graceSeconds: 99_999 });
  const { outcome } = await r.run({ parameters: { gate: 1 } });
  expect(outcome).toMatchObject({ reason: 'TrialDuration', message: expect.stringMatching(/killed in a /) });
});

test("the stacks that Python prints when it crashes leave room for the crash's cause", async () => {
  const script = [
    'import os, sys, threading, time',
    'for _ in range(40): threading.Thread(target=time.sleep, args=[999]).start()',
    'print("CUDA error", file=sys.stderr); os.abort()',
  ];
  const r = rig({ trainable: { node: undefined, command: ['python3', '-c', script.join('\n')] } });
  expect((await r.run()).outcome.message).toMatch(/SIGABRT.\nCUDA error\n.*Aborted\n.*line 3 in <module>$/);
});
