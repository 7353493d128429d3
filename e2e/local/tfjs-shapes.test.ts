import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { ROOT } from '../../scripts/paths.ts';
import { attempt } from '../../scripts/process.ts';
import { attemptDir, OUTPUT_FILE } from '../../trial-runner/protocol/layout.ts';
import { expectLineage } from './fixtures/tfjs/lineage.ts';
import { resultsOf, runLocal, temporaryFolder } from './harness.ts';

const SHAPES = join(ROOT, 'examples/shapes/typescript');

function specOf(shape) {
  const text = readFileSync(join(SHAPES, `${shape}.yaml`), 'utf8');
  return parse(text.replace(/(?:\.\/)?([\w.-]+\.ts)\b/g, `${SHAPES}/$1`)).spec;
}

/** The shape, with the fingerprints of its weights in each result. Each trial is killed once, in its fourth step. */
const watched = (shape) => `
import { existsSync, writeFileSync } from 'node:fs';
import Shape from ${JSON.stringify(join(SHAPES, `${shape}.ts`))};
export default class extends Shape {
  async step() {
    if (this.iteration === 3 && !existsSync('killed')) {
      writeFileSync('killed', '');
      process.kill(process.pid, 'SIGKILL');
    }
    const before = this.fingerprint();
    const rate = this.optimizer.options.lr;
    return Object.assign(await super.step(), { rate, 'weights/before': before, 'weights/after': this.fingerprint() });
  }
}`;

async function surviveRestartAndExploit(shape, rate = 'optimizer/lr') {
  const spec = specOf(shape);
  spec.trainable.node = './watched.mjs';
  const run = await runLocal({ spec, files: { 'watched.mjs': watched(shape) } });
  expect(run.code, run.stderr).toBe(0);
  const ends = run.trials.map(({ status }) => [status.phase, status.iteration, status.failures]);
  expect(ends).toEqual(Array(2).fill(['Succeeded', 6, 1]));
  const inheritances = expectLineage(run.trials, (number) => resultsOf(run.dir, number));
  expect(inheritances.length).toBeGreaterThan(0);
  for (const { exploit, child } of inheritances) expect(child.metrics.rate).toBe(exploit.parameters[rate]);
  for (const { spec } of run.trials) {
    // The restart resumed from a checkpoint, and an iteration that it repeated came out the same.
    const results = resultsOf(run.dir, spec.number);
    expect(results.filter(({ iteration }) => iteration === 1)).toHaveLength(1);
    const thirds = results.filter(({ iteration }) => iteration === 3);
    expect(new Set(thirds.map(({ metrics }) => metrics['weights/after'])).size).toBe(1);
  }
  return run;
}

test('A: long steps under dotted keys end on `done`, and keep their journal across attempts', async () => {
  const { dir, trials } = await surviveRestartAndExploit('long-steps', 'optimizer.lr');
  const results = resultsOf(dir, 0);
  expect(results[0].metrics.epoch).toBe(5);
  expect(results.filter(({ metrics }) => 'val/loss' in metrics).map(({ iteration }) => iteration)).toEqual([2, 4, 6]);
  expect(trials[0].status.reason).toBe('Done');
  expect(readFileSync(join(trials[0].status.logDir, 'journal.txt'), 'utf8')).toMatch(/^epoch 5:[\s\S]*^epoch 15:/m);
});

test('B: a trainer with hooks saves a subfolder, with its config in it', async () => {
  const { experiment, trials } = await surviveRestartAndExploit('hooks');
  const config = parse(readFileSync(join(experiment.status.best.checkpoint, 'epoch-6/config.yaml'), 'utf8'));
  expect(config.optimizer.momentum).toBe(experiment.status.best.parameters['optimizer/momentum']);
  const { metrics } = trials[0].status;
  expect(metrics.gap).toBe(metrics['val/loss'] - metrics.loss);
});

test('B: it trains alone with a progress bar, then tunes itself from those weights', async () => {
  const argv = [process.execPath, join(SHAPES, 'hooks.ts'), 'tune'];
  const { code, stdout, stderr } = await attempt(argv, { cwd: temporaryFolder() });
  expect(code, stderr).toBe(0);
  expect(stderr).toMatch(/█+ 10\/10 .*val\/accuracy=/);
  const alone = Number(/^Alone: ([\d.]+)/.exec(stdout)[1]);
  const tuned = [...stdout.matchAll(/^Tuned: ([\d.]+) with (.*)$/gm)].map(([, loss, given]) => [+loss, given]);
  expect(tuned).toHaveLength(3);
  expect(tuned).toEqual(tuned.toSorted(([a], [b]) => a - b));
  // The lowest rate hardly moves the pretrained weights.
  expect(tuned.find(([, given]) => given.includes('0.0001'))[0]).toBeCloseTo(alone, 1);
});

test('C: with lists and null as choices, it runs under stop rules and logs images', async () => {
  const { code, stderr, experiment, trials } = await runLocal({ file: join(SHAPES, 'no-checkpoint.yaml') });
  expect(code, stderr).toBe(0);
  expect(trials.map(({ status }) => [status.phase, status.reason])).toEqual(Array(4).fill(['Succeeded', 'StopRule']));
  for (const { status } of trials) expect(status.value <= 0.005 || status.iteration === 20).toBe(true);
  expect(experiment.status.best.value).toBeLessThanOrEqual(0.005);
  expect(experiment.status.best.checkpoint).toBeUndefined();
  expect(readdirSync(join(trials[0].status.logDir, 'images'))).toEqual([expect.stringContaining('tfevents')]);
});

test('C: PBT refuses it, because it saves nothing', async () => {
  const { code, experiment } = await runLocal({
    spec: {
      ...specOf('no-checkpoint'),
      parameters: [{ name: 'lr', float: { min: 0.001, max: 0.01 } }],
      scheduler: { pbt: { interval: 1 } },
      budget: { trials: 2, parallel: 1, iterations: 3 },
    },
  });
  expect(code).toBe(1);
  expect(experiment.status.message).toMatch(/saveCheckpoint/);
});

test('D: code from the config runs, a flag stops it, and a trial keeps one W&B run', async () => {
  const { dir, trials } = await surviveRestartAndExploit('config-driven');
  const { metrics } = resultsOf(dir, 0)[0];
  expect(metrics.lr / metrics.rate).toBeCloseTo(1 - 0.4 * (7.5 / 8), 12);
  const runs = trials.map(({ spec, status }) => {
    expect(status.reason).toBe('StopRule');
    const logs = Array.from({ length: spec.attempt + 1 }, (_, at) =>
      join(attemptDir(dir, spec.number, at), OUTPUT_FILE),
    );
    return logs.flatMap((log) => /W&B run (\S+) in/.exec(readFileSync(log, 'utf8'))?.[1] ?? []);
  });
  for (const ids of runs) expect([ids.length > 1, new Set(ids).size]).toEqual([true, 1]);
  expect(runs[0][0]).not.toBe(runs[1][0]);
});

test('E: on prepared data it reports each metric of both splits, dumps its start and exports', async () => {
  const { experiment, trials } = await surviveRestartAndExploit('by-name');
  const names = ['loss', 'rocAuc', 'prAuc', 'mcc', 'f1', 'precision', 'recall', 'spearman'];
  expect(Object.keys(trials[0].status.metrics)).toEqual(
    expect.arrayContaining(names.flatMap((name) => [`train/${name}`, `val/${name}`])),
  );
  const { best } = experiment.status;
  expect(best.value).toBeGreaterThan(0.8);
  const weights = (folder) => readFileSync(join(folder, 'model.safetensors'));
  expect(weights(best.model).equals(weights(best.checkpoint))).toBe(true);
  const dumps = trials.map(({ status }) => JSON.parse(readFileSync(join(status.logDir, 'debug.json'), 'utf8')));
  expect(dumps[0].firstDraws).not.toEqual(dumps[1].firstDraws);
});

test('without the native package a trainer says so and trains, unless it was told to use a GPU', async () => {
  const script = `
import { arraySplit, Trainer } from './tfjs.mjs';
const values = { shape: [2, 1], data: Float32Array.of(0, 1) };
class Line extends Trainer {
  buildDataset = () => ({ train: arraySplit(values, values), inputShape: [1], outputs: 1 });
}
const { history } = await new Line().train({ device: process.argv[2], loss: { name: 'huber' } }, { progress: false });
console.log(history[9].loss < history[0].loss);`;
  const cwd = temporaryFolder({ 'line.mjs': script });
  cpSync(join(ROOT, 'dist/tfjs.js'), join(cwd, 'tfjs.mjs'));
  const install = (name) => {
    mkdirSync(join(cwd, 'node_modules', dirname(name)), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules', name), join(cwd, 'node_modules', name));
  };
  const train = (device, TUNELET_GPUS = '') =>
    attempt([process.execPath, 'line.mjs', device], { cwd, env: { NODE_PATH: '', TUNELET_GPUS } });
  const fallback = (backend) => ({
    stdout: 'true\n',
    stderr: expect.stringMatching(`${backend}.*did not load: neither`),
  });

  install('@tensorflow/tfjs');
  expect(await train('auto')).toMatchObject(fallback('plain JavaScript'));
  expect(await train('gpu')).toMatchObject({ code: 1, stderr: expect.stringContaining('device is gpu, but native') });
  install('@tensorflow/tfjs-backend-wasm');
  expect(await train('auto')).toMatchObject(fallback('WebAssembly'));
  expect(await train('auto', '0.5')).toMatchObject({ code: 1, stderr: expect.stringContaining('asks for a GPU, but') });
  expect(await train('cpu', '0.5')).toMatchObject(fallback('WebAssembly'));
});
