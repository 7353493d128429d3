import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { MANIFEST_FILE } from '../../trial-runner/protocol/layout.ts';
import { operatorPods } from '../cluster/release.ts';
import { edit, expectUnbroken, finish, noPods, reasons, submit, test, training } from './fixtures/kit.ts';

const FLOOD = `export default class {
  count = 0;
  step() {
    if (++this.count % 1000 === 1) process.stdout.write('x'.repeat(5e6));
    const names = Array.from({ length: 20 }, (_, index) => ['"}\\n' + this.count + '-' + index, index]);
    return { score: this.count, ...Object.fromEntries(names) };
  }
}`;

describe.concurrent('an experiment that goes wrong', () => {
  test('a flood of results, names and output delays neither its neighbour nor its own suspension', async ({ s }) => {
    const restarts = async () =>
      (await operatorPods(s.cluster)).map(({ status }) => status.containerStatuses[0].restartCount);
    const before = await restarts();
    const spec = { trainable: { node: './flood.mjs' }, objectives: [{ metric: 'score', mode: 'max' }] };
    await s.submit('flood', spec, { 'flood.mjs': FLOOD });
    await s.until('the flood', async () => (await s.get('trials', 'flood-0')).status.iteration > 1000);
    await submit(s, 'calm');
    expectUnbroken(s, await s.waitFor('calm', 'Complete'), await s.get('trials', 'calm-0'));

    await edit(s, 'flood', { suspend: true });
    await noPods(s, 'flood');
    const { status } = await s.get('trials', 'flood-0');
    expect(status).toMatchObject({ phase: 'Paused', attempt: 0, value: status.iteration });
    expect(JSON.stringify(status).length).toBeLessThan(20_000);
    expect(await restarts()).toEqual(before);
  });

  test('a damaged checkpoint falls back to the one before, with an Event', async ({ s }) => {
    await submit(s, 'run', { config: { gated: true }, checkpoints: { every: 1 }, budget: { retries: 0 } });
    await training(s, 'run');
    await s.until('two checkpoints', async () => (await s.get('trials', 'run-0')).status.checkpoints.length > 1);
    await edit(s, 'run', { suspend: true });
    await s.until('the suspension', async () => (await s.experiment('run')).status.phase === 'Suspended');
    const { checkpoint, iteration } = (await s.get('trials', 'run-0')).status;
    rmSync(join(s.volumePath(checkpoint), MANIFEST_FILE));
    finish(s, 'run');
    await edit(s, 'run', { suspend: false });

    const { status } = await s.waitFor('run', 'Complete');
    expect(status.warnings).toMatchObject([
      { reason: 'CheckpointDamaged', message: expect.stringContaining(checkpoint) },
    ]);
    expect((await s.get('trials', 'run-0')).status).toMatchObject({ iteration, metrics: { count: iteration } });
    await s.until('the Event', async () => (await reasons(s, 'run')).includes('CheckpointDamaged'));
  });
});
