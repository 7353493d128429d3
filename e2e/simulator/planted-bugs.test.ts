import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

const BUGS = [
  {
    bug: 'pruning forgets the checkpoint that a child starts from',
    file: 'operator/engine/tasks/pruning.ts',
    from: '...(donated.get(trial) ?? [])',
    to: '',
    plan: 'synchronous pbt',
    caught: /pruned/,
  },
  {
    bug: 'an attempt starts before it is stored',
    file: 'operator/engine/decisions/admission.ts',
    from: 'writes.isAttemptStored(number) && ',
    to: '',
    plan: 'synchronous pbt',
    caught: /attempt .* before it was stored/,
  },
  {
    bug: 'a trial that waits at a barrier never gives up its slot',
    file: 'operator/engine/engine.ts',
    from: 'pauseWaiting(parts, now);',
    to: ';',
    plan: 'synchronous pbt',
    caught: /the experiment stays Running/,
  },
  {
    bug: 'hyperband counts a trial that is still saving as arrived at its rung',
    file: 'operator/schedulers/hyperband.ts',
    from: 'const rung = status.marks?.at(-1)?.iteration ?? 0;',
    to: 'const rung = Math.max(status.iteration, status.marks?.at(-1)?.iteration ?? 0);',
    plan: 'hyperband',
    caught: /wrongly stopped .* whole bracket/,
  },
  {
    bug: "hyperband's brackets follow the budget that a new leader finds",
    file: 'operator/api/experiment.ts',
    from: 'status?.initialIterations ?? ',
    to: '',
    plan: 'hyperband',
    caught: /moved to another bracket/,
  },
  {
    bug: 'the search is told of a trial only once',
    file: 'operator/engine/decisions/search-history.ts',
    from: 'this.#changes.set(',
    to: 'if (!before) this.#changes.set(',
    plan: 'none',
    caught: /the search knows .* out of date/,
  },
  {
    bug: 'asha lets one trial too many pass a rung',
    file: 'operator/schedulers/asha.ts',
    from: 'rung.at(places - 1)',
    to: 'rung.at(places)',
    plan: 'asha',
    caught: /wrongly let continue/,
  },
  {
    bug: 'median compares the latest value, not the best',
    file: 'operator/schedulers/median.ts',
    from: 'Math.max(sign * mark.value, ...scores)',
    to: 'sign * mark.value',
    plan: 'median',
    caught: /wrongly stopped/,
  },
  {
    bug: 'a trial fails one retry early',
    file: 'operator/engine/life-cycle/failure-policy.ts',
    from: 'failures > config.spec.budget.retries',
    to: 'failures >= config.spec.budget.retries',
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
