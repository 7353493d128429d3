import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { API_VERSION } from '../../operator/api/names.ts';
import { VOLUME_PATH } from '../../trial-runner/protocol/layout.ts';
import { launchChromium } from '../local/browser.ts';
import { openPage, STEERED, steer } from '../local/fixtures/page.ts';
import { temporaryFolder, tunelet } from '../local/harness.ts';
import { edit, stalled, test } from './fixtures/kit.ts';

const objectives = [{ metric: 'loss', mode: 'min' }];

describe.concurrent('steering', () => {
  test('the page follows an experiment on the cluster, and does each action', async ({ s, onTestFinished }) => {
    const browser = await launchChromium();
    onTestFinished(() => browser.close());
    const ui = await openPage(browser, ['-n', s.namespace], { env: s.cluster.env, atEnd: onTestFinished });
    await ui.shows('#list', 'No experiments yet');
    const spec = {
      trainable: { node: 'train.mjs' },
      objectives,
      config: { folder: VOLUME_PATH },
      parameters: [{ name: 'x', int: { min: 1, max: 3 } }],
      budget: { parallel: 3, retries: 0 },
      workers: { trialsPerPod: 3 },
    };
    await s.submit('page', spec, { 'train.mjs': STEERED });
    await ui.page.getByRole('link', { name: 'page' }).click();
    await steer(ui, { name: 'page', create: (file) => writeFileSync(s.volumePath(join(VOLUME_PATH, file)), '') });
    ui.child.kill('SIGINT');
    await ui.exited;
  });

  test('submit, add and kubectl edit one experiment in place; export and delete end it', async ({
    s,
    onTestFinished,
  }) => {
    const train = 'export default ({ x }) => ({ loss: x + (process.env.TUNELET_SEED % 100) / 1000 });';
    const [code, home] = [temporaryFolder({ 'train.mjs': train }, onTestFinished), temporaryFolder({}, onTestFinished)];
    async function submit(choice) {
      const spec = {
        trainable: { node: 'train.mjs' },
        objectives,
        parameters: [{ name: 'x', choice }],
        search: { initial: [{ x: 5 }] },
        workers: { reuse: 'Process' },
        storage: { claimName: s.claim, onDelete: 'Delete' },
        template: s.template(),
      };
      const file = join(code, 'experiment.json');
      writeFileSync(
        file,
        JSON.stringify({ apiVersion: API_VERSION, kind: 'Experiment', metadata: { name: 'e' }, spec }),
      );
      const { stdout, stderr } = await s.tunelet('submit', file, '--code', code);
      expect(stdout, stderr).not.toBe('');
      return stdout.trim();
    }
    const name = await submit([4, 5]);
    async function xs() {
      await s.waitFor(name, 'Complete');
      return (await s.trials(name)).map(({ spec }) => spec.parameters.x);
    }
    expect(await xs()).toEqual([5, 4]);
    expect((await s.tunelet('add', name, 'x=4')).stderr).toContain('has the same values');
    expect(await xs()).toEqual([5, 4, 4]);
    expect(await submit([2, 4, 3])).toBe(name);
    expect(await xs()).toEqual([5, 4, 4, 2, 3]);

    // An entry that the operator refuses can be taken back.
    const initial = [{ x: 5 }, { x: 4 }];
    await edit(s, name, { search: { initial: [...initial, { x: 9 }] } });
    expect(await stalled(s, name, 'InvalidSpec')).toContain('spec.search.initial[2].x');
    await edit(s, name, { search: { initial }, confirm: { top: 1, seeds: 2 }, storage: { onDelete: 'Retain' } });
    expect(await xs()).toEqual([5, 4, 4, 2, 3, 2, 2]);
    const { status } = await s.experiment(name);
    expect(status.best).toMatchObject({ mean: expect.closeTo(2.05, 0), standardError: expect.any(Number) });

    expect((await s.tunelet('list', `-n=${s.namespace}`)).stdout).toMatch(/Succeeded.* 7\/7 .*cluster/);
    const copy = join(home, 'copy');
    expect((await s.tunelet('export', name, '--to', copy)).code).toBe(0);
    expect((await s.tunelet('delete', name)).stdout).toContain('stays on the claim');
    await s.until('the experiment to go', async () => !(await s.get('experiments', name)));
    expect(existsSync(s.volumePath(status.directory))).toBe(true);
    expect(JSON.parse((await tunelet(['results', copy, '--steps', '-o', 'json'])).stdout)).toHaveLength(7);
  });
});
