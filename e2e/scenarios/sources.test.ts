import { describe, expect } from 'vitest';
import { submit, test } from './fixtures/kit.ts';

const serving = `
import { createServer } from 'node:http';
import { once } from 'node:events';
export default class {
  async setup() { await once(createServer((_, response) => response.end('tokens_total 5\\n')).listen(8000, '127.0.0.1'), 'listening'); }
  async step() { await new Promise((resolve) => setTimeout(resolve, 300)); return { own: 7 }; }
}`;

describe.concurrent('what an experiment takes from elsewhere', () => {
  test("a PromQL query is the objective and ends the trial, beside the trainable's own endpoint", async ({ s }) => {
    const query = 'tunelet_trial_metric{namespace="{{experiment.namespace}}",trial="{{trial.name}}",metric="own"} * 6';
    const spec = {
      trainable: { node: './train.mjs' },
      objectives: [{ metric: 'answer', mode: 'max' }],
      stop: [{ metric: 'answer', atLeast: 1 }],
      metrics: { scrape: { port: 8000 }, prometheus: [{ name: 'answer', query }] },
    };
    await s.submit('asked', spec, { 'train.mjs': serving });
    const { status } = await s.waitFor('asked', 'Complete');
    expect((await s.trials('asked'))[0].status).toMatchObject({
      reason: 'StopRule',
      value: 42,
      metrics: { tokens_total: 5 },
    });
    expect(status.warnings.map(({ reason }) => reason)).toContain('MetricSourceFailed');
  });

  test("another experiment's schedule is replayed, and its checkpoint is a starting point", async ({ s }) => {
    const shared = {
      objectives: [{ metric: 'total', mode: 'max' }],
      parameters: [{ name: 'x', float: { min: 0, max: 1 } }],
      workers: { reuse: 'Process' },
    };
    await submit(s, 'first', {
      ...shared,
      search: { seed: 1, initial: [{ x: 0.1 }, { x: 0.5 }] },
      scheduler: { pbt: { interval: 2, synchronous: true, resample: 0, factors: [1.5] } },
      budget: { trials: 2, iterations: 4 },
    });
    const { best } = (await s.waitFor('first', 'Complete')).status;
    expect(best).toMatchObject({ trial: 'first-0', value: 2.5 });

    const single = { ...shared, parameters: [], search: {} };
    await submit(s, 'again', { ...single, scheduler: { replay: { experiment: 'first' } }, budget: { iterations: 4 } });
    await submit(s, 'onward', { ...single, configText: 'x: 1.0', checkpoints: { from: best.checkpoint } });
    expect((await s.waitFor('again', 'Complete')).status.best).toMatchObject({ value: 2.5, parameters: { x: 0.75 } });
    expect((await s.waitFor('onward', 'Complete')).status.best.value).toBe(4.5);
  });
});
