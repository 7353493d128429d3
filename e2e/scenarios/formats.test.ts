import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect } from 'vitest';
import { runningCluster } from '../cluster/life-cycle.ts';
import { installChart, scaleOperator, stopOperator } from '../cluster/release.ts';
import { edit, test } from './fixtures/kit.ts';

// The objects and the folder are as the first release wrote them. They are never regenerated.
const fixture = (name) => join(import.meta.dirname, 'fixtures/format-1', name);
const TRAINABLE = readFileSync(join(import.meta.dirname, '../local/fixtures/format-1/train.mjs'), 'utf8');

/** Puts them back while no operator runs. The API server gives a new UID, which is part of each path. */
async function restore(s) {
  const text = readFileSync(fixture('objects.json'), 'utf8');
  const [old] = JSON.parse(text);
  const code = await s.code({ 'train.mjs': TRAINABLE });
  await s.submit('stored', { ...old.spec, code, template: s.template() });
  const { uid } = (await s.experiment('stored')).metadata;
  const moved = text.replaceAll(old.metadata.uid, uid).replaceAll(old.metadata.uid.slice(0, 8), uid.slice(0, 8));
  const [experiment, ...trials] = JSON.parse(moved);
  await s.apply(
    trials.map(({ metadata: { name, labels, ownerReferences }, ...rest }) => ({
      ...rest,
      metadata: { name, labels, ownerReferences },
    })),
  );
  for (const { kind, metadata, status } of [experiment, ...trials]) {
    const patch = `--patch=${JSON.stringify({ status })}`;
    await s.kubectl('patch', kind, metadata.name, '--subresource=status', '--type=merge', patch);
  }
  const folder = s.volumePath(experiment.status.directory);
  mkdirSync(folder);
  execFileSync('tar', ['-xzpf', fixture('folder.tar.gz'), '-C', folder]);
  return { experiment: { ...experiment, spec: { ...experiment.spec, code, template: s.template() } }, trials };
}

afterAll(async () => installChart(await runningCluster()));

test('objects and a volume of format 1 are read whole, and resume from their checkpoints', async ({ s }) => {
  await stopOperator(s.cluster);
  const stored = await restore(s);
  const content = ({ spec, status }) => ({ spec, status });
  expect(await s.experiment('stored')).toMatchObject(content(stored.experiment));
  expect(await s.trials('stored')).toMatchObject(stored.trials.map(content));

  await scaleOperator(s.cluster, 1);
  await edit(s, 'stored', { budget: { iterations: 4 } });
  const { status } = await s.waitFor('stored', 'Complete');
  expect(status).toMatchObject({ search: stored.experiment.status.search, exploits: 1, best: { value: 3 } });
  const { stdout } = await s.tunelet('results', 'stored', '--steps', '-o', 'json');
  expect(JSON.parse(stdout).map((step) => step.metrics.total)).toEqual([0.25, 0.5, 2, 3, 0.5, 1, 1.5, 2]);
});
