import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { TRIAL_PHASES } from '../../operator/api/trial.ts';
import { REASONS } from '../../operator/cluster/reasons.ts';
import { ROOT } from '../../scripts/paths.ts';

// Reasons are plain strings outside the cluster's driver. So that a new one cannot slip past, every capitalised string
// in these folders is taken for one, unless it is listed here.
const SOURCES = ['operator/{engine,schedulers,local,api/rules}/**/*.ts', 'trial-runner/runner/*.ts'];
const NO_REASONS = [
  ...TRIAL_PHASES,
  ...['Completed', 'Disrupted', 'Crashed', 'Broken'],
  ...['Complete', 'Stalled', 'True', 'False', 'Normal', 'Warning', 'Experiment', 'Trial'],
  ...['Never', 'Pod', 'Process', 'Pause', 'AfterLoad'],
  ...['RunRefused', 'TimeoutError', 'Volume'],
];

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const words = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);

const inSource = new Set([
  ...Object.keys(REASONS),
  ...globSync(SOURCES, { cwd: ROOT })
    .filter((path) => !/\.test\.ts$|fixtures/.test(path))
    .flatMap((path) => words(read(path), /'((?:[A-Z][a-z]+)+)'/g))
    .filter((word) => !NO_REASONS.includes(word)),
]);
const firstCells = words(read('docs/failure-modes.md'), /^\| (`[^|]+)\|/gm);
const onPage = new Set(firstCells.flatMap((cell) => words(cell, /`(\w+)`/g)));

test('docs/failure-modes.md has a row for each reason in the source', () => {
  expect([...inSource.difference(onPage)]).toEqual([]);
});

test('and no row for a reason that the source lacks', () => {
  expect([...onPage.difference(inSource)]).toEqual([]);
});
