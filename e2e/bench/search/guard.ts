import type { Values } from '../../../operator/api/parameter.ts';
import { range } from '../../../operator/search/numerics/select.ts';
import type { Table } from './models/dataset.ts';
import { FORMULAS } from './problems/formulas.ts';
import type { Problem } from './problems/problem.ts';
import { smallModels } from './problems/small-models.ts';
import { PythonServer } from './python-server.ts';
import { geometricMean, type Regrets, ratioText } from './ratios.ts';
import { runStudy, TRIALS, type Tuner, tunelet } from './study.ts';
import { printTable } from './table.ts';

async function optuna(python: PythonServer, { parameters }: Problem, seed: number): Promise<Tuner> {
  await python.call('start', 'TPESampler', seed, parameters);
  return { ask: () => python.call<Values>('ask'), tell: (number, value) => python.call('tell', number, value) };
}

/** For `auto`, and then for Optuna's default sampler. */
async function regretsOn(python: PythonServer, problem: Problem, seeds: number): Promise<[number[], number[]]> {
  const [ours, theirs]: [number[], number[]] = [[], []];
  for (const seed of range(0, seeds)) {
    ours.push(await runStudy(problem, tunelet(problem.parameters, seed), seed));
    theirs.push(await runStudy(problem, await optuna(python, problem, seed), seed));
  }
  const minimum = problem.minimum ?? Math.min(...ours, ...theirs);
  const regret = (value: number): number => Math.max(problem.floor, value - minimum);
  return [ours.map(regret), theirs.map(regret)];
}

/** Shows whether a change that suits the public records harms the search elsewhere. */
export async function benchGuard(seeds: number): Promise<void> {
  using python = new PythonServer();
  const groups = {
    Formulas: FORMULAS,
    'Small models': await smallModels((name) => python.call<Table>('dataset', name)),
  };
  const rows: string[][] = [];
  for (const [group, problems] of Object.entries(groups)) {
    const [ours, theirs]: [Regrets, Regrets] = [[], []];
    for (const problem of problems) {
      console.error(problem.name);
      const both = await regretsOn(python, problem, seeds);
      ours.push(both[0]);
      theirs.push(both[1]);
      rows.push([
        problem.name,
        ...both.map((regrets) => geometricMean(regrets).toPrecision(2)),
        ratioText([both[0]], [both[1]]),
      ]);
    }
    rows.push([`**${group}**`, '', '', ratioText(ours, theirs)]);
  }
  printTable(`Regret after ${TRIALS} trials, over ${seeds} seeds`, ['Problem', 'auto', 'TPESampler', 'Ratio'], rows);
}
