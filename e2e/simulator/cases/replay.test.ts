import { expect, test } from 'vitest';
import { run } from './fixtures/run.ts';

test('one trial changes its parameters where the schedule does, and trains each iteration once', () => {
  const { world, trials } = run({ replay: { experiment: 'earlier' } }, { iterations: 5 });
  const { schedule } = world;
  expect(trials).toHaveLength(1);
  expect(world.history.results.map(({ parameters }) => parameters)).toEqual(
    [0, 0, 1, 2, 2].map((entry) => schedule[entry].parameters),
  );
});
