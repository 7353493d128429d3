import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { Blobs, folder, started, steps } from './fixtures/blobs.ts';
import { metrics, readSafetensors, tf, writeSafetensors } from './index.ts';
import { randomStream } from './seeding.ts';

const python = pythonEnvironment('science');

function ask(question, request) {
  const args = [join(import.meta.dirname, 'fixtures/reference.py'), question];
  return JSON.parse(execFileSync(python, args, { input: JSON.stringify(request), encoding: 'utf8' }));
}

function cases() {
  const random = randomStream('cases');
  const below = (limit) => Math.floor(random() * limit);
  const table = (rows, columns, cell) => Array.from({ length: rows }, () => Array.from({ length: columns }, cell));
  const scores = [() => 4 * random() - 2, () => below(3) - 1, () => 0.5, () => -1];
  const labels = (classes) => [() => below(classes), () => Number(random() < 0.1), () => 0, () => 1];
  return [3, 40].flatMap((rows) =>
    scores.flatMap((score) => [
      ...labels(2).map((label) => ({ task: 'binary', targets: table(rows, 1, label), outputs: table(rows, 1, score) })),
      { task: 'binary', targets: table(rows, 3, () => below(2)), outputs: table(rows, 3, score) },
      // Softmax rounds equal logits differently, in ways that depend on the order of a sum, but not with two classes.
      ...labels(2).map((label) => ({
        task: 'multiclass',
        targets: table(rows, 1, label),
        outputs: table(rows, 2, score),
      })),
      { task: 'multiclass', targets: table(rows, 1, () => below(4)), outputs: table(rows, 4, scores[0]) },
      ...scores.map((target) => ({
        task: 'regression',
        targets: table(rows, 1, target),
        outputs: table(rows, 1, score),
      })),
    ]),
  );
}

test('the metrics equal those of scikit-learn and SciPy, with ties and with one class', () => {
  const all = cases();
  const expected = ask('all_scores', all);
  expect(expected).toHaveLength(all.length);
  expect(expected.filter((scores) => scores.rocAuc === null).length).toBeGreaterThan(10);
  for (const [index, example] of all.entries()) {
    for (const [name, value] of Object.entries(expected[index])) {
      const ours = metrics.build({ name }, example.task)(example);
      const where = `${name} of ${JSON.stringify(example)}`;
      if (value === null) expect(ours, where).toBeNaN();
      else expect(ours, where).toBeCloseTo(value, 12);
    }
  }
});

test("Python's safetensors opens an export, and what it writes serves as pretrained weights", async () => {
  const trainer = await started();
  await steps(trainer, 1);
  const dir = folder();
  await trainer.exportModel(dir);
  const to = join(dir, 'python.safetensors');
  const read = ask('copy_safetensors', { from: join(dir, 'model.safetensors'), to });
  const weights = trainer.model.weights.map((it) => [
    it.originalName,
    { shape: it.shape, data: [...it.read().dataSync()] },
  ]);
  expect(read).toEqual(Object.fromEntries(weights));
  expect((await started({ pretrained: to, seed: 5 })).fingerprint()).toBe(trainer.fingerprint());
});

test('mixed types, scalars and empty tensors go to Python and back', async () => {
  const tensors = new Map([
    ['bytes', { shape: [3], data: Uint8Array.of(1, 2, 255) }],
    ['größe', { shape: [], data: Int32Array.of(-7) }],
    ['none', { shape: [0, 2], data: new Float32Array() }],
    ['view', { shape: [1, 2], data: Float32Array.of(9, 0.5, -2).subarray(1) }],
  ]);
  const paths = { from: join(folder(), 'a'), to: join(folder(), 'b') };
  await writeSafetensors(paths.from, tensors);
  expect(ask('copy_safetensors', paths).view).toEqual({ shape: [1, 2], data: [0.5, -2] });
  expect(await readSafetensors(paths.to)).toEqual(tensors);
});

test('TensorBoard reads the images, and the scalars of a standalone run', async () => {
  class Drawing extends Blobs {
    afterIteration() {
      this.logImage('grey', tf.tensor([[0, 0.2, 7]]));
      this.logImage('colour', tf.tensor([1, 2, 3, 4, 5, 6], [2, 1, 3], 'int32'));
    }
  }
  const dir = folder();
  const { history } = await new Drawing().train({}, { dir, iterations: 2, progress: false });
  expect(ask('events', join(dir, 'images')).images).toEqual({
    grey: [1, 2].map((step) => ({ step, size: [1, 3], pixels: [0, 51, 255] })),
    colour: [1, 2].map((step) => ({ step, size: [2, 1], pixels: [1, 2, 3, 4, 5, 6] })),
  });
  expect(ask('events', dir).scalars['val/loss']).toEqual(
    history.map((it, at) => [at + 1, Math.fround(it['val/loss'])]),
  );
});
