import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { Blobs, folder } from './fixtures/blobs.ts';

const checkpoints = (dir) => readdirSync(dir).filter((name) => name.startsWith('checkpoint'));
const train = (config, options, Class = Blobs) => new Class().train(config, { progress: false, ...options });

test('it saves at an interval and at the end, with the config beside the weights', async () => {
  const dir = folder();
  const { history, checkpoint } = await train({ batchSize: 20 }, { dir, iterations: 5, saveEvery: 2 });
  expect(history).toHaveLength(5);
  expect(checkpoints(dir)).toEqual(['checkpoint-2', 'checkpoint-4', 'checkpoint-5']);
  expect(parse(readFileSync(join(checkpoint, 'config.yaml'), 'utf8'))).toMatchObject({ batchSize: 20, seed: 0 });
});

test('a second run resumes from the newest complete checkpoint, as if it had not stopped', async () => {
  const dir = folder();
  await train({}, { dir, iterations: 10, saveEvery: 9 });
  mkdirSync(join(dir, 'checkpoint-11'));
  const whole = await train({}, { dir: folder(), iterations: 12 });
  expect((await train({}, { dir, iterations: 12 })).history).toEqual(whole.history.slice(10));
  expect(await train({}, { dir, iterations: 12 })).toEqual({ history: [], checkpoint: join(dir, 'checkpoint-12') });
});

test('stop() ends the run with a checkpoint, and divergence ends it with none', async () => {
  class Impatient extends Blobs {
    afterIteration() {
      if (this.context.iteration === 2) this.context.stop();
    }
  }
  const dir = folder();
  expect((await train({}, { dir }, Impatient)).checkpoint).toBe(join(dir, 'checkpoint-2'));
  const diverged = await train({ optimizer: { name: 'sgd', lr: 1e38 } }, { dir: folder() });
  expect(diverged).toEqual({ history: [expect.objectContaining({ done: true })], checkpoint: undefined });
});

test('a wrong option is refused, and named', async () => {
  await expect(train({}, { iterations: 0 })).rejects.toThrow('options.iterations:');
});
