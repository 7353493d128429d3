import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterEach, expect, test, vi } from 'vitest';
import { PLANS } from './plans.ts';

// In a process of its own, where the engine runs several times faster than behind the test runner's module loader.
test.each(Object.keys(PLANS))(
  '%s keeps every invariant through 2,000 fault schedules',
  { timeout: 900_000 },
  async (name) => {
    const args = [join(import.meta.dirname, 'main.ts'), '--scheduler', name, '--count', '2000'];
    const { stdout } = await promisify(execFile)(process.execPath, args).catch((error) => error);
    expect(stdout).toBe(`${name}: 2000 fault schedules, 0 violated an invariant\n`);
  },
);

const BUGS = [
  {
    bug: 'pruning forgets the checkpoint that a child starts from',
    module: '../../operator/engine/retention.ts',
    plant: (real) => ({
      takeRetentions: (state, limit) =>
        real
          .takeRetentions(state, limit)
          .map((retention) => ({ ...retention, keep: state.trials[retention.trial].stored.checkpoints })),
    }),
    caught: /seed \d+: .* pruned/,
  },
  {
    bug: 'an attempt starts before it is stored',
    module: '../../operator/engine/state.ts',
    plant: () => ({ isAttemptStored: () => true }),
    caught: /seed \d+: attempt .* before it was stored/,
  },
  {
    bug: 'a trial that waits at a barrier never gives up its slot',
    module: '../../operator/engine/verdicts.ts',
    plant: () => ({ yieldSlots() {} }),
    caught: /seed \d+: the experiment stays Running/,
  },
];

afterEach(() => {
  for (const { module } of BUGS) vi.doUnmock(module);
});

test.each(BUGS)('a planted bug is caught, with its seed: $bug', async ({ module, plant, caught }) => {
  vi.resetModules();
  vi.doMock(module, async (original) => {
    const real = await original();
    return { ...real, ...plant(real) };
  });
  const { campaign } = await import('./campaign.ts');
  let found: string | undefined;
  for (let seed = 0; seed < 2000 && !found; seed++)
    found = campaign('synchronous pbt', seed, 1).find((line) => caught.test(line));
  expect(found).toMatch(caught);
});
