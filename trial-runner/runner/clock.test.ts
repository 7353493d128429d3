import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { attemptDir } from '../protocol/layout.ts';
import { rig } from './fixtures/rig.ts';

const EPOCH = { metric: 'epoch', every: 1, zeroBased: false };
const rungs = (...at) => ({ at, checkpoint: false, barrier: false });
const withResults = (results, more = {}) =>
  rig({ progress: EPOCH, config: { results }, iterations: 100, ...more }, { decisionSeconds: 0 });
const ending = (results) => [...results.slice(0, -1), { ...results.at(-1), done: true }];
const atEpochs = (...epochs) => ending(epochs.map((epoch, index) => ({ epoch, loss: 100 + index })));
const marked = ({ marks }) => marks.map(({ iteration, value }) => [iteration, value]);

test.each([
  [{}, [0.5, 1, 1.5, 3.25], [0, 1, 1, 3]],
  [{ zeroBased: true }, [0, 0, 1, 2], [1, 1, 2, 3]],
  [{ every: 100 }, [50, 100, 250], [0, 1, 2]],
  [{ every: 0.1 }, [0.1, 0.3, 0.7], [1, 3, 7]],
  [{}, [undefined, 2, undefined, 'NaN', 3], [0, 2, 2, 2, 3]],
  [{}, [-4, 1], [0, 1]],
])('with %j, results at %j are at the iterations %j', async (clock, epochs, iterations) => {
  const runner = withResults(atEpochs(...epochs), { progress: { ...EPOCH, ...clock } });
  const report = await runner.run();
  expect(runner.results(0, 0).map(({ iteration }) => iteration)).toEqual(iterations);
  expect(report).toMatchObject({ iteration: iterations.at(-1), values: [99 + epochs.length] });
});

test('the first result at or past a decision point decides it, and may pass several', async () => {
  const report = await withResults(atEpochs(0.5, 1, 1.5, 5, 5.5, 6)).run({ pace: rungs(1, 2, 4, 8) });
  expect(marked(report)).toEqual([
    [1, 101],
    [2, 103],
    [4, 103],
  ]);
});

test('a decision and the end of the budget wait for the objective of their epoch', async () => {
  const epoch = (number) => [
    { epoch: number, train: 1 },
    { epoch: number, loss: 10 - number },
  ];
  const runner = withResults([0, 1, 2].flatMap(epoch), { progress: { ...EPOCH, zeroBased: true }, iterations: 2 });
  const report = await runner.run({ pace: rungs(1) });
  expect(report).toMatchObject({ iteration: 2, values: [9], outcome: { reason: 'IterationsReached' } });
  expect(marked(report)).toEqual([[1, 10]]);
});

test('a clock that falls back repeats no decision', async () => {
  const runner = withResults(atEpochs(1, 2, 1, 2, 3));
  const report = await runner.run({ pace: { every: 1, checkpoint: false, barrier: false } });
  expect(marked(report)).toEqual([
    [1, 100],
    [2, 101],
    [3, 104],
  ]);
  expect(runner.results(0, 0).map(({ iteration }) => iteration)).toEqual([1, 2, 1, 2, 3]);
});

test('a script that resumes from its own file does not score the decided rungs again', async () => {
  const report = await withResults(atEpochs(7, 8)).run({ pace: rungs(1, 2, 4, 8), attempt: 1, judged: 4 });
  expect(marked(report)).toEqual([[8, 101]]);
});

test('a jump over a million decision points reports the latest', async () => {
  const runner = withResults(atEpochs(1e6), { iterations: 1e9 });
  const { marks } = await runner.run({ pace: { every: 1, checkpoint: false, barrier: false } });
  expect([marks.length, marks.at(-1).iteration]).toEqual([32, 1e6]);
});

test('checkpoints.every follows the clock, and two checkpoints of one iteration are told apart', async () => {
  const runner = withResults(atEpochs(1, 2.5, 3, 4, 4.5), { checkpoints: { every: 2 } });
  const { checkpoints } = await runner.run();
  expect(checkpoints).toEqual([
    { attempt: 0, iteration: 2, value: 101 },
    { attempt: 0, iteration: 4, value: 103 },
    { attempt: 0, iteration: 4, part: 1, value: 104 },
  ]);
  const folders = () => readdirSync(attemptDir(runner.root, 0, 0)).filter((name) => name.startsWith('checkpoint'));
  expect(folders()).toEqual(['checkpoint-2', 'checkpoint-4', 'checkpoint-4-1']);
  await runner.task({ kind: 'prune', retentions: [{ trial: 0, upTo: checkpoints[2], keep: [checkpoints[2]] }] });
  expect(folders()).toEqual(['checkpoint-4-1']);
});

test('a class that is paused inside an iteration resumes at its own step', async () => {
  const results = atEpochs(0.25, 0.5, 0.75, 1);
  const runner = withResults(results, { config: { results, gate: 2 } });
  runner.assign();
  await runner.atGate();
  runner.halt('pause');
  runner.openGate();
  const [saved] = (await runner.ended()).checkpoints;
  await runner.run({ attempt: 1, expect: saved });
  expect(runner.calls('load')[0].dir).toBe(join(attemptDir(runner.root, 0, 0), 'checkpoint-0-2'));
  expect(runner.results(0, 1).map(({ metrics }) => metrics.epoch)).toEqual([0.75, 1]);
});

test('a clock that is never reported gives a warning with the names that were', async () => {
  const runner = withResults(ending([{ loss: 1, Epoch: 1 }]));
  await runner.run();
  expect(runner.warnings()).toMatchObject([{ reason: 'ProgressMissing', message: expect.stringContaining('Epoch') }]);
});

test.each([
  [[0, 0, 0, 1], 1, true],
  [[0, 0, 0, 1], 9, false],
  [[0, 1, 2, 2], 1, false],
  [[0.5, 0.5, 0.51, 1], 1, false],
])('scores at the epochs %j, with a first decision at %i, give a warning: %s', async (epochs, rung, warns) => {
  const runner = withResults(atEpochs(...epochs), { progress: { ...EPOCH, zeroBased: true } });
  await runner.run({ pace: rungs(rung) });
  expect(runner.warnings().map(({ reason }) => reason)).toEqual(warns ? ['UnevenIterations'] : []);
});
