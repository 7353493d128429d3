import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { eventually, serverWith, startLeader, trialOf } from '../fixtures/controller.ts';
import { owner, specWith } from '../fixtures/pods.ts';
import { Scoreboard } from './scoreboard.ts';

const boardOf = (mode) =>
  new Scoreboard({ metadata: owner, spec: specWith({ objectives: [{ metric: 'loss', mode }] }) });

test('the leaderboard keeps the ten best, and follows a value that gets worse', () => {
  const board = boardOf('min');
  const record = (number, status) => board.record({ number, parameters: {} }, status);
  record(500, { phase: 'Running', value: -1 });
  for (let number = 0; number < 200; number++) record(number, { phase: 'Succeeded', value: (number * 7) % 200 });
  expect(board.summary.leaderboard[0].trial).toBe('run-500');
  record(500, { phase: 'Running', value: 99 });
  expect(board.summary.leaderboard.map(({ value }) => value)).toEqual([...Array(10).keys()]);
});

test('it equals a sort of all trials, however many leaders are deleted or get worse', async () => {
  let reads = 0;
  const change = fc.record({ rank: fc.nat(12), value: fc.option(fc.integer({ min: -50, max: 50 })) });
  const changes = fc.array(change, { minLength: 100, maxLength: 250 });
  await fc.assert(
    fc.asyncProperty(changes, async (steps) => {
      const board = boardOf('max');
      const trials = new Map();
      const store = (number, value) => {
        trials.set(number, trialOf(number, { value }));
        board.record(trials.get(number).spec, trials.get(number).status);
      };
      const sorted = () =>
        [...trials.values()].sort((a, b) => b.status.value - a.status.value || a.spec.number - b.spec.number);
      for (let number = 0; number < 400; number++) store(number, (number * 37) % 101);
      for (const { rank, value } of steps) {
        const { number } = sorted()[rank].spec;
        if (value !== null) store(number, value);
        else if (trials.delete(number)) board.forget(number);
        await board.readMissing(async (wanted) => ++reads && trials.get(wanted));
        const expected = sorted()
          .slice(0, 10)
          .map(({ metadata, spec, status }) => ({
            trial: metadata.name,
            value: status.value,
            parameters: `x=${spec.number}`,
          }));
        expect(board.summary.leaderboard).toEqual(expected);
      }
    }),
    { numRuns: 20 },
  );
  expect(reads).toBeGreaterThan(0);
});

test("under scope: best, its first row is status.best: a failed trial's peak, with that time's parameters", async () => {
  const peak = (value, parameters) => ({ value, peak: { value, attempt: 0, iteration: 1, parameters } });
  const server = await serverWith({
    spec: specWith({
      objectives: [{ metric: 'score', mode: 'max', scope: 'best' }],
      parameters: [{ name: 'x', int: { min: 0, max: 99 } }],
      budget: { trials: 3 },
    }),
    status: { observedGeneration: 1, conditions: [], created: 3, search: { algorithm: 'random', seed: 1 } },
    trials: [
      trialOf(0, peak(5)),
      trialOf(1, { ...peak(9, { x: 42 }), phase: 'Failed', reason: 'TrainableError' }),
      trialOf(2, peak(9)),
    ],
  });
  const { series } = await startLeader(server.api);
  await eventually(() => expect(server.state.experiment.status.phase).toBe('Succeeded'));
  const { best, summary } = server.state.experiment.status;
  expect(best).toMatchObject({ trial: 'run-1', value: 9, parameters: { x: 42 } });
  expect(summary.leaderboard.map(Object.values)).toEqual([
    ['run-1', 9, 'x=42'],
    ['run-2', 9, 'x=2'],
    ['run-0', 5, 'x=0'],
  ]);
  expect(await series()).toContainEqual(expect.stringContaining('trial="run-1",parameters="x=42"} 9'));
  const ranks = (await series()).flatMap((line) => /leaderboard_rank.*trial="(.*?)".* (\d)/.exec(line)?.slice(1) ?? []);
  expect(ranks).toEqual(['run-1', '1', 'run-2', '2', 'run-0', '3']);
});
