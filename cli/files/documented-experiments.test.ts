import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT } from '../../scripts/paths.ts';
import { fileWith } from '../fixtures/scratch.ts';
import { readExperimentFile } from './experiment-file.ts';

const filesLike = (...patterns) =>
  globSync(patterns, { cwd: ROOT, exclude: ['**/node_modules', '**/tunelet-runs'] }).map((path) => [
    path,
    readFileSync(join(ROOT, path), 'utf8'),
  ]);
const isExperiment = ([, text]) => /^kind: Experiment$/m.test(text) && !/^apiVersion: kubeflow/m.test(text);

const examples = filesLike('examples/**/*.{yaml,yml}').filter(isExperiment);
const blocks = filesLike('README.md', 'docs/**/*.md', 'examples/**/*.md')
  .flatMap(([path, text]) =>
    [...text.matchAll(/^( *)```ya?ml\n(.*?)^\1```/gms)].map(({ 1: indent, 2: block, index }) => [
      `${path}:${text.slice(0, index).split('\n').length}`,
      block.replaceAll(new RegExp(`^${indent}`, 'gm'), ''),
    ]),
  )
  .filter(isExperiment);

it('finds the examples and the blocks', () => {
  expect(examples.map(([path]) => path)).toContain('examples/fashion-mnist/experiment.yaml');
  expect(blocks.length).toBeGreaterThan(0);
});

it.each([...examples, ...blocks])('%s is valid, on a cluster too if it has a template', (_, text) => {
  const place = /^ {2}template:/m.test(text) ? 'cluster' : 'local';
  expect(readExperimentFile(fileWith(text), place).warnings).toEqual([]);
});
