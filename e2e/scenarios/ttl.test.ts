import { existsSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { edit, finish, noPods, submit, test, training } from './fixtures/kit.ts';

const LONGEST = 2 ** 31 - 1;

const deleted = (s, name) =>
  s.until(`${name} and its Trials to be deleted`, async () => {
    return !(await s.get('experiments', name)) && (await s.trials(name)).length === 0;
  });

describe.concurrent('ttlSecondsAfterFinished', () => {
  test.for(['Retain', 'Delete'])(
    'of 0 deletes an experiment only once it has finished: %s',
    async (onDelete, { s }) => {
      const storage = { claimName: s.claim, onDelete };
      await submit(s, 'run', { config: { gated: true }, storage, ttlSecondsAfterFinished: 0 });
      await training(s, 'run');
      const folder = s.volumePath((await s.experiment('run')).status.directory);
      expect(existsSync(folder)).toBe(true);
      finish(s, 'run');
      await deleted(s, 'run');
      await noPods(s, 'run');
      expect(existsSync(folder)).toBe(onDelete === 'Retain');
    },
  );

  test.for([
    ['TrialsFinished', 'Complete', () => ({})],
    [
      'TooManyFailures',
      'Failed',
      () => ({ trials: 9, config: { fail: 'no' }, budget: { retries: 0, maxFailedTrials: 0 } }),
    ],
    ['InvalidSpec', 'Failed', (s) => ({ template: s.template({ container: { misspelt: true } }) })],
  ])('added after %s changes nothing else, and counts from the completion', async ([reason, type, spec], { s }) => {
    await submit(s, 'run', spec(s));
    const { observedGeneration, conditions, ...result } = (await s.waitFor('run', type)).status;
    expect(result.reason).toBe(reason);
    await noPods(s, 'run');
    await edit(s, 'run', { ttlSecondsAfterFinished: LONGEST });
    expect((await s.waitFor('run', type)).status).toEqual({
      ...result,
      observedGeneration: 2,
      conditions: conditions.map((condition) => ({ ...condition, observedGeneration: 2 })),
    });

    const completed = Date.parse(result.completionTime);
    const ttl = Math.ceil((Date.now() - completed) / 1000) + 8;
    await edit(s, 'run', { ttlSecondsAfterFinished: ttl });
    await deleted(s, 'run');
    expect(Date.now()).toBeGreaterThanOrEqual(completed + ttl * 1000);
  });
});
