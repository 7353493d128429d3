import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { seeded } from '../../../operator/search/random-source.ts';
import { Space } from '../../../operator/search/space/space.ts';
import { TOOLS } from '../../../scripts/paths.ts';
import type { Optuna } from './optuna.ts';
import type { Problem } from './problems/problem.ts';
import { runStudy, TRIALS } from './study.ts';

/** Changes when the problem does: its space, its noise, or its value at a few fixed points. */
function fingerprint(problem: Problem): string {
  const space = new Space(problem.parameters);
  const random = seeded('fingerprint');
  const probes = Array.from({ length: 8 }, () => problem.loss(space.decode(space.draw(random))).toPrecision(8));
  const identity = JSON.stringify([problem.name, problem.parameters, problem.noise, probes, TRIALS]);
  return createHash('sha256').update(identity).digest('hex').slice(0, 12);
}

/** Optuna's result for a seed. Its runs are most of the benchmark's cost, so they are kept for each version. */
export async function peerRuns(
  optuna: Optuna,
  sampler: string,
  problem: Problem,
  parallel: number,
): Promise<(seed: number) => Promise<number>> {
  const folder = join(TOOLS, 'search-bench', `optuna-${await optuna.call<string>('version')}`);
  mkdirSync(folder, { recursive: true });
  const stem = `${sampler}-${fingerprint(problem)}-${parallel}`;
  return async (seed) => {
    const file = join(folder, `${stem}-${seed}.json`);
    if (existsSync(file)) return JSON.parse(readFileSync(file, 'utf8')) as number;
    const value = await runStudy(problem, await optuna.tuner(sampler, problem.parameters, seed), parallel, seed);
    writeFileSync(file, JSON.stringify(value));
    return value;
  };
}
