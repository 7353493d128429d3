import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Values } from '../../../operator/api/parameter.ts';
import type { Algorithm } from '../../../operator/api/spec.ts';
import type { HistoryChange, Observation } from '../../../operator/search/contract.ts';
import { range } from '../../../operator/search/numerics/select.ts';
import { type Random, seeded } from '../../../operator/search/random-source.ts';
import { Space } from '../../../operator/search/space/space.ts';
import { Suggester } from '../../../operator/search/suggester.ts';
import { ROOT } from '../../../scripts/paths.ts';
import { float } from './problems/problem.ts';
import { printTable } from './table.ts';

const PARAMETERS = range(0, 30).map((i) => float(`x${i}`, 0, 1));
const SIZES = [1000, 100_000];
const PARALLEL = 8;
/** How many suggestions are timed. A third as many come before them, to warm the compiler up. */
const TIMED = { gp: 12, tpe: 300, cmaes: 300 };

interface Case {
  rungs: number[];
  /** The chance that a trial is stopped at a rung. */
  stopRate: number;
  objectives: number;
}

const CASES: Record<string, Case> = {
  'no scheduler': { rungs: [], stopRate: 0, objectives: 1 },
  asha: { rungs: [1, 3, 9, 27], stopRate: 2 / 3, objectives: 1 },
  'median, 32 rungs': { rungs: range(1, 33), stopRate: 0.03, objectives: 1 },
  'two objectives': { rungs: [], stopRate: 0, objectives: 2 },
};

function finishedTrial(parameters: Values, { rungs, stopRate, objectives }: Case, random: Random): Observation {
  const positions = Object.values(parameters) as number[];
  const finals = range(0, objectives).map((i) => positions.reduce((sum, x) => sum + (x - 0.3 - 0.4 * i) ** 2, 0));
  const valueAt = (iteration: number): number => (finals[0] as number) * (1 + 1 / iteration) + 0.05 * random.normal();
  const reached = rungs.findIndex(() => random.uniform() < stopRate) + 1;
  const curve = rungs.slice(0, reached || undefined).map((iteration) => ({ iteration, value: valueAt(iteration) }));
  const last = curve.at(-1);
  return last && reached
    ? { parameters, state: 'stopped', values: [last.value], iteration: last.iteration, rungs: curve }
    : { parameters, state: 'complete', values: finals, iteration: 81, rungs: curve };
}

/** Milliseconds of CPU time in all threads for each further trial, after `size` random ones. */
async function measure(algorithm: Algorithm, timed: number, example: Case, size: number): Promise<number> {
  const suggester = new Suggester({ script: pathToFileURL(join(ROOT, 'dist/search-thread.js')) });
  const [search, space, random] = [suggester.open(), new Space(PARAMETERS), seeded('scale')];
  const objectives = range(0, example.objectives).map(
    (i) => ({ metric: `m${i}`, mode: 'min', scope: 'last' }) as const,
  );
  const settings = { kind: 'newTrial' as const, algorithm, seed: 0, parameters: PARAMETERS, objectives, initial: [] };
  const finish = (trial: number, values: Values): HistoryChange => ({
    trial,
    observation: finishedTrial(values, example, random),
  });
  let changes = range(0, size).map((trial) => finish(trial, space.decode(space.draw(random))));
  const running: [number, Values][] = [];
  let start = process.cpuUsage();
  for (let number = size; number < size + (4 * timed) / 3; number++) {
    if (number === size + timed / 3) start = process.cpuUsage();
    const parameters = (await search.answer({ ...settings, number, changes })) as Values;
    changes = [{ trial: number, observation: { parameters, state: 'running', iteration: 0 } }];
    if (running.push([number, parameters]) < PARALLEL) continue;
    for (const [trial, values] of running.splice(random.int(PARALLEL), 1)) changes.push(finish(trial, values));
  }
  const { user, system } = process.cpuUsage(start);
  await suggester.close();
  return (user + system) / 1000 / timed;
}

export async function benchScale(): Promise<void> {
  const rows: string[][] = [];
  for (const algorithm of ['gp', 'tpe', 'cmaes'] as const) {
    for (const [name, example] of Object.entries(CASES)) {
      const row = [algorithm, name];
      for (const size of SIZES) row.push((await measure(algorithm, TIMED[algorithm], example, size)).toFixed(1));
      rows.push(row);
    }
  }
  const columns = ['Algorithm', 'History', ...SIZES.map((size) => `After ${size} trials`)];
  printTable('Milliseconds of CPU time for each further trial with 30 parameters', columns, rows);
}
