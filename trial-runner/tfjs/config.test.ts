import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { resolveConfig } from './config.ts';
import { folder } from './fixtures/blobs.ts';

const BASE = `
optimizer: {lr: 0.5}
model: {units: [1, 2], dropout: 0.1}
heads: [{dropout: 0.2, size: 3}]
TRAIN.EPOCHS: 4
`;

function resolve(given, overlay, text = BASE) {
  const baseFile = join(folder(), 'base.yaml');
  writeFileSync(baseFile, text);
  return resolveConfig(given, { defaults: { batchSize: 7, optimizer: { name: 'sgd', lr: 9 } }, baseFile, overlay });
}

test('by path: maps merge, dots nest, and a dotted key that exists is not split', async () => {
  const given = { 'model.units.1': 9, model: { dropout: null }, 'new.deep.key': 1, 'TRAIN.EPOCHS': 5 };
  expect(await resolve(given, 'path')).toMatchObject({
    batchSize: 7,
    optimizer: { name: 'sgd', lr: 0.5 },
    model: { units: [1, 9], dropout: null },
    heads: [{ dropout: 0.2 }],
    new: { deep: { key: 1 } },
    'TRAIN.EPOCHS': 5,
  });
});

test('by key: each key of that name is overwritten, in lists too', async () => {
  expect(await resolve({ dropout: null, units: [7], lr: 0.1, seed: 3 }, 'key')).toMatchObject({
    seed: 3,
    optimizer: { name: 'sgd', lr: 0.1 },
    model: { units: [7], dropout: null },
    heads: [{ dropout: null, size: 3 }],
  });
});

test("a trainer's changes to its config do not reach what it was given", async () => {
  const given = { extra: { list: [1] } };
  (await resolve(given, 'path')).extra.list.push(2);
  expect(given).toEqual({ extra: { list: [1] } });
});

test.each([
  [{ dropuot: 0 }, 'key', BASE, 'has no key "dropuot" at any depth'],
  [{ 'optimizer.lr.start': 0 }, 'path', BASE, 'optimizer.lr.start leads through lr, which is 0.5'],
  [{ 'model.units.5': 0 }, 'path', BASE, 'model.units.5 leads into a list of 2'],
  [{ '__proto__.polluted': 1 }, 'path', BASE, 'is not a usable key'],
  [{}, 'path', '- a list', 'base.yaml: its top level is not a map'],
  [{}, 'path', 'a: [', 'base.yaml: Flow sequence'],
])('%j by %s is refused', async (given, overlay, text, message) => {
  await expect(resolve(given, overlay, text)).rejects.toThrow(message);
});
