import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../scripts/paths.ts';
import { hasClass, REASONS } from './table.ts';

// The type checker refuses a reason that the table lacks. This is the other direction.
test('every reason in the table is given somewhere in the source', () => {
  const source = globSync('{operator,trial-runner}/**/*.ts', { cwd: ROOT })
    .filter((path) => !/\.test\.ts$|fixtures/.test(path))
    .map((path) => readFileSync(join(ROOT, path), 'utf8'))
    .join('\n');
  const reasons = Object.values(REASONS).flatMap(Object.keys);
  expect(reasons.filter((reason) => !source.includes(`'${reason}'`))).toEqual([]);
});

test('an attempt ends with a reason of one class only, so the class decides what happens next', () => {
  const classes = ['disruption', 'crash', 'volume', 'permanent', 'diverged', 'completed', 'stopped', 'paused'];
  const reasons = classes.flatMap((name) => Object.keys(REASONS[name]));
  expect(reasons).toEqual([...new Set(reasons)]);
});

test.each(['FromALaterRelease', 'constructor', undefined])('%s belongs to no class', (reason) => {
  expect(Object.keys(REASONS).filter((name) => hasClass(reason, name))).toEqual([]);
});
