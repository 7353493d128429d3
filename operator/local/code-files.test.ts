import { expect, test } from 'vitest';
import { folderWith } from '../../cli/fixtures/scratch.ts';
import { readCodeFiles } from './code-files.ts';

const empty = (...paths) => Object.fromEntries(paths.map((path) => [path, '']));
const UNRELATED = empty('plot.py', 'notes.yaml', 'data/a.json', 'outputs/1/.hydra/config.yaml', 'data.csv');

test.each([
  [
    { python: 'app/train.py:train' },
    {
      'app/train.py':
        'import os, util as u  # plot\r\nfrom nets import (\n  small,\n)\nopen("base.yaml"), open("data.csv")',
      'app/nets/small.py': 'from . import layers\nfrom ..shared import x',
      ...empty('app/util.py', 'app/nets/__init__.py', 'app/nets/layers.py', 'app/shared.py', 'base.yaml'),
    },
  ],
  [{ python: 'pkg.train:Model' }, empty('pkg/__init__.py', 'pkg/train.py')],
  [{ command: ['python3', '-m', 'pkg', '--config=a.toml'] }, empty('pkg/__main__.py', 'a.toml')],
  [{ command: ['sh', '-c', 'exec ./run --x'] }, { run: '#!/bin/sh\npython3 "$HERE/größe.py"', 'größe.py': '' }],
  [{ node: './a b.mjs#A' }, { 'a b.mjs': "import './lib/b.js'", 'lib/b.js': "require('../c')", 'c.js': '' }],
  [
    { command: ['python3', 'src/train.py'] },
    {
      'src/train.py': '@hydra.main(config_path="../settings")',
      'settings/model/a.yaml': '_target_: src.net.Net',
      ...empty('settings/config.yaml', 'src/net.py'),
    },
  ],
])('%j has the files that it names, and no others', (trainable, files) => {
  const folder = folderWith({ ...files, ...UNRELATED, 'settings/sweep.yaml': 'apiVersion: tunelet.dev/v1alpha1' });
  const found = readCodeFiles({ trainable, parameters: [] }, folder).map(({ path }) => path);
  expect(found.toSorted()).toEqual(Object.keys(files).toSorted());
});

test('a large file is data, and is not read', () => {
  const folder = folderWith({ 'a.py': 'open("big.json")', 'big.json': ' '.repeat(2 ** 20 + 1) });
  expect(readCodeFiles({ trainable: { python: 'a.py:f' }, parameters: [] }, folder)).toHaveLength(1);
});
