import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { run } from '../../scripts/process.ts';
import { isolatedRay, pythonEnvironment } from '../../scripts/python-tools.ts';
import { runLocal, temporaryFolder } from './harness.ts';

const FIXTURES = join(import.meta.dirname, 'fixtures/python');

const CASES = [
  {
    trainable: 'Recording',
    reuse: false,
    rates: [1],
    config: { crash: true, returns: 'dict' },
    has: 'load_checkpoint',
  },
  {
    trainable: 'Recording',
    reuse: true,
    rates: [1, 2.5],
    config: { crash: false, returns: 'none' },
    has: 'reset_config',
  },
  { trainable: 'recording', reuse: false, rates: [1], config: {}, has: 'reported' },
];

function casesIn(folder) {
  return CASES.map((each, index) => ({
    ...each,
    config: { ...each.config, nested: { whole: 3 }, journal: join(folder, `journal-${index}`) },
  }));
}

const journalOf = ({ config }) => readFileSync(config.journal, 'utf8').trim().split('\n').map(JSON.parse);

/** Ray's `get_trial_dir()` is a staging folder of its driver. Ours is the working directory, as the docs say. */
const withListedDifference = (entry) => (entry.call === 'called' ? { ...entry, in_logdir: true } : entry);

test('a recording trainable sees the same calls under real Ray Tune and under Tunelet', async () => {
  const rayFolder = temporaryFolder();
  const [underRay, underTunelet] = [casesIn(rayFolder), casesIn(temporaryFolder())];
  await run(isolatedRay([join(FIXTURES, 'under_ray.py'), rayFolder, JSON.stringify(underRay)]));

  for (const [index, each] of underTunelet.entries()) {
    const { code, stderr } = await runLocal({
      files: { 'recording.py': readFileSync(join(FIXTURES, 'recording.py'), 'utf8') },
      spec: {
        // The interpreter that has Ray installed.
        trainable: { python: `recording:${each.trainable}`, interpreter: [pythonEnvironment('ray')] },
        config: each.config,
        parameters: [{ name: 'rate', float: { min: 0, max: 3 } }],
        search: { initial: each.rates.map((rate) => ({ rate })) },
        budget: { trials: each.rates.length, retries: 1 },
        checkpoints: { atEnd: false, keepBest: false },
        workers: { reuse: each.reuse ? 'Process' : 'Pod' },
      },
    });
    expect(code, stderr).toBe(0);
    expect(journalOf(each).map((entry) => entry.call)).toContain(each.has);
    expect.soft(journalOf(each)).toEqual(journalOf(underRay[index]).map(withListedDifference));
  }
});
