import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect } from 'vitest';
import { ROOT, TOOLS } from '../../scripts/paths.ts';
import { run } from '../../scripts/process.ts';
import { PRODUCT_IMAGES } from '../../scripts/recipes.ts';
import { buildImage } from '../cluster/images.ts';
import { runningCluster } from '../cluster/life-cycle.ts';
import { installChart } from '../cluster/release.ts';
import { edit, expectUnbroken, finish, MODES, noPods, submit, test, training } from '../scenarios/fixtures/kit.ts';

// It builds an earlier release from the repository's history, so it is run by hand before a release.

async function installRelease(cluster, commit) {
  const context = join(TOOLS, 'release');
  rmSync(context, { recursive: true, force: true });
  mkdirSync(context);
  await run(['sh', '-c', 'git archive "$1" | tar -xC "$2"', 'sh', commit, context], { cwd: ROOT });
  await run(['cp', '-al', join(ROOT, 'node_modules'), context]);
  await run([process.execPath, 'scripts/build.ts'], { cwd: context });
  const values = {};
  for (const name of ['operator', 'sidecar']) {
    const recipe = { ...PRODUCT_IMAGES[name], context, dockerfile: join(context, 'Dockerfile') };
    values[name] = { image: await buildImage(cluster, recipe) };
  }
  await installChart(cluster, values, join(context, 'charts/tunelet'));
  return values.sidecar.image;
}

afterAll(async () => installChart(await runningCluster()));

test('pods that the earlier release started finish after helm upgrade, and what it stored resumes', async ({ s }) => {
  expect(process.env.TUNELET_RELEASE, 'TUNELET_RELEASE, the commit or tag to upgrade from').toBeTruthy();
  const sidecar = await installRelease(s.cluster, process.env.TUNELET_RELEASE);
  const names = MODES.map((reuse) => reuse.toLowerCase());
  await submit(s, 'ended');
  await s.waitFor('ended', 'Complete');
  for (const reuse of MODES)
    await submit(s, reuse.toLowerCase(), { trials: 2, config: { gated: true }, workers: { reuse } });
  const running = await Promise.all(names.map((name) => training(s, name)));

  await installChart(s.cluster);
  for (const [index, name] of names.entries()) {
    const [{ status }] = running[index];
    const { spec } = await s.get('pods', status.worker);
    expect(spec.containers.map(({ image }) => image)).toContain(sidecar);
    await edit(s, name, { budget: { stepTimeout: '10m' } });
    finish(s, name);
    const experiment = await s.waitFor(name, 'Complete');
    const trials = await s.trials(name);
    for (const trial of trials) expectUnbroken(s, experiment, trial);
    expect([trials.length, trials[0].spec.attempt, experiment.status.warnings ?? []]).toEqual([2, 0, []]);
    await noPods(s, name);
  }
  await edit(s, 'ended', { budget: { iterations: 4 } });
  const ended = await s.waitFor('ended', 'Complete');
  expectUnbroken(s, ended, (await s.trials('ended'))[0]);
  expect(ended.status.best.checkpointIteration).toBe(4);
}, 900_000);
