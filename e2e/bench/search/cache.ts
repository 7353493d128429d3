import { createHash } from 'node:crypto';
import { existsSync, globSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { seeded } from '../../../operator/search/random-source.ts';
import { Space } from '../../../operator/search/space/space.ts';
import { ROOT, TOOLS } from '../../../scripts/paths.ts';
import type { Problem } from './problems/problem.ts';
import { runStudy, TRIALS, type Tuner } from './study.ts';

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 12);
}

/** Changes when the problem does: its space, its noise, or its value at a few fixed points. */
function fingerprint(problem: Problem): string {
  const space = new Space(problem.parameters);
  const random = seeded('fingerprint');
  const probes = Array.from({ length: 8 }, () => problem.loss(space.decode(space.draw(random))).toPrecision(8));
  const identity = JSON.stringify([problem.name, problem.parameters, problem.noise, probes, TRIALS]);
  return digest(identity);
}

/** Changes with any edit of the search's source. */
export function searchVersion(): string {
  const files = globSync(join(ROOT, 'operator/search/**/*.ts')).filter(
    (file) => !/\.test\.ts$|\/fixtures\//.test(file),
  );
  return digest(
    files
      .sort()
      .map((file) => readFileSync(file, 'utf8'))
      .join(),
  );
}

type Run = (version: string, name: string, seed: number, start: () => Tuner | Promise<Tuner>) => Promise<number>;

/** Results are kept, so that a benchmark of hours can be interrupted, and Optuna runs only once for each version. */
export function cachedRuns(problem: Problem, parallel: number): Run {
  const stem = `${fingerprint(problem)}-${parallel}`;
  return async (version, name, seed, start) => {
    const file = join(TOOLS, 'search-bench', version, `${name}-${stem}-${seed}.json`);
    if (existsSync(file)) return JSON.parse(readFileSync(file, 'utf8')) as number;
    const value = await runStudy(problem, await start(), parallel, seed);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, JSON.stringify(value));
    return value;
  };
}
