import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../../scripts/paths.ts';
import { attempt } from '../../scripts/process.ts';
import { expectTunedPopulation } from './fixtures/tfjs/fashion.ts';
import { resultsOf, temporaryFolder } from './harness.ts';

test('npm start tunes Fashion-MNIST beside an earlier run, and prints a checkpoint that scores what it says', async () => {
  const runs = temporaryFolder({ 'fashion-mnist-1/result.json': 'earlier' });
  const { code, stdout, stderr } = await attempt([process.execPath, join(ROOT, 'scripts/start.ts'), '--runs', runs]);
  expect(code, stderr).toBe(0);
  expect(stderr).toMatch(/==> (No GPU|Training on a GPU)/);
  expect(readFileSync(join(runs, 'fashion-mnist-1/result.json'), 'utf8')).toBe('earlier');

  const [experiment, ...trials] = JSON.parse(readFileSync(join(runs, 'fashion-mnist-2/result.json'), 'utf8')).items;
  expect(stdout).toContain(`Best validation accuracy: ${(100 * experiment.status.best.value).toFixed(2)}%`);
  await expectTunedPopulation({
    experiment,
    trials,
    resultsOf: (number) => resultsOf(experiment.status.directory, number),
    checkpoint: /score\.ts (.+)$/m.exec(stdout)[1],
  });
}, 600_000);
