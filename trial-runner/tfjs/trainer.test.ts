import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Blobs, folder, saved, started, steps } from './fixtures/blobs.ts';
import { arraySplit, readSafetensors, Trainer, tf, writeSafetensors } from './index.ts';

const kernel = (trainer) => [...trainer.model.getLayer('output').getWeights()[0].dataSync()];

/** Unnamed layers, state that is not trained, a regularizer and dropout. */
class Handmade extends Blobs {
  buildModel() {
    const first = tf.layers.dense({ inputShape: [2], units: 6, kernelRegularizer: tf.regularizers.l2({ l2: 0.01 }) });
    const layers = [
      first,
      tf.layers.batchNormalization(),
      tf.layers.dropout({ rate: 0.3 }),
      tf.layers.dense({ units: 3 }),
    ];
    return tf.sequential({ layers });
  }
}

test('it learns, and reports the configured metrics of each split', async () => {
  const results = await steps(await started({ evaluate: ['train', 'val'], epochsPerIteration: 5 }), 4);
  expect(Object.keys(results[3])).toEqual([
    'loss',
    'lr',
    'epoch',
    'train/loss',
    'train/accuracy',
    'val/loss',
    'val/accuracy',
  ]);
  expect(results[3]['val/accuracy']).toBeGreaterThan(0.9);
});

test('the hooks run in order, and may change the config and the metrics', async () => {
  const calls = [];
  class Recording extends Blobs {}
  const around = (name) => [`before${name}`, `after${name}`];
  const building = ['Dataset', 'Model', 'Loss', 'Optimizer', 'Schedule'].flatMap(around);
  for (const hook of [...building, ...around('Training'), ...around('Iteration')]) {
    Recording.prototype[hook] = async function (metrics) {
      await new Promise(setImmediate);
      calls.push(hook);
      if (hook === 'beforeOptimizer') this.config.optimizer.lr = 0.5;
      if (metrics) metrics.added = 1;
    };
  }
  const trainer = await started({}, Recording);
  expect((await steps(trainer, 2))[1]).toMatchObject({ lr: 0.5, added: 1 });
  await trainer.cleanup();
  await trainer.cleanup();
  expect(calls).toEqual([
    ...building,
    'beforeTraining',
    ...around('Iteration'),
    ...around('Iteration'),
    'afterTraining',
  ]);
});

test('the first iteration is longer by the warm-up, and the rate ramps up and decays by epochs', async () => {
  const schedule = { name: 'step', every: 6, factor: 0.1, rampEpochs: 10 };
  const results = await steps(
    await started({ epochsPerIteration: 2, warmupEpochs: 3, batchesPerEpoch: 1, schedule }),
    4,
  );
  expect(results.map((it) => it.epoch)).toEqual([5, 7, 9, 11]);
  expect(results.map((it) => it.lr / 0.02)).toEqual([0.45, 0.065, 0.085, 0.1].map((it) => expect.closeTo(it, 12)));
});

describe('seeding', () => {
  test('one seed gives one run, also beside another trainer, and the data is the same for all seeds', async () => {
    const trainers = [await started({}, Handmade), await started({ seed: 1 }, Handmade, { seed: 9 })];
    const other = await started({}, Handmade, { seed: 2 });
    const [first, second, third] = await Promise.all([...trainers, other].map((trainer) => steps(trainer, 3)));
    expect(second).toEqual(first);
    expect(third[0].loss).not.toBe(first[0].loss);
    const example = (trainer) => trainer.data.val.batch(Int32Array.of(0)).inputs.arraySync();
    expect(example(other)).toEqual(example(trainers[0]));
  });

  test('the debug dump contains the true first weights, draws and examples, and changes nothing', async () => {
    const seen = {};
    class Watching extends Blobs {
      beforeIteration() {
        seen.firstDraws ??= Array.from({ length: 8 }, Math.random);
        const { batch } = this.data.train;
        this.data.train.batch = (indices) => {
          seen.firstExamples ??= [...indices.slice(0, 8)];
          return batch(indices);
        };
      }
    }
    const trainer = await started({ debug: true }, Watching);
    const initial = kernel(trainer).slice(0, 8);
    const result = await trainer.step();
    const dump = JSON.parse(readFileSync(join(trainer.context.logDir, 'debug.json'), 'utf8'));
    expect(dump).toMatchObject({ seed: 1, ...seen, firstWeights: { 'output/kernel': initial } });
    expect(await (await started()).step()).toEqual(result);
  });
});

describe('checkpoints', () => {
  test.each([{ name: 'adam' }, { name: 'sgd', momentum: 0.9 }, { name: 'rmsprop' }])(
    '$name resumes to the same bits',
    async (optimizer) => {
      // Three batches an epoch, so the checkpoint falls in the middle of a pass.
      const config = { optimizer, batchesPerEpoch: 3, warmupEpochs: 1, schedule: { name: 'cosine', epochs: 6 } };
      const whole = await started(config, Handmade);
      await steps(whole, 2);
      const resumed = await started(config, Handmade);
      await resumed.loadCheckpoint(await saved(whole));
      expect(await steps(resumed, 3)).toEqual(await steps(whole, 3));
      expect(resumed.fingerprint()).toBe(whole.fingerprint());
    },
  );

  test.each(['before', 'after'])('a new rate that is set %s the load moves the weights by that much', async (when) => {
    const config = (lr) => ({ optimizer: { lr }, batchesPerEpoch: 1 });
    const donor = await started(config(0.01));
    await steps(donor, 3);
    const child = await started(config(when === 'before' ? 0.03 : 0.01));
    await child.loadCheckpoint(await saved(donor));
    if (when === 'after') expect(await child.resetConfig(config(0.03))).toBe(true);
    const start = kernel(donor);
    expect(kernel(child)).toEqual(start);
    await donor.step();
    expect(await child.step()).toMatchObject({ lr: 0.03, epoch: 4 });
    const moves = (trainer) => kernel(trainer).map((weight, index) => weight - start[index]);
    expect(Math.max(...moves(donor))).toBeGreaterThan(0.005);
    expect(moves(child)).toEqual(moves(donor).map((move) => expect.closeTo(3 * move, 5)));
  });

  test("another optimizer takes the weights and none of the donor's moments", async () => {
    const donor = await started();
    await donor.step();
    const child = await started({ optimizer: { name: 'rmsprop' } });
    await child.loadCheckpoint(await saved(donor));
    expect(child.fingerprint()).toBe(donor.fingerprint());
    expect(child.optimizer.state()).toEqual({ name: 'rmsprop', updates: 0, slots: new Map() });
  });

  test('a checkpoint opens with only its own config', async () => {
    const trainer = await started({ model: { units: [5, 4] } });
    const result = await trainer.step();
    const opened = new Blobs();
    await opened.open(await saved(trainer));
    expect(opened.score(opened.data.val)).toEqual({ loss: result['val/loss'], accuracy: result['val/accuracy'] });
    await opened.cleanup();
  });

  test('a checkpoint of another model, a damaged one and a missing one are refused with the cause', async () => {
    const trainer = await started();
    const wider = await saved(await started({ model: { units: [9] } }));
    await expect(trainer.loadCheckpoint(wider)).rejects.toThrow('hidden0/kernel is [2,9], not [2,8]');
    await expect(trainer.loadCheckpoint(folder())).rejects.toThrow('it has no trainer.json');
    const file = join(wider, 'model.safetensors');
    writeFileSync(file, readFileSync(file).subarray(0, -4));
    await expect(trainer.loadCheckpoint(wider)).rejects.toThrow(`${file} as safetensors: output/bias is truncated`);
  });
});

describe('resetConfig', () => {
  test('another trial starts as it would in a fresh process, on the same data', async () => {
    const trainer = await started();
    await steps(trainer, 2);
    const { data } = trainer;
    Object.assign(trainer.context, { trialId: 'b', seed: 2 });
    expect(await trainer.resetConfig({ model: { units: [4] } })).toBe(true);
    expect(trainer.data).toBe(data);
    expect(await steps(trainer, 2)).toEqual(
      await steps(await started({ model: { units: [4] } }, Blobs, { seed: 2 }), 2),
    );
  });

  test('a changed data set is rebuilt; another device, or weights that no longer fit, are declined', async () => {
    const trainer = await started();
    const { data } = trainer;
    expect(await trainer.resetConfig({ dataset: { fold: 2 } })).toBe(true);
    expect(trainer.data).not.toBe(data);
    expect(await trainer.resetConfig({ device: 'js' })).toBe(false);
    expect(await trainer.resetConfig({ model: { units: [4] } })).toBe(false);
  });
});

describe('pretrained weights', () => {
  test('what fits is loaded, and a frozen layer stays as it is', async () => {
    class Frozen extends Blobs {
      afterModel() {
        this.model.getLayer('hidden0').trainable = false;
      }
    }
    const source = await started({ seed: 4 });
    const trainer = await started({ pretrained: await saved(source), model: { units: [8, 5] } }, Frozen);
    const head = kernel(trainer);
    await trainer.step();
    const body = (it) => it.model.getLayer('hidden0').getWeights()[0].arraySync();
    expect(body(trainer)).toEqual(body(source));
    expect(kernel(trainer)).not.toEqual(head);
  });

  test('a model.json of TensorFlow.js loads, though its layers were numbered differently', async () => {
    const source = await started({ seed: 4 }, Handmade);
    await source.step();
    const dir = folder();
    await source.model.save({
      async save({ weightSpecs, weightData }) {
        writeFileSync(join(dir, 'weights.bin'), new Uint8Array(weightData));
        writeFileSync(
          join(dir, 'model.json'),
          JSON.stringify({ weightsManifest: [{ paths: ['weights.bin'], weights: weightSpecs }] }),
        );
      },
    });
    expect((await started({ pretrained: join(dir, 'model.json') }, Handmade)).fingerprint()).toBe(source.fingerprint());
    await expect(started({ pretrained: join(dir, 'model.json') })).rejects.toThrow(/no weight in .* fits the model/);
  });

  test('unnamed layers are exported under names that count within the model', async () => {
    const tensors = await readSafetensors(join(await saved(await started({}, Handmade)), 'model.safetensors'));
    expect([...tensors.keys()]).toEqual(
      expect.arrayContaining(['dense/kernel', 'batch_normalization/moving_mean', 'dense_1/bias']),
    );
  });
});

describe('stopping', () => {
  test('a loss that is not finite ends the trial, and no metric looks good', async () => {
    const result = await (await started({ optimizer: { name: 'sgd', lr: 1e38 }, epochsPerIteration: 50 })).step();
    expect(result).toMatchObject({ done: true, 'val/accuracy': Number.NaN });
    expect(result.epoch).toBeLessThan(50);
  });

  test('a loss at the threshold ends it', async () => {
    const results = await steps(await started({ stopAtLoss: 0.6 }), 12);
    expect(results.map((it) => it.done === true)).toEqual(results.map((it) => it.loss <= 0.6));
    expect([results[0].done, results[11].done]).toEqual([undefined, true]);
  });
});

test('no tensor leaks over 1,000 steps, with saves, loads and resets among them', async () => {
  const before = tf.memory().numTensors;
  const config = { batchesPerEpoch: 1, batchSize: 30, model: { dropout: 0.1 }, optimizer: { clipNorm: 1 } };
  const trainer = await started(config);
  await trainer.step();
  const held = tf.memory().numTensors;
  for (let round = 0; round < 4; round++) {
    await steps(trainer, 250);
    await trainer.loadCheckpoint(await saved(trainer));
    await trainer.resetConfig(config);
  }
  expect(trainer.iteration).toBe(1001);
  expect(tf.memory().numTensors).toBe(held);
  await trainer.cleanup();
  expect(tf.memory().numTensors).toBe(before);
});

test.each([
  ['cnn', [6, 2], 'sigmoidCrossEntropy'],
  ['cnn', [4, 4, 1], 'huber'],
  ['mlp', [4, 3], 'meanAbsoluteError'],
  ['mlp', [5], 'meanSquaredError'],
])('%s on %j learns under %s, from a shared file and with no subclass', async (name, shape, loss) => {
  const width = shape.reduce((a, b) => a * b);
  const labels = Uint8Array.from({ length: 16 }, (_, index) => index % 2);
  const inputs = {
    shape: [16, ...shape],
    data: Uint8Array.from({ length: 16 * width }, (_, at) => 200 * labels[Math.floor(at / width)]),
  };
  const sharedDir = folder();
  await writeSafetensors(
    join(sharedDir, 'data'),
    new Map([
      ['train/inputs', inputs],
      ['train/targets', { shape: [16], data: labels }],
    ]),
  );
  const dataset = { file: 'data', outputs: 1, scale: 1 / 200 };
  const config = {
    dataset,
    model: { name, units: 8 },
    loss: { name: loss },
    optimizer: { lr: 0.02 },
    epochsPerIteration: 1,
  };
  const results = await steps(await started(config, Trainer, { sharedDir }), 25);
  expect(results[24].loss).toBeLessThan(results[0].loss / 2);
});

test.each([
  [{ batchSize: 0 }, 'config.batchSize:'],
  [{ optimizer: { lr: 'fast' } }, 'config.optimizer.lr:'],
  [{ optimizer: { name: 'adamant' } }, 'config.optimizer.name: there is no "adamant". Choose from sgd, rmsprop, adam.'],
  [{ optimizer: { momentum: 0.9 } }, 'config.optimizer: Unrecognized key: "momentum"'],
  [{ schedule: { name: 'cosine' } }, 'config.schedule.epochs:'],
  [{ model: { name: 'cnn' } }, 'not [2]'],
  [{ loss: { name: 'huber' } }, 'config.metrics: accuracy needs classes'],
  [{ metrics: ['auc'] }, 'config.metrics: there is no "auc"'],
  [{ pretrained: '/nowhere/weights' }, '/nowhere/weights'],
])('%j is refused, naming the cause', async (config, message) => {
  await expect(started(config)).rejects.toThrow(message);
});

test('a label beyond the classes, and unequal numbers of inputs and targets, are refused', async () => {
  class TooFew extends Blobs {
    buildDataset() {
      return { ...super.buildDataset(), outputs: 2 };
    }
  }
  await expect((await started({}, TooFew)).step()).rejects.toThrow("A target is 2, but the model's classes are 0 to 1");
  const zeros = (size) => ({ shape: [size], data: new Uint8Array(size) });
  expect(() => arraySplit(zeros(3), zeros(2))).toThrow('There are 3 inputs, but 2 targets');
});
