import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { logDir } from '../protocol/layout.ts';
import { rig, until } from './fixtures/rig.ts';
import { DOCUMENTED_SCRIPT } from './hosts/fixtures/documented-script.ts';

// However an attempt ends, its value and its model belong together, or its report shows that they do not.

const SAVE = 'echo weights > "$TUNELET_LOG_DIR/model"';
const EPOCH = { metric: 'epoch', every: 1, zeroBased: false };
const hasModel = ({ root }) => existsSync(join(logDir(root, 0), 'model'));

function shell(script, settings = {}, options = {}) {
  const trainable = { node: undefined, command: ['sh', '-c', script, 'sh', '1'] };
  return rig({ trainable, iterations: 2, ...settings }, options);
}

describe('a plain command that has used its budget', () => {
  test.each([
    ['saves at its end', 'echo loss=2; echo loss=1', {}, 1],
    ['repeats its last value in a summary', 'echo loss=2; echo loss=1; echo final loss=1', {}, 1],
    ['says that it is done', 'echo loss=1 done=true', {}, 1],
    ['evaluates its last epoch again', 'echo loss=2 epoch=2; echo loss=3 epoch=2', { progress: EPOCH }, 3],
  ])('runs to its end if it %s', async (_, results, settings, value) => {
    const runner = shell(`${results}; sleep 0.5; ${SAVE}; echo test_acc=7`, settings);
    const report = await runner.run();
    expect(report).toMatchObject({ outcome: { kind: 'Completed' }, values: [value], metrics: { test_acc: 7 } });
    expect([report.interrupted, hasModel(runner)]).toEqual([undefined, true]);
  });

  test.each([
    ['another result', 'echo loss=3; echo loss=2; echo loss=1', {}],
    ['a constant result, twice more', 'for i in 1 2 3 4; do echo loss=2; done', {}],
    ['a part of another epoch', 'echo loss=2 epoch=2; echo loss=1 epoch=2.25', { progress: EPOCH }],
  ])('is ended when it gives %s, which does not count', async (_, results, settings) => {
    const runner = shell(`${results}; sleep 600; ${SAVE}`, settings);
    const outcome = { reason: 'IterationsReached', message: expect.stringContaining('trained on') };
    expect(await runner.run()).toMatchObject({ outcome, iteration: 2, values: [2], interrupted: true });
  });

  test('is ended when it hangs', async () => {
    const report = await shell('echo loss=2; echo loss=1; sleep 600', {}, { exitSeconds: 0 }).run();
    expect(report).toMatchObject({
      outcome: { message: expect.stringContaining('had not exited') },
      interrupted: true,
    });
  });

  test('keeps its value when its save fails, and says so', async () => {
    const report = await shell('echo loss=2; echo loss=1; echo cannot pickle; exit 3').run();
    const outcome = { kind: 'Completed', message: expect.stringContaining('cannot pickle') };
    expect(report).toMatchObject({ outcome, values: [1], interrupted: true });
  });

  test('runs again when its worker is shut down before it has saved', async () => {
    const runner = shell('echo loss=2; echo loss=1; sleep 600');
    runner.assign();
    await until(() => runner.reports(0, 0).at(-1)?.iteration === 2);
    await runner.runner.drain(0.1);
    expect((await runner.ended()).outcome.kind).toBe('Disrupted');
  });
});

describe('a command that follows the protocol and ends by itself', () => {
  const script = DOCUMENTED_SCRIPT.replace(/while :; do\n {2}score/, 'while [ $score -lt 5 ]; do\n  score');
  const settings = { objectives: [{ metric: 'score', mode: 'max', scope: 'last' }], iterations: 9 };

  test('has a checkpoint of its last result, and no other that it was not asked for', async () => {
    const runner = shell(script, { ...settings, checkpoints: { every: 3 } });
    const report = await runner.run();
    expect(report.checkpoints.map(({ value }) => value)).toEqual([3, 5]);
    expect(runner.checkpoints(0, 0)).toEqual([3, 5]);
    expect(readFileSync(join(runner.checkpoint(0, 0, 5), 'score'), 'utf8')).toBe('5\n');
  });

  test('is not asked to save in case when atEnd is off', async () => {
    const counting = script.replace('echo "$score" >', 'touch "$TUNELET_LOG_DIR/saved-$score"; echo "$score" >');
    const runner = shell(counting, { ...settings, checkpoints: { every: 3, atEnd: false } });
    await runner.run();
    expect(readdirSync(logDir(runner.root, 0)).filter((name) => name.startsWith('saved'))).toEqual(['saved-3']);
  });
});

test('a command that offers a checkpoint now and then keeps the last one that it offered', async () => {
  const script = DOCUMENTED_SCRIPT.replace(
    /while :; do\n {2}score(.*) {2}ready\n/s,
    'while [ $score -lt 5 ]; do\n  score$1  [ $((score % 2)) != 0 ] || ready\n',
  );
  const runner = shell(script, { objectives: [{ metric: 'score', mode: 'max', scope: 'last' }], iterations: 9 });
  expect(await runner.run()).toMatchObject({ values: [5], checkpoints: [{ iteration: 4, value: 4 }] });
  expect(runner.checkpoints(0, 0)).toEqual([4]);
  expect(readFileSync(join(runner.checkpoint(0, 0, 4), 'score'), 'utf8')).toBe('4\n');
});

test.each([
  ['epoch=2 loss=1; echo epoch=3 train=1', 'from epoch 2 to 3'],
  ['epoch=2.5 loss=1; echo epoch=2.75 train_runtime=9', 'from epoch 2.5 to 2.75'],
  ['step=900 loss=1; echo step=950 train=1', 'from step 900 to 950'],
  ['epoch=3 step=79 loss=1; echo epoch=4 step=99 train=1; echo epoch=5 step=100 test_acc=1', 'from epoch 3 to 5'],
  ['epoch=3 step=79 loss=1; echo epoch=4 step=80 acc=1', undefined],
  ['epoch=3 loss=1; echo epoch=4 test_acc=1', undefined],
  ['epoch=3 step=3 loss=1; echo step=120 other=1', undefined],
  ['epoch=3 loss=1; echo epoch=3 best_epoch=9', undefined],
])('a command that prints %s has trained on: %s', async (lines, trainedOn) => {
  expect((await shell(`echo ${lines}`, { iterations: 9 }).run()).trainedOn).toBe(trainedOn);
});

describe('a stop in the middle of a step', () => {
  const config = { gate: 2, stepMilliseconds: { 1: 3000 } };

  test('outlasts the grace period if that saves the model of the last value', async () => {
    const runner = rig({ config }, { graceSeconds: 0.001 });
    runner.assign();
    await runner.atGate();
    runner.halt('stop');
    // Timers fire in order, so the grace period is over after this one.
    await new Promise((resolve) => setTimeout(resolve, 50));
    runner.openGate();
    const { values, checkpoints } = await runner.ended();
    expect(checkpoints.at(-1).value).toBe(values[0]);
  });

  test('still kills a step that hangs', async () => {
    const runner = rig({ config: { gate: 2 }, stop: [{ metric: 'loss', atMost: 0 }] }, { graceSeconds: 0.001 });
    runner.assign();
    await runner.atGate();
    runner.halt('stop');
    expect(await runner.ended()).toMatchObject({ outcome: { kind: 'Stopped' }, iteration: 1, checkpoints: [] });
  });
});

test('a stop in the middle of a save that was due lets that save end', async () => {
  const runner = rig({ config: { gate: 'save 1' }, checkpoints: { every: 1 } }, { graceSeconds: 0.001 });
  runner.assign();
  await runner.atGate();
  runner.halt('stop');
  // Timers fire in order, so the grace period is over after this one.
  await new Promise((resolve) => setTimeout(resolve, 50));
  runner.openGate();
  expect(await runner.ended()).toMatchObject({ values: [99], checkpoints: [{ iteration: 1, value: 99 }] });
});

test('a command that a stop rule ends before its first offer keeps its value, with a warning', async () => {
  const runner = shell('echo loss=2; echo loss=1; sleep 600', { iterations: 9, stop: [{ metric: 'loss', atMost: 1 }] });
  const report = await runner.run({ pace: { at: [1], checkpoint: true, barrier: true } });
  expect(report).toMatchObject({ outcome: { kind: 'Completed', reason: 'StopRule' }, values: [1] });
  expect(runner.warnings().map(({ reason }) => reason)).toEqual(['CannotCheckpoint']);
});

test('a checkpoint that is saved where the objective was not reported has no value', async () => {
  const runner = rig({ config: { results: [{ loss: 1 }, { train: 1 }] }, iterations: 2, checkpoints: { every: 1 } });
  expect((await runner.run()).checkpoints.map(({ value }) => value)).toEqual([1, undefined]);
});

test('a function that offers no checkpoint at a decision point reports it with the next one', async () => {
  const runner = rig({ target: 'reporting', config: { steps: 9 } });
  runner.assign({ pace: { at: [1], checkpoint: true, barrier: true } });
  const report = await runner.marked(1);
  expect(report).toMatchObject({ marks: [{ iteration: 1, value: 1, at: { iteration: 2 } }], iteration: 2 });
  expect(report.checkpoints).toEqual([{ attempt: 0, iteration: 2, value: 0.5 }]);
});

test('an endless command that never saves is warned about at once, and fails', async () => {
  const runner = shell('while :; do echo loss=1; done', { iterations: undefined });
  const report = await runner.run({ pace: { every: 2, checkpoint: true, barrier: true } });
  expect(report).toMatchObject({ iteration: 100, outcome: { reason: 'CannotCheckpoint' } });
  expect(runner.warnings().map(({ reason }) => reason)).toEqual(['CannotCheckpoint']);
});
