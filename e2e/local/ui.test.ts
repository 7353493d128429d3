import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { dirname, join } from 'node:path';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ROOT } from '../../scripts/paths.ts';
import { launchChromium } from './browser.ts';
import { openPage, STEERED, steer } from './fixtures/page.ts';
import { runLocal, startLocal, temporaryFolder } from './harness.ts';

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

const objectives = [{ metric: 'loss', mode: 'min' }];

/** The loss falls towards the lower bound of `lr`, and the optimizer `lamb` crashes. */
const finished = (name, home, seed = 1) =>
  runLocal({
    name,
    home,
    files: {
      'f.mjs': `export default ({ lr, optimizer }) => { if (optimizer === 'lamb') throw new Error('no'); return { loss: lr }; }`,
    },
    spec: {
      trainable: { node: 'f.mjs' },
      objectives,
      parameters: [
        { name: 'lr', float: { min: 0.01, max: 1, scale: 'log' } },
        { name: 'optimizer', choice: ['sgd', 'adam', 'lamb'] },
      ],
      search: { algorithm: 'sobol', seed },
      budget: { trials: 32, retries: 0, maxFailedTrials: 32 },
      workers: { reuse: 'Process' },
    },
  });

test('the page follows a running experiment, does each action, and says when its server is gone', async () => {
  const [home, folder] = [temporaryFolder(), temporaryFolder()];
  const ui = await openPage(browser, [home]);
  await ui.shows('#list', 'No experiments yet');
  ui.child.kill('SIGINT');
  expect((await ui.exited).code).toBe(0);
  await ui.shows('[role=alert]', /Not updated since.*does not answer/);

  const run = startLocal({
    home,
    files: { 'train.mjs': STEERED },
    spec: {
      trainable: { node: 'train.mjs' },
      objectives,
      config: { folder },
      parameters: [{ name: 'x', int: { min: 1, max: 3 } }],
      budget: { parallel: 3, retries: 0 },
    },
  });
  await run.until(({ trials }) => trials.length > 0);
  const live = await openPage(browser, [dirname(run.dir)]);
  await live.shows('#list tr', /test.*Running/);
  await live.page.getByRole('link', { name: 'test' }).click();
  await steer(live, { name: 'test', create: (file) => writeFileSync(join(folder, file), '') });
});

test('by keyboard alone: compare two experiments, select the failed trials, and widen a range as a finding says', async () => {
  const { home, dir } = await finished('a');
  await finished('b', home, 2);
  const { page, shows, counts } = await openPage(browser, [dirname(dir)]);
  /** Tabs to the control, which fails if it cannot be reached. */
  async function reach(locator) {
    await locator.waitFor();
    for (let presses = 0; !(await locator.evaluate((node) => node === document.activeElement)); presses++) {
      expect(presses).toBeLessThan(150);
      await page.keyboard.press('Tab');
    }
  }
  async function use(role, name, key = 'Enter') {
    await reach(page.getByRole(role, { name }).first());
    await page.keyboard.press(key);
  }
  await use('checkbox', 'Compare b', 'Space');
  await use('checkbox', 'Compare a', 'Space');
  await use('button', 'Compare the ticked');
  await counts('#by-trials-0 [aria-label="line"] path', 2);
  await shows('#comparison tr', /Space of lr.*0\.01 to 1.*0\.01 to 1/);
  await use('link', 'All experiments');
  await use('link', /^a$/);

  await shows('#findings', 'optimizer=lamb always fails');
  const failed = await page.locator('#parallel .failed path').count();
  expect(failed).toBeGreaterThan(8);
  await use('slider', 'To', 'Home');
  await shows('[role=status]', `of ${failed}`);
  await use('button', 'Clear selection');
  await shows('[role=status]', 'of 32');

  await use('button', 'Widen it, with 10 more trials');
  await shows('#outcome', 'from 0.001 to 1');
  await use('button', 'Resume');
  await shows('[role=status]', 'of 42');
  await shows('#best', /lr\s*0\.00\d/);
  await shows('header .phase', 'Succeeded');
});

test('dragging along an axis selects trials, and a population shows its family tree', async () => {
  const { dir, home } = await finished('a');
  const pbt = await runLocal({ home, name: 'toy', file: join(ROOT, 'examples/toy/experiment.yaml') });
  const { page, shows, counts } = await openPage(browser, [dir, pbt.dir]);
  await page.getByRole('link', { name: 'a', exact: true }).click();
  const axis = page.locator('#parallel .brush .overlay').first();
  await axis.scrollIntoViewIfNeeded();
  const { height } = await axis.boundingBox();
  await axis.dragTo(axis, { sourcePosition: { x: 14, y: 2 }, targetPosition: { x: 14, y: 0.45 * height } });
  await shows('#parallel', /1\d are selected/);
  const rates = await page.locator('#trials td:nth-child(5)').allTextContents();
  expect(Math.min(...rates.map(Number))).toBeGreaterThan(0.08);

  await page.getByRole('link', { name: 'All experiments' }).click();
  await page.getByRole('link', { name: 'toy' }).click();
  await counts('#family [aria-label="arrow"] path', pbt.experiment.status.exploits);
});

test('only the page itself can read or act, and only on the experiments that were named', async () => {
  const { dir, home } = await finished('a');
  const other = await finished('b', home);
  const { url } = await openPage(browser, [dir]);
  const statusOf = (address, { body, ...options } = {}) =>
    new Promise((resolve, reject) => {
      request(address, options, (response) => resolve(response.resume().statusCode))
        .on('error', reject)
        .end(body);
    });
  const [read, act] = ['experiment', 'action'].map((route) => `${url}api/${route}?id=${encodeURIComponent(dir)}`);
  const post = (headers) => statusOf(act, { method: 'POST', body: '{"type":"retry"}', headers });
  expect(await statusOf(read)).toBe(200);
  expect(await statusOf(new URL('/api/list', url))).toBe(404);
  expect(await statusOf(read, { headers: { host: 'site.example' } })).toBe(403);
  expect(await statusOf(read.replace(/id=.*/, `id=${encodeURIComponent(other.dir)}`))).toBe(400);
  expect(await post({ 'content-type': 'application/json', origin: 'http://localhost:1' })).toBe(403);
  expect(await post({ 'content-type': 'text/plain' })).toBe(400);
  expect(await post({ 'content-type': 'application/json' })).toBe(200);
});
