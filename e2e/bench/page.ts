// Measures `tunelet ui` in Chromium, on a real local run: how soon a result shows, and what 10,000 trials cost.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Browser, Page } from 'playwright-core';
import { API_VERSION } from '../../operator/api/names.ts';
import { median } from '../../operator/search/numerics/statistics.ts';
import { ROOT } from '../../scripts/paths.ts';
import { run } from '../../scripts/process.ts';
import { launchChromium } from '../local/browser.ts';
import { CLI, inTemporaryFolder } from './overhead/on-this-machine.ts';
import { printTable } from './search/table.ts';

const RESULTS = 40;

/** The last trial trains on. Each time that the file `value` changes, it reports the number in it. */
const TRAINABLE = `import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
export default class {
  setup(config) { Object.assign(this, { config, steps: 0 }); }
  async step() {
    const { a, b, c, d, e, last } = this.config;
    this.steps++;
    if (!process.env.TUNELET_TRIAL_ID.endsWith('-' + last)) return { loss: a + b * c + d / this.steps + e / 9, done: this.steps === 20 };
    while (readFileSync(import.meta.dirname + '/value', 'utf8') === this.value) await sleep(5);
    this.value = readFileSync(import.meta.dirname + '/value', 'utf8');
    return { loss: Number(this.value) };
  }
  resetConfig(config) { this.setup(config); return true; }
}`;

/** Without the program's own files, which Chromium's processes share. Its task manager counts in the same way. */
function megabytesOf(pid: number | undefined): number {
  return Number(/RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}

/** Samples the tab and the server until the result is called, which gives the peak of each. */
async function watchMemory(browser: Browser, server: ChildProcess): Promise<() => number[]> {
  const { processInfo } = await (await browser.newBrowserCDPSession()).send('SystemInfo.getProcessInfo');
  const renderers = processInfo.filter(({ type }) => type === 'renderer');
  let [tab, own] = [0, 0];
  const timer = setInterval(() => {
    tab = Math.max(tab, ...renderers.map(({ id }) => megabytesOf(id)));
    own = Math.max(own, megabytesOf(server.pid));
  }, 100).unref();
  return () => {
    clearInterval(timer);
    return [tab, own];
  };
}

async function startRun(folder: string, trials: number): Promise<ChildProcess> {
  const spec = {
    trainable: { node: 'train.mjs' },
    objectives: [{ metric: 'loss', mode: 'min' }],
    config: { last: trials - 1 },
    parameters: [...'abcde'].map((name) => ({ name, float: { min: 0, max: 1 } })),
    search: { algorithm: 'random' },
    budget: { trials, parallel: 2 },
    checkpoints: { atEnd: false },
    workers: { reuse: 'Process' },
  };
  writeFileSync(join(folder, 'train.mjs'), TRAINABLE);
  writeFileSync(join(folder, 'value'), '-1');
  writeFileSync(
    join(folder, 'e.json'),
    JSON.stringify({ apiVersion: API_VERSION, kind: 'Experiment', metadata: { name: 'e' }, spec }),
  );
  const child = spawn(process.execPath, [CLI, 'run', 'e.json', '--dir', 'run'], {
    cwd: folder,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  for await (const line of createInterface(child.stderr)) if (line.includes('value -1')) break;
  child.stderr.resume();
  return child;
}

/** From the trainable's result until the page's table has it. */
async function delays(page: Page, folder: string): Promise<number[]> {
  const seconds: number[] = [];
  for (let value = -2; seconds.length < RESULTS; value--) {
    await sleep(1000 * Math.random());
    const started = performance.now();
    writeFileSync(join(folder, 'value'), String(value));
    await page.waitForFunction(
      (text) => document.querySelector('#trials td:nth-child(4)')?.textContent === text,
      `${value}`,
    );
    seconds.push((performance.now() - started) / 1000);
  }
  return seconds;
}

async function measure(folder: string, trials: number): Promise<string[]> {
  const running = await startRun(folder, trials);
  const server = spawn(process.execPath, [CLI, 'ui', join(folder, 'run')], { stdio: ['ignore', 'pipe', 'ignore'] });
  const address = once(createInterface(server.stdout), 'line');
  const browser = await launchChromium();
  try {
    const [[url], page] = [await address, await browser.newPage({ bypassCSP: true })];
    const started = performance.now();
    await page.goto(`${url}#experiment=${encodeURIComponent(join(folder, 'run'))}`);
    await page.locator('#parallel svg').waitFor();
    const opened = (performance.now() - started) / 1000;
    const peaks = await watchMemory(browser, server);
    const seconds = await delays(page, folder);
    const megabytes = peaks();
    return [
      `${trials}`,
      ...[opened, median(seconds), Math.max(...seconds)].map((one) => one.toFixed(1)),
      ...megabytes.map((one) => one.toFixed(0)),
    ];
  } finally {
    await browser.close();
    server.kill();
    running.kill('SIGKILL');
  }
}

await run([process.execPath, join(ROOT, 'scripts/build.ts')]);
const rows: string[][] = [];
for (const trials of [50, 10_000]) rows.push(await inTemporaryFolder((folder) => measure(folder, trials)));
const columns = ['Opens in, s', 'A result shows in, s: median', 'longest', "The tab's peak memory, MB", "The server's"];
printTable('The live page', ['Trials', ...columns], rows);
