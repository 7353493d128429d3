import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

const BUGS = [
  {
    bug: 'pruning forgets the checkpoint that a child starts from',
    file: 'operator/engine/retention.ts',
    from: '...(pinned.get(trial) ?? [])',
    to: '',
    plan: 'synchronous pbt',
    caught: /pruned/,
  },
  {
    bug: 'an attempt starts before it is stored',
    file: 'operator/engine/admission.ts',
    from: 'isAttemptStored(record) && ',
    to: '',
    plan: 'synchronous pbt',
    caught: /attempt .* before it was stored/,
  },
  {
    bug: 'a trial that waits at a barrier never gives up its slot',
    file: 'operator/engine/engine.ts',
    from: 'yieldSlots(state);',
    to: '',
    plan: 'synchronous pbt',
    caught: /the experiment stays Running/,
  },
  {
    bug: 'asha lets one trial too many pass a rung',
    file: 'operator/schedulers/asha.ts',
    from: 'Math.max(1, Math.floor(rung.length / factor)) - 1',
    to: 'Math.floor(rung.length / factor)',
    plan: 'asha',
    caught: /wrongly let continue/,
  },
  {
    bug: 'median compares the latest value, not the best',
    file: 'operator/schedulers/median.ts',
    from: 'best < middle',
    to: 'sign * mark.value < middle',
    plan: 'median',
    caught: /wrongly stopped/,
  },
  {
    bug: 'a trial fails one retry early',
    file: 'operator/engine/outcomes.ts',
    from: 'failures > state.spec.budget.retries',
    to: 'failures >= state.spec.budget.retries',
    plan: 'none',
    caught: /is Failed .* after \d+ crashes/,
  },
  {
    bug: 'a failed trial can be the best',
    file: 'operator/api/objective.ts',
    from: "status?.phase === 'Failed' && !status.peak",
    to: 'false',
    plan: 'none',
    caught: /status.best is/,
  },
];

test.each(BUGS)('a planted bug is caught, with its seed: $bug', async ({ caught, ...bug }) => {
  const script = join(import.meta.dirname, 'fixtures/find-planted-bug.ts');
  const argument = JSON.stringify({ ...bug, caught: caught.source });
  const { stdout } = await promisify(execFile)(process.execPath, [script, argument]);
  expect(stdout).toMatch(/, seed \d+: /);
  expect(stdout).toMatch(caught);
});
