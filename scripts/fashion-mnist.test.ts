import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { fetchFashionMnist, setUpFashionMnist } from './fashion-mnist.ts';

const real = await setUpFashionMnist();

async function intact(scratch) {
  cpSync(real, scratch, { recursive: true });
  return scratch;
}

async function tampered(scratch) {
  writeFileSync(join(scratch, 'train-images-idx3-ubyte.gz'), gzipSync('other images'));
  return scratch;
}

function parent() {
  const dir = mkdtempSync(join(tmpdir(), 'tunelet-data-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  return dir;
}

test('after a source with wrong data, the next is tried', async () => {
  const dir = parent();
  await fetchFashionMnist(join(dir, 'data'), [tampered, intact]);
  expect(readdirSync(dir)).toEqual(['data']);
  expect(existsSync(join(dir, 'data/t10k-labels-idx1-ubyte.gz'))).toBe(true);
});

test('when all fail, the error has each cause and nothing is left behind', async () => {
  const dir = parent();
  const fetching = fetchFashionMnist(join(dir, 'data'), [() => Promise.reject(new Error('offline')), tampered]);
  await expect(fetching).rejects.toThrow(
    /offline\ntrain-images-idx3-ubyte.gz has a wrong checksum\n.*FASHION_MNIST_DIR/,
  );
  expect(readdirSync(dir)).toEqual([]);
});
