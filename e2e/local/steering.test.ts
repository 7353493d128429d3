import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { STEERED } from './fixtures/page.ts';
import { runLocal, startLocal, temporaryFolder, tunelet } from './harness.ts';

const TRAINABLE = `export default ({ x, kind }) => {
  const noise = (Number(process.env.TUNELET_SEED) % 1000) / 1000 - 0.5;
  console.log('x is', x);
  return { loss: (x - 7) ** 2 + (kind === 'noisy' ? noise : 0) };
}`;

const launch = (x, more = {}, rest = {}) => ({
  files: { 'train.mjs': TRAINABLE },
  spec: {
    trainable: { node: 'train.mjs' },
    objectives: [{ metric: 'loss', mode: 'min' }],
    parameters: [{ name: 'x', ...x }],
    workers: { reuse: 'Process' },
    ...more,
  },
  ...rest,
});
const xs = ({ trials }) => trials.map(({ spec }) => spec.parameters.x);
const reasons = ({ experiment }) => experiment.status.warnings?.map(({ reason }) => reason) ?? [];

test('an edited grid runs only its new points, and keeps the trials outside it', async () => {
  const search = { initial: [{ x: 2 }] };
  const { home } = await runLocal(launch({ choice: [1, 2, 3] }, { search }));
  const wider = await runLocal(launch({ choice: [9, 3, 1, 7] }, { search }, { home }));
  expect([wider.code, xs(wider), wider.experiment.status.planned], wider.stderr).toEqual([0, [2, 1, 3, 9, 7], 5]);
  const narrower = await runLocal(launch({ choice: [1, 3] }, { search }, { home }));
  expect([xs(narrower), narrower.experiment.status.best.parameters]).toEqual([[2, 1, 3, 9, 7], { x: 7 }]);
});

test('a search moves to an edited range', async () => {
  const more = (trials) => ({ search: { seed: 1 }, budget: { trials } });
  const first = await runLocal(launch({ float: { min: 0, max: 6 } }, more(8)));
  const moved = await runLocal(launch({ float: { min: 6.5, max: 8 } }, more(14), { home: first.home }));
  expect(xs(moved).slice(0, 8)).toEqual(xs(first));
  expect(Math.min(...xs(moved).slice(8))).toBeGreaterThanOrEqual(6.5);
  expect(moved.experiment.status.best.value).toBeLessThan(0.05);
});

test.each(['random', 'sobol'])('%s repeats no configuration after choices are added', async (algorithm) => {
  const more = (trials) => ({ search: { algorithm, seed: 1 }, budget: { trials } });
  const { home } = await runLocal(launch({ choice: [1, 2, 3] }, more(3)));
  expect(xs(await runLocal(launch({ choice: [4, 1, 2, 5, 3, 6] }, more(6), { home }))).sort()).toEqual([
    1, 2, 3, 4, 5, 6,
  ]);
});

test('each earlier sample runs with a value that is added to a gridded parameter', async () => {
  const crossed = (choice, trials) => {
    const parameters = [
      { name: 'x', float: { min: 0, max: 1 } },
      { name: 'k', choice, grid: true },
    ];
    return launch({}, { parameters, search: { algorithm: 'random' }, budget: { trials } });
  };
  const { home } = await runLocal(crossed([1, 2], 4));
  const { trials } = await runLocal({ ...crossed([1, 2, 3], 9), home });
  const samples = [...Map.groupBy(trials, ({ spec }) => spec.parameters.x).values()];
  expect(samples.map((own) => own.map(({ spec }) => spec.parameters.k).join(''))).toEqual(['123', '123', '123']);
});

test('after budget.iterations is raised, trials that could not continue count in no mean and no gain', async () => {
  const command = ['sh', '-c', 'for i in 1 2 3 4 5 6 7 8; do echo "loss=$((100 - i + $0))"; done', '{{x}}'];
  const counting = (choice, iterations, confirm) =>
    launch({ choice, default: 1 }, { trainable: { command }, workers: {}, budget: { iterations }, confirm });
  const { home } = await runLocal(counting([1], 2, { top: 1, seeds: 2 }));
  const plain = await runLocal({ ...counting([1, 2], 8), home });
  expect([plain.experiment.status.best.value, plain.experiment.status.defaults]).toEqual([94, undefined]);
  const { experiment } = await runLocal({ ...counting([1, 2], 8, { top: 1, seeds: 3 }), home });
  expect(experiment.status).toMatchObject({ best: { mean: 93 }, defaults: { value: 93, gain: 0 } });
});

test('a configuration that crashes on new seeds does not win', async () => {
  const train = `export default ({ x }) => {
    if (x === 1 && process.env.TUNELET_TRIAL_NUMBER > 2) throw new Error('The loss is NaN');
    return { loss: x };
  }`;
  const more = { budget: { retries: 0 }, confirm: { top: 2, seeds: 3 } };
  const { experiment } = await runLocal(launch({ choice: [1, 2] }, more, { files: { 'train.mjs': train } }));
  expect(experiment.status.confirmed).toMatchObject([
    { mean: 2, seeds: 3 },
    { mean: 1, seeds: 1, failed: 2 },
  ]);
});

test.each([undefined, { auto: {} }, { asha: { mode: 'Pause' } }, { hyperband: {} }])(
  'under %j, confirm stays inside a total budget that is raised',
  async (scheduler) => {
    const train = `export default class {
    setup({ x }) { Object.assign(this, { x, steps: 0 }); }
    step() { return { loss: this.x + 1 / ++this.steps }; }
    saveCheckpoint() { return { steps: this.steps }; }
    loadCheckpoint(saved) { Object.assign(this, saved); }
  }`;
    const home = temporaryFolder({ 'train.mjs': train });
    for (const totalIterations of [100, 110, 170]) {
      const more = {
        scheduler,
        search: { seed: 1 },
        confirm: { top: 2, seeds: 2 },
        budget: { iterations: 9, totalIterations, parallel: 2 },
      };
      const { status } = (await runLocal(launch({ float: { min: 0, max: 1 } }, more, { home, files: {} }))).experiment;
      expect(status.used.iterations).toBeLessThanOrEqual(totalIterations);
      expect(status.confirmed).toHaveLength(2);
    }
  },
);

test('add queues a trial and raises the budget, and both last when the file runs again', async () => {
  const file = launch(
    { float: { min: 0, max: 9 } },
    { search: { seed: 1, initial: [{ x: 1 }] }, budget: { trials: 2 } },
  );
  const { dir, home } = await runLocal(file);
  for (const [word, cause] of [
    ['x=10', 'outside the range'],
    ['y=1', 'no parameter is named'],
    ['x=a', 'takes a number'],
    ['x', 'NAME=VALUE'],
  ])
    expect(await tunelet(['add', dir, word])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  expect(await tunelet(['add', dir, 'x=7e0'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('budget.trials is now 3'),
  });
  const again = await runLocal({ ...file, home });
  expect([xs(again).length, xs(again)[2], again.experiment.status.best.value]).toEqual([3, 7, 0]);

  file.spec.search.initial.push({ x: 8 });
  const noRoom = await runLocal({ ...file, home });
  expect([xs(noRoom).length, reasons(noRoom)]).toEqual([3, expect.arrayContaining(['PointsNotRun'])]);
  file.spec.budget.trials = 4;
  expect(xs(await runLocal({ ...file, home })).slice(2)).toEqual([7, 8]);
  file.spec.search.initial[0].x = 2;
  expect(await runLocal({ ...file, home })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('spec.search.initial'),
  });
});

test('a changed file is handed to the run that is using the folder', async () => {
  const folder = temporaryFolder({ fixed: '' });
  const steered = (max, parallel = 4) => ({
    files: { 'train.mjs': STEERED },
    spec: launch({ int: { min: 1, max } }, { config: { folder }, budget: { parallel } }).spec,
  });
  const run = startLocal(steered(2));
  await run.until(({ trials }) => trials[1]?.status?.iteration > 0);
  const { home } = run;
  expect((await runLocal({ ...steered(2, 1), home })).stderr).toContain('spec.budget.parallel: cannot change while');
  const second = startLocal({ ...steered(3), home });
  await run.until(({ trials }) => trials[2]?.status?.iteration > 0);
  writeFileSync(join(folder, 'go'), '');
  for (const ended of [await run.done, await second.done])
    expect([ended.code, xs(ended)], ended.stderr).toEqual([0, [1, 2, 3]]);
});

test('confirm names the best mean, its gain over the defaults, and those that are too close to tell', async () => {
  const x = { choice: [5, 6.99, 7, 7.01, 9], default: 5 };
  const noisy = (seeds) => launch(x, { config: { kind: 'noisy' }, search: { seed: 2 }, confirm: { top: 3, seeds } });
  const run = await runLocal(noisy(3));
  const { best, defaults, confirmed } = run.experiment.status;
  const repeatsOf = (name) =>
    run.trials.filter(({ spec }) => `test-${spec.confirms}` === name).map(({ status }) => status.value);
  const values = repeatsOf(best.trial);
  const mean = values.reduce((sum, value) => sum + value) / 3;
  expect([run.trials.length, new Set(values).size]).toEqual([5 + 4 * 3, 3]);
  expect(best.mean).toBeCloseTo(mean, 12);
  expect(best.standardError).toBeCloseTo(
    Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / 6),
    12,
  );
  expect(confirmed.map((one) => one.mean)).toEqual(confirmed.map((one) => one.mean).sort((a, b) => a - b));
  expect(defaults).toMatchObject({
    trial: 'test-0',
    gain: expect.closeTo(confirmed[3].mean - mean, 12),
    gainError: expect.any(Number),
  });
  expect(reasons(run)).toEqual(['WinnerUnclear']);
  expect(run.stderr).toMatch(/Best: loss = \S+ ± \S+ on new seeds/);
  expect(JSON.parse((await tunelet(['results', run.dir, '-o', 'json'])).stdout)[0].trial).toBe(best.trial);
  expect((await runLocal({ ...noisy(4), home: run.home })).trials).toHaveLength(5 + 4 * 4);
});

test('confirm, added after the end, warns of a trainable that ignores its seed', async () => {
  const { home } = await runLocal(launch({ choice: [1, 2] }));
  const run = await runLocal(launch({ choice: [1, 2] }, { confirm: { top: 2, seeds: 2 } }, { home }));
  expect([xs(run), reasons(run)]).toEqual([[1, 2, 2, 1, 2, 1], ['SeedUnused']]);
});

test('list, results and report cover several runs; export copies one; delete removes only what a run wrote', async () => {
  const a = await runLocal(launch({ choice: [1, 6] }, {}, { name: 'a' }));
  const b = await runLocal(launch({ choice: [7, 3] }, {}, { name: 'b', home: a.home }));
  const json = async (...args) => JSON.parse((await tunelet([...args, '-o', 'json'])).stdout);
  expect(await json('list', dirname(a.dir))).toMatchObject([
    { name: 'b', phase: 'Succeeded', finished: 2, best: 0 },
    { name: 'a', best: 1 },
  ]);
  expect((await json('results', a.dir, b.dir)).map(({ experiment, value }) => `${experiment}${value}`)).toEqual([
    'b0',
    'a1',
    'b16',
    'a36',
  ]);
  await tunelet(['report', a.dir, b.dir], { cwd: a.home });
  expect(readFileSync(join(a.home, 'a-comparison-report.html'), 'utf8')).toContain('"name":"b-1"');

  const copy = join(a.home, 'copy');
  expect((await tunelet(['export', a.dir, '--to', join(a.dir, 'in')])).code).toBe(2);
  expect((await tunelet(['export', a.dir, '--to', copy])).code).toBe(0);
  expect((await tunelet(['export', b.dir, '--to', copy])).stderr).toContain('is not empty');
  writeFileSync(join(a.dir, 'notes.txt'), '');
  expect((await tunelet(['delete', a.dir, join(a.home, 'absent')])).code).toBe(2);
  expect((await tunelet(['delete', a.dir, b.dir])).code).toBe(0);
  expect([readdirSync(a.dir), existsSync(b.dir)]).toEqual([['notes.txt'], false]);
  expect((await tunelet(['logs', copy])).stdout).toBe('x is 6\n');
  expect(await json('results', copy, '--steps')).toHaveLength(2);
});
