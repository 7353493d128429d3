import { statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { RunFolder } from '../../operator/local/folder.ts';
import { seeded } from '../../operator/search/random-source.ts';
import { ROOT } from '../../scripts/paths.ts';
import { launchChromium } from './browser.ts';
import { runLocal, temporaryFolder, tunelet } from './harness.ts';

let browser: Browser;

beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

/** Fails the test on any error in the page, and on any request but the file's own. */
async function openReport(dir: string) {
  const file = join(temporaryFolder(), 'report.html');
  expect(await tunelet(['report', dir, '--to', file])).toMatchObject({ code: 0, stdout: `${file}\n` });
  const page = await browser.newPage({ offline: true, viewport: { width: 1320, height: 900 } });
  page.setDefaultTimeout(120_000);
  const problems: string[] = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => ['error', 'warning'].includes(message.type()) && problems.push(message.text()));
  page.on('request', (request) => request.url().startsWith('file:') || problems.push(request.url()));
  onTestFinished(() => expect(problems).toEqual([]));
  await page.goto(pathToFileURL(file).href);
  await page.locator('#trials').waitFor();
  const panels = await page.locator('section').evaluateAll((all) => all.map((section) => section.id));
  return { page, file, panels };
}

test('a PBT run shows its curves, its family tree and the schedule of its winner', async () => {
  const { dir, experiment } = await runLocal({ file: join(ROOT, 'examples/toy/experiment.yaml') });
  const { page, panels } = await openReport(dir);
  expect(panels).toEqual(expect.arrayContaining(['curves', 'best-so-far', 'family', 'schedule', 'parallel', 'trials']));
  expect(await page.locator('#best').innerText()).toContain(experiment.status.best.trial);
  expect(await page.locator('#family [aria-label="arrow"] path').count()).toBe(experiment.status.exploits);
  expect(await page.locator('#curves [aria-label="line"] path').count()).toBe(3);
  expect(await page.locator('#schedule svg').count()).toBe(2);
});

test("users' text stays text, and two objectives show their front", async () => {
  const markup = '</script><img src=x onerror="document.title=1"><!--';
  const { dir } = await runLocal({
    files: { 'train.mjs': `export default ({ x }) => ({ '<b>loss': (x - 2) ** 2, cost: (x - 3) ** 2 })` },
    spec: {
      trainable: { node: 'train.mjs' },
      objectives: ['<b>loss', 'cost'].map((metric) => ({ metric, mode: 'min' })),
      parameters: [
        { name: 'x', int: { min: 1, max: 4 } },
        { name: '<i>name', choice: [markup, null] },
      ],
      workers: { reuse: 'Process' },
    },
  });
  const { page } = await openReport(dir);
  expect(await page.locator('main img, main b, main i').count()).toBe(0);
  expect(await page.title()).toBe('test: Tunelet report');
  expect(await page.locator('#trials td').allTextContents()).toContain(markup);
  expect(await page.locator('#pareto [aria-label="dot"]').last().locator('circle').count()).toBeOneOf([2, 4]);
});

test('the table says why a trial was stopped', async () => {
  const { dir, trials } = await runLocal({
    files: { 'train.mjs': 'export default class { setup({ x }) { this.x = x; } step() { return { loss: this.x }; } }' },
    spec: {
      trainable: { node: 'train.mjs' },
      objectives: [{ metric: 'loss', mode: 'min' }],
      parameters: [{ name: 'x', choice: [1, 2] }],
      scheduler: { asha: {} },
      budget: { iterations: 4 },
    },
  });
  const { page } = await openReport(dir);
  expect(trials[1].status).toMatchObject({ reason: 'Outperformed', message: expect.stringContaining('2 of 2') });
  expect(await page.locator('#trials td:last-child').allTextContents()).toEqual(['', trials[1].status.message]);
});

test('a run with no result still opens, and says why', async () => {
  const spec = { trainable: { node: 'absent.mjs' }, objectives: [{ metric: 'loss', mode: 'min' }] };
  const { page, panels } = await openReport((await runLocal({ spec })).dir);
  expect(panels).toEqual(['best', 'summary', 'trials']);
  expect(await page.getByRole('alert').innerText()).toContain('absent.mjs');
});

test('10,000 trials give a small page whose table sorts, filters and pages', async () => {
  const parameters = [
    { name: 'matters', float: { min: 1e-4, max: 1, scale: 'log' } },
    { name: 'idle', float: { min: 0, max: 1 } },
  ];
  const { experiment } = await runLocal({
    files: { 'train.mjs': 'export default () => ({ loss: 1e9 })' },
    spec: {
      trainable: { node: 'train.mjs' },
      objectives: [{ metric: 'loss', mode: 'min' }],
      parameters,
      budget: { trials: 1 },
    },
  });
  const random = seeded(1);
  const dir = temporaryFolder();
  const folder = new RunFolder(dir, { experiment });
  folder.startWriting(experiment);
  const trials = Array.from({ length: 10_000 }, (_, number) => {
    const values = { matters: 10 ** (-4 * random.uniform()), idle: random.uniform() };
    const curve = Array.from({ length: 40 }, (_, i) => [i + 1, (Math.log10(values.matters) + 2) ** 2 + 1 / (i + 1)]);
    const status = { phase: 'Succeeded', attempt: 0, iteration: 40, value: curve.at(-1)[1], curve };
    return folder.saveTrial({ experiment: 'test', number, attempt: 0, parameters: values }, status);
  });
  folder.close();

  const { page, file } = await openReport(dir);
  expect(statSync(file).size).toBeLessThan(3_000_000);
  expect(await page.locator('main *').count()).toBeLessThan(8000);
  const bars = await page
    .locator('#importance rect')
    .evaluateAll((all) => all.map((bar) => [bar.textContent, bar.width.baseVal.value]));
  expect(bars.map(([name]) => name)).toEqual(['matters', 'idle']);
  expect(bars[1][1] / bars[0][1]).toBeLessThan(0.01);

  const firstCell = () => page.locator('#trials td').first().innerText();
  expect(await firstCell()).toBe(trials.toSorted((a, b) => a.status.value - b.status.value)[0].metadata.name);
  await page.getByRole('button', { name: 'Trial' }).click();
  await page.getByRole('button', { name: 'Next' }).click();
  expect([await firstCell(), await page.getByRole('status').innerText()]).toEqual(['test-25', '26 to 50 of 10000']);
  await page.getByRole('button', { name: 'Trial' }).click();
  expect(await firstCell()).toBe('test-9999');
  await page.getByRole('searchbox').fill('test-777');
  expect(await page.getByRole('status').innerText()).toBe('1 to 11 of 11');
});
