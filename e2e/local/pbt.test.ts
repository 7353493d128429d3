import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../../scripts/paths.ts';
import { resultsOf, runLocal, startLocal } from './harness.ts';

const toy = (name) => ({ file: join(ROOT, 'examples/toy', name) });

// Its checkpoint is stamped with its writer, and is opened only when the state is first needed. That can be in a save:
// a rescue is saved again before any step.
const stamped = `
import { readFileSync, writeFileSync } from 'node:fs';
export default class {
  setup(config, context) { Object.assign(this, { config, context, total: 0, from: null }); }
  finishLoad() {
    if (!this.source) return;
    const saved = JSON.parse(readFileSync(this.source + '/state.json', 'utf8'));
    Object.assign(this, { total: saved.total, from: saved.writer, source: undefined });
  }
  async step() {
    this.finishLoad();
    await new Promise((resolve) => setTimeout(resolve, Number(process.env.STEP_MS ?? 0)));
    const before = this.total;
    this.total += this.config.rate > 0.95 ? NaN : this.config.rate;
    return { score: this.total, before, from: this.from, used: this.config.rate };
  }
  saveCheckpoint(dir) {
    this.finishLoad();
    writeFileSync(dir + '/state.json', JSON.stringify({ total: this.total, writer: this.context.trialId }));
  }
  loadCheckpoint(dir) { this.source = dir; }
}`;

const population = (pbt, more = {}) => ({
  files: { 'train.mjs': stamped },
  spec: {
    trainable: { node: 'train.mjs' },
    objectives: [{ metric: 'score', mode: 'max' }],
    parameters: [{ name: 'rate', float: { min: 0.01, max: 0.9 } }],
    search: { seed: 3 },
    scheduler: { pbt },
    budget: { trials: 4, parallel: 2, iterations: 6 },
    ...more,
  },
});

test('the toy problem gives 0.39 with fixed parameters', async () => {
  const { code, experiment } = await runLocal(toy('fixed.yaml'));
  expect(code).toBe(0);
  expect(experiment.status.best.value).toBeCloseTo(0.39, 3);
});

test('the toy problem reaches 1.19 with PBT, and each child continues from its donor', async () => {
  const { code, experiment, trials, dir } = await runLocal(toy('experiment.yaml'));
  expect(code).toBe(0);
  expect(experiment.status.best.value).toBeGreaterThanOrEqual(1.19);
  expect(experiment.status.exploits).toBe(24);
  for (const child of trials) {
    for (const { attempt, donorAttempt, donorIteration, parameters } of child.status.exploits) {
      const donor = resultsOf(dir, 1 - child.spec.number).find(
        (r) => r.attempt === donorAttempt && r.iteration === donorIteration,
      );
      const first = resultsOf(dir, child.spec.number).find((r) => r.attempt === attempt);
      expect(first.iteration).toBe(donorIteration + 1);
      expect(first.metrics.a).toBeCloseTo(donor.metrics.a * (1 - 0.1 * parameters.h0), 12);
      expect(first.metrics.b).toBeCloseTo(donor.metrics.b * (1 - 0.1 * parameters.h1), 12);
    }
  }
});

test("a child has its donor's weights and new parameters, with keep 1 and a loader that reads late", async () => {
  const { code, trials, dir, stderr } = await runLocal(
    population({ interval: 1 }, { checkpoints: { keep: 1, keepBest: false } }),
  );
  expect(code, stderr).toBe(0);
  expect(trials.map((trial) => [trial.status.phase, trial.status.iteration, trial.status.failures])).toEqual(
    Array(4).fill(['Succeeded', 6, undefined]),
  );
  const exploits = trials.flatMap((trial) => (trial.status.exploits ?? []).map((exploit) => ({ trial, ...exploit })));
  expect(exploits.length).toBeGreaterThan(0);
  for (const { trial, attempt, donor, donorAttempt, donorIteration, parameters } of exploits) {
    const source = trials.find((other) => other.metadata.name === donor).spec.number;
    const given = resultsOf(dir, source).find((r) => r.attempt === donorAttempt && r.iteration === donorIteration);
    const first = resultsOf(dir, trial.spec.number).find((r) => r.attempt === attempt);
    expect(first).toMatchObject({
      iteration: donorIteration + 1,
      metrics: { from: donor, before: given.metrics.score, used: parameters.rate },
    });
  }
  const left = readdirSync(join(dir, 'trials'), { recursive: true }).filter((path) => /checkpoint-\d+$/.test(path));
  expect(left.map((path) => join(dir, 'trials', path)).sort()).toEqual(
    trials.map((trial) => trial.status.checkpoint).sort(),
  );
});

test('a member that diverges is replaced', async () => {
  const { code, trials } = await runLocal(
    population(
      { interval: 2, synchronous: true, resample: 0 },
      {
        parameters: [{ name: 'rate', float: { min: 0.01, max: 1 } }],
        search: { seed: 1, initial: [{ rate: 1 }, { rate: 0.2 }] },
        budget: { trials: 2, iterations: 4 },
      },
    ),
  );
  expect(code).toBe(0);
  expect(trials[0].status).toMatchObject({
    phase: 'Succeeded',
    iteration: 4,
    exploits: [{ donor: 'test-1', donorIteration: 2 }],
  });
});

test('a population that could not save trains in full once its code is fixed', async () => {
  const launch = population({ interval: 1 }, { budget: { trials: 3, parallel: 1, iterations: 2 } });
  const broken = await runLocal({ ...launch, files: { 'train.mjs': stamped.replace('saveCheckpoint', 'save') } });
  expect([broken.code, broken.experiment.status.reason]).toEqual([1, 'CannotCheckpoint']);
  const fixed = await runLocal({ ...launch, home: broken.home });
  expect([fixed.code, fixed.experiment.status.trials.succeeded]).toEqual([0, 3]);
});

test('under scope best, a member that has fallen from its peak is replaced, and the peak stays the best', async () => {
  const falling = `export default async ({ rate }, context) => {
    while (true) await context.report({ score: rate > 0.5 ? 9 - 9 * context.iteration : 1 }, { checkpoint: {} });
  }`;
  const { spec } = population(
    { interval: 2, synchronous: true, resample: 0 },
    {
      objectives: [{ metric: 'score', mode: 'max', scope: 'best' }],
      search: { seed: 1, initial: [{ rate: 0.8 }, { rate: 0.2 }] },
      budget: { trials: 2, iterations: 3 },
    },
  );
  const { experiment, trials, stderr } = await runLocal({ spec, files: { 'train.mjs': falling } });
  expect(stderr).toMatch(/^test-0 +Succeeded .* 9 .* rate=0\.8$/m);
  expect(trials.map((trial) => trial.spec.restore?.trial)).toEqual(['test-1', undefined]);
  expect(experiment.status.best).toMatchObject({ trial: 'test-0', value: 9, parameters: { rate: 0.8 } });
  expect(experiment.status.best.checkpoint).toMatch(/attempt-0\/checkpoint-1$/);
});

test('synchronous PBT that is killed and resumed ends as an undisturbed run does, and can be replayed', async () => {
  const launch = population({ interval: 2, synchronous: true, quantile: 0.5 });
  const summary = ({ trials }) =>
    trials.map(({ spec, status }) => [spec.parameters, status.value, status.exploitCount]);
  const undisturbed = await runLocal(launch);

  const first = startLocal({ ...launch, env: { STEP_MS: '100' } });
  await first.until(({ trials }) => trials.some((trial) => trial.spec.restore));
  first.child.kill('SIGKILL');
  await first.done;
  const resumed = await runLocal({ ...launch, home: first.home });
  expect(resumed.code, resumed.stderr).toBe(0);
  expect(summary(resumed)).toEqual(summary(undisturbed));

  const child = undisturbed.trials.find((trial) => trial.status.exploitCount > 0);
  const { trainable, objectives } = launch.spec;
  const scheduler = { replay: { experiment: 'test', trial: child.metadata.name } };
  const replayed = await runLocal({
    name: 'again',
    home: undisturbed.home,
    spec: { trainable, objectives, scheduler },
  });
  expect(replayed.code, replayed.stderr).toBe(0);
  expect(replayed.trials).toHaveLength(1);
  expect(replayed.experiment.status.best).toMatchObject({
    value: child.status.value,
    parameters: child.spec.parameters,
  });
  const saved = join(replayed.experiment.status.best.checkpoint, 'state.json');
  expect(existsSync(saved) && JSON.parse(readFileSync(saved, 'utf8')).writer).toBe('again-0');
});

test('no child trains past the stop rule that ended its donor', async () => {
  const more = {
    search: { seed: 1, initial: [{ rate: 0.1 }, { rate: 0.5 }] },
    stop: [{ metric: 'score', atLeast: 1 }],
    budget: { trials: 2, iterations: 3 },
  };
  const { trials } = await runLocal(population({ interval: 2, synchronous: true }, more));
  expect(trials.map(({ status }) => [status.reason, status.exploitCount])).toEqual([
    ['IterationsReached', undefined],
    ['StopRule', undefined],
  ]);
});
