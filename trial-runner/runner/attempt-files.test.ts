import { readdirSync } from 'node:fs';
import { expect, it, vi } from 'vitest';
import { attemptDir } from '../protocol/layout.ts';
import { AttemptFiles } from './attempt-files.ts';
import { scratch } from './fixtures/rig.ts';

// As on Mountpoint for S3, where a folder that another node has just created does not make `mkdir` fail.
vi.mock('node:fs', async (original) => {
  const fs = await original();
  return { ...fs, mkdirSync: (path) => fs.mkdirSync(path, { recursive: true }) };
});

it('gives an attempt to one runner, also where creating its folder excludes nobody', () => {
  const root = scratch();
  const [first, second] = [1, 2].map(() => AttemptFiles.claim(root, 0, 0, 'fuse'));
  expect([first, second]).toEqual([expect.any(AttemptFiles), undefined]);
  AttemptFiles.claim(root, 0, 1, 'local');
  expect(readdirSync(attemptDir(root, 0, 1))).toEqual([]);
});
