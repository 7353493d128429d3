import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { DOCUMENTED_SCRIPT } from '../../trial-runner/runner/hosts/fixtures/documented-script.ts';
import { resultsOf, runLocal, tunelet } from './harness.ts';

// The model that a user downloads has scored the value that they were shown, or they are told that it has not.

const SCORE = { metric: 'score', mode: 'max' };
const shell = (script) => ({ command: ['sh', '-c', script, 'sh', '{{by}}', '{{trial.dir}}'] });
const rates = (...all) => ({
  parameters: [{ name: 'by', int: { min: 1, max: 1000 } }],
  search: { algorithm: 'random', seed: 1, initial: all.map((by) => ({ by })) },
});
const reasons = ({ experiment }) => experiment.status.warnings?.map(({ reason }) => reason) ?? [];

/** What the downloaded model scores, and what `download` said. */
async function download({ dir, home }, ...flags) {
  const to = join(home, 'downloaded');
  const { stderr } = await tunelet(['download', dir, '--to', to, ...flags]);
  const file = join(to, 'score');
  return { score: existsSync(file) ? Number(readFileSync(file, 'utf8')) : undefined, stderr };
}

const FIVE_EPOCHS = DOCUMENTED_SCRIPT.replace(
  /while :; do\n {2}score/,
  'for _ in $(seq "$((TUNELET_ITERATION + 1))" 5); do\n  score',
);

test('a script that ends between two saves has a checkpoint of its last value', async () => {
  const scheduler = { pbt: { interval: 3, synchronous: true, mutate: ['by'], quantile: 0 } };
  const spec = { trainable: shell(FIVE_EPOCHS), objectives: [SCORE], ...rates(10, 1), scheduler };
  const run = await runLocal({ spec: { ...spec, budget: { trials: 2, iterations: 6 } } });
  expect(run.experiment.status.best, run.stderr).toMatchObject({
    value: 50,
    checkpointValue: 50,
    checkpointIteration: 5,
  });
  expect(await download(run)).toEqual({ score: 50, stderr: '' });
  expect(reasons(run)).toEqual([]);
});

describe('a trainable that saves every third epoch', () => {
  const files = {
    'train.py': `
import pathlib, tempfile
from ray import tune

def train(config):
    saved = tune.get_checkpoint()
    first, score = map(int, pathlib.Path(saved.path, "state").read_text().split()) if saved else (0, 0)
    for epoch in range(first, 50):
        score += config["by"]
        with tempfile.TemporaryDirectory() as folder:
            pathlib.Path(folder, "state").write_text(f"{epoch + 1} {score}")
            pathlib.Path(folder, "score").write_text(str(score))
            offer = tune.Checkpoint.from_directory(folder) if epoch % 3 == config["phase"] else None
            tune.report({"score": score}, checkpoint=offer)
`,
  };
  const sparseScript = DOCUMENTED_SCRIPT.replace(
    /\nready\nwhile :; do(.*) {2}ready\n/s,
    '\nepoch=$TUNELET_ITERATION\nwhile :; do$1  epoch=$((epoch + 1))\n  [ $((epoch % 3)) != 0 ] || ready\n',
  );
  const trainables = { function: { python: 'train.py:train' }, command: shell(sparseScript) };
  const base = { objectives: [SCORE], ...rates(1, 2, 30), budget: { trials: 3, parallel: 1, iterations: 9 } };
  const schedulers = [
    { hyperband: {} },
    { asha: { mode: 'Pause' } },
    { pbt: { interval: 2, synchronous: true, mutate: ['by'] } },
    { pbt: { interval: 2, mutate: ['by'] } },
  ];

  test.each(schedulers.flatMap((scheduler) => Object.keys(trainables).map((kind) => [kind, scheduler])))(
    'as a %s finishes under %j, and repeats no epoch',
    async (kind, scheduler) => {
      const run = await runLocal({
        files,
        spec: { ...base, trainable: trainables[kind], config: { phase: 2 }, scheduler },
      });
      const { best, exploits = 0 } = run.experiment.status;
      expect([run.code, reasons(run)], run.stderr).toEqual([0, []]);
      expect(await download(run)).toEqual({ score: best.value, stderr: '' });
      expect(
        resultsOf(run.dir, 2)
          .map(({ iteration }) => iteration)
          .slice(0, 6),
      ).toEqual([1, 2, 3, 4, 5, 6]);
      if (scheduler.pbt) expect(exploits).toBeGreaterThan(0);
      else expect(run.trials.map(({ status }) => status.iteration)).toEqual([3, 3, 9]);
    },
  );

  test('and not its last one is named, with what its checkpoint scored', async () => {
    const spec = { ...base, trainable: trainables.function, config: { phase: 0 }, scheduler: { hyperband: {} } };
    const run = await runLocal({ files, spec });
    expect(run.experiment.status.best, run.stderr).toMatchObject({
      value: 270,
      checkpointValue: 210,
      checkpointIteration: 7,
    });
    expect(reasons(run)).toEqual(['CheckpointBehind']);
    expect(await download(run)).toEqual({ score: 210, stderr: expect.stringContaining('iteration 7, and scored 210') });
    expect((await tunelet(['best', run.dir])).stdout).toContain('which scored 210, not 270');
  });
});

const CLASS = `
import { writeFileSync } from 'node:fs';
export default class {
  score = 0;
  setup(config, context) { this.config = config; this.context = context; }
  resetConfig(config) { this.config = config; return true; }
  step() {
    const { by, scoredEvery = 1 } = this.config;
    this.score += by;
    return (this.context.iteration + 1) % scoredEvery ? { other: 1 } : { score: this.score };
  }
  saveCheckpoint() { return { score: this.score }; }
  loadCheckpoint({ score }) { this.score = score; }
  exportModel(dir) { writeFileSync(dir + '/score', String(this.score)); }
}`;
const ofClass = (spec) =>
  runLocal({ files: { 'train.mjs': CLASS }, spec: { trainable: { node: 'train.mjs' }, objectives: [SCORE], ...spec } });

test('a class that trains on after its last evaluation exports the evaluated model, or says that it cannot', async () => {
  const spec = { ...rates(1), config: { scoredEvery: 3 }, budget: { trials: 1, iterations: 4 } };
  const saved = await ofClass({ ...spec, checkpoints: { every: 3, keep: 1, keepBest: false } });
  expect(await download(saved, '--model')).toEqual({ score: 3, stderr: '' });

  const unsaved = await ofClass(spec);
  expect(reasons(unsaved)).toEqual(['CheckpointBehind']);
  expect(unsaved.experiment.status.best).not.toHaveProperty('checkpointValue');
  expect((await download(unsaved, '--model')).stderr).toContain('iteration 4, where score was not reported');
});

test("a member of a population never starts on another's weights, although resetConfig keeps them", async () => {
  const run = await ofClass({
    ...rates(100, 50, 2, 1),
    scheduler: { pbt: { interval: 2, synchronous: true, mutate: ['by'] } },
    workers: { reuse: 'Process' },
    budget: { trials: 4, parallel: 2, iterations: 4 },
  });
  expect([0, 1, 2, 3].map((trial) => resultsOf(run.dir, trial)[0].metrics.score)).toEqual([100, 50, 2, 1]);
});

test('a child that ends with no result after its exploit fails by name, and gets another donor', async () => {
  // Only the first child thinks that its training is over.
  const script = DOCUMENTED_SCRIPT.replace('\nready\n', '\nready\n[ "$TUNELET_ITERATION" != 2 ] || exit 0\n');
  const scheduler = { pbt: { interval: 2, synchronous: true, quantile: 0.5, mutate: ['by'] } };
  const spec = { trainable: shell(script), objectives: [SCORE], ...rates(1, 500), scheduler };

  const replaced = await runLocal({ spec: { ...spec, budget: { trials: 2, iterations: 6 } } });
  expect(replaced.trials[0].status, replaced.stderr).toMatchObject({
    phase: 'Succeeded',
    exploitCount: 2,
    iteration: 6,
  });
  expect(reasons(replaced)).toEqual(['NoResultAfterExploit']);

  const tooLate = await runLocal({ spec: { ...spec, budget: { trials: 2, iterations: 4 } } });
  expect(tooLate.trials[0].status).toMatchObject({ phase: 'Failed', reason: 'NoResultAfterExploit' });
});

describe('a plain command that saves at its end', () => {
  const epochs = (factors, save = 'echo $score > "$2/score"') =>
    shell(`for factor in ${factors}; do score=$((factor * $1)); echo score=$score; done; sleep 0.3; ${save}`);

  test('saves when the budget equals its epochs', async () => {
    const spec = { trainable: epochs('1 2 3'), objectives: [SCORE], ...rates(5, 1), scheduler: { asha: {} } };
    const run = await runLocal({ spec: { ...spec, budget: { trials: 2, iterations: 3 } } });
    expect([(await download(run)).score, run.experiment.status.best.value, reasons(run)]).toEqual([15, 15, []]);
  });

  test.each([
    ['the budget', SCORE, 2, 'budget.iterations'],
    ['the goal', { ...SCORE, goal: 10 }, 3, 'onGoal: Finish'],
    ['its peak', { ...SCORE, scope: 'best' }, 3, 'scope: last'],
  ])('is named when its value is from %s, before its end', async (_, objective, iterations, advice) => {
    const run = await runLocal({
      spec: { trainable: epochs('1 3 2'), objectives: [objective], ...rates(5), budget: { trials: 1, iterations } },
    });
    expect([run.experiment.status.best.value, reasons(run)]).toEqual([15, ['ModelUnchecked']]);
    expect((await download(run)).stderr).toContain(advice);
  });

  test('is named by download when its last value was not its best', async () => {
    const run = await runLocal({
      spec: { trainable: epochs('1 3 2'), objectives: [SCORE], ...rates(5), budget: { trials: 1 } },
    });
    expect((await download(run)).stderr).toContain('ended with score = 10, and had 15 at iteration 2');
  });

  test('is named when it trained on after its last score', async () => {
    const trainable = shell('echo epoch=4 score=1; echo epoch=5 loss=1');
    const run = await runLocal({ spec: { trainable, objectives: [SCORE], ...rates(5), budget: { trials: 1 } } });
    expect(reasons(run)).toEqual(['ModelUnchecked']);
    expect((await download(run)).stderr).toContain('from epoch 4 to 5');
  });

  test('under onGoal: Finish runs to its end, while the others stop and no trial starts', async () => {
    // The winner goes on only once the other trial has been stopped.
    const script = `
      [ $1 = 5 ] || { trap 'touch "$TUNELET_SHARED_DIR/stopped"; exit' TERM; touch "$TUNELET_SHARED_DIR/started"; while :; do echo score=1; sleep 0.1; done; }
      until [ -e "$TUNELET_SHARED_DIR/started" ]; do sleep 0.02; done
      echo score=10
      until [ -e "$TUNELET_SHARED_DIR/stopped" ]; do sleep 0.02; done
      echo score=0; echo score=12; echo 12 > "$2/score"`;
    const run = await runLocal({
      spec: {
        trainable: shell(script),
        objectives: [{ ...SCORE, goal: 10, onGoal: 'Finish' }],
        ...rates(5, 1),
        scheduler: { asha: { minIterations: 2, reductionFactor: 2 } },
        budget: { trials: 9, parallel: 2, iterations: 1e6 },
      },
    });
    expect(run.experiment.status, run.stderr).toMatchObject({ reason: 'GoalReached', best: { value: 12 } });
    expect(run.trials.map(({ status }) => status.reason)).toEqual(['Returned', 'GoalReached']);
    expect([(await download(run)).score, reasons(run)]).toEqual([12, []]);
  });
});

test('download says that a function was ended before the code after its loop', async () => {
  const files = {
    'train.mjs': 'export default async (_, context) => { for (;;) await context.report({ score: 1 }); };',
  };
  const spec = { trainable: { node: 'train.mjs' }, objectives: [SCORE], budget: { trials: 1, iterations: 2 } };
  expect((await download(await runLocal({ files, spec }))).stderr).toContain('after its training loop has not run');
});
