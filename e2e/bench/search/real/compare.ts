import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { range } from '../../../../operator/search/numerics/select.ts';
import { PythonServer } from '../python-server.ts';
import { geometricMean, overall, type Regrets, ratioText } from '../ratios.ts';
import { printTable } from '../table.ts';
import { type ArmName, armsAt, TRAININGS, TRIALS } from './arms.ts';
import { DEVELOPMENT, type Finished, fileOf, HELD_OUT, loadTask, regretOf, type Task } from './tasks.ts';

export const TASK_SETS = { development: DEVELOPMENT, 'held-out': HELD_OUT, all: [...DEVELOPMENT, ...HELD_OUT] };

export interface RealOptions {
  data: string;
  tasks: keyof typeof TASK_SETS;
  seeds: number;
  gpSeeds: number;
}

/** These also run four trials at a time. */
const IN_PARALLEL: ArmName[] = ['auto', 'TPESampler', 'GPSampler', 'scheduler.auto', 'HyperbandPruner', 'MedianPruner'];

interface Result {
  task: Task;
  /** For each seed. */
  runs: Partial<Record<ArmName, Finished[]>>;
}

async function runArms(task: Task, parallel: number, { seeds, gpSeeds }: RealOptions): Promise<Result> {
  const runs: Result['runs'] = {};
  for (const [name, arm] of Object.entries(armsAt(parallel))) {
    if ((arm.needsCurves && task.iterations === 1) || (parallel > 1 && !IN_PARALLEL.includes(name as ArmName)))
      continue;
    const finished: Finished[] = [];
    for (const seed of range(0, arm.isSlow ? gpSeeds : seeds)) finished.push(await arm.run(task, seed));
    runs[name as ArmName] = finished;
  }
  return { task, runs };
}

/** By name, the figures of a group of tasks that all have the same arms. */
function figuresOf(results: Result[]): Map<string, string> {
  const has = (arm: ArmName): boolean => results[0]?.runs[arm] !== undefined;
  /** After the iterations of so many whole trials. */
  const regrets = (arm: ArmName, trainings = Infinity): Regrets =>
    results.map(({ task, runs }) => (runs[arm] ?? []).map((run) => regretOf(task, run, trainings * task.iterations)));
  const needed = (arm: ArmName, target: ArmName, steps: number[]): number | undefined =>
    steps.find((trainings) => overall(regrets(arm, trainings)) <= overall(regrets(target)));
  const figures = new Map<string, string>();
  const compare = (ours: ArmName, theirs: ArmName, label: string = theirs): void => {
    if (has(ours)) figures.set(`${ours} over ${label}`, ratioText(regrets(ours), regrets(theirs)));
  };

  compare('auto', 'TPESampler');
  compare('auto', 'GPSampler');
  if (has('scheduler.auto')) {
    const pruner =
      overall(regrets('MedianPruner')) < overall(regrets('HyperbandPruner')) ? 'MedianPruner' : 'HyperbandPruner';
    compare('scheduler.auto', pruner, 'the better pruner');
    const trainings = needed(
      'scheduler.auto',
      pruner,
      range(1, 101).map((percent) => (TRAININGS * percent) / 100),
    );
    figures.set(
      'The share of the budget in which it matches that pruner',
      trainings ? `${Math.round((100 * trainings) / TRAININGS)}%` : 'never',
    );
    compare('scheduler.auto with no checkpoints', pruner, 'the better pruner');
    for (const arm of ['scheduler.auto', 'asha', 'asha with minIterations 5', 'pausing asha'] as const)
      if (has('no scheduler')) compare(arm, 'no scheduler');
    const all = results.flatMap(({ runs }) =>
      Object.entries(runs).flatMap(([arm, seeds]) => (/auto|asha/.test(arm) ? seeds : [])),
    );
    figures.set(
      "Tunelet's runs with no finished model",
      `${all.filter((run) => run.length === 0).length} of ${all.length}`,
    );
  }
  if (has('good defaults'))
    figures.set(
      `Trials with good defaults to match ${TRIALS} without`,
      `${needed('good defaults', 'auto', range(1, TRIALS + 1)) ?? 'never'}`,
    );
  compare('good defaults', 'auto', 'none');
  compare('bad defaults', 'auto', 'none');
  return figures;
}

function report(parallel: number, results: Result[]): void {
  const arms = Object.keys(results[0]?.runs ?? {}) as ArmName[];
  const regretText = ({ task, runs }: Result, arm: ArmName): string =>
    runs[arm] ? geometricMean(runs[arm].map((run) => regretOf(task, run))).toPrecision(2) : '';
  const rows = results.map((result) => [result.task.name, ...arms.map((arm) => regretText(result, arm))]);
  printTable(`Regret, ${parallel} at a time`, ['Task', ...arms], rows);

  const groups = Object.entries(TASK_SETS).flatMap(([set, names]) =>
    [true, false].flatMap((curves) => {
      const group = results.filter(({ task }) => names.includes(task.name) && task.iterations > 1 === curves);
      const isWhole = names.every((name) => results.some(({ task }) => task.name === name));
      return isWhole
        ? [{ title: `${curves ? 'Curves' : 'XGBoost'}, ${set} (${group.length})`, figures: figuresOf(group) }]
        : [];
    }),
  );
  printTable(
    `Ratios of regret, ${parallel} at a time`,
    ['Measure', ...groups.map(({ title }) => title)],
    [...(groups[0]?.figures.keys() ?? [])].map((name) => [
      name,
      ...groups.map(({ figures }) => figures.get(name) ?? ''),
    ]),
  );
}

export async function benchReal(options: RealOptions): Promise<void> {
  // npm runs a script in the package's folder.
  const data = resolve(process.env.INIT_CWD ?? '.', options.data);
  const names = TASK_SETS[options.tasks];
  const missing = new Set(names.map(fileOf).filter((file) => !existsSync(join(data, file))));
  if (missing.size > 0)
    throw new Error(`${data} lacks ${[...missing].join(', ')}. docs/search-benchmark.md says where to get them.`);

  using python = new PythonServer();
  console.log(
    `Optuna ${await python.call('version')}. ${options.seeds} seeds, and ${options.gpSeeds} for GPSampler.\n`,
  );
  for (const parallel of [1, 4]) {
    const results: Result[] = [];
    for (const name of names) {
      console.error(`${name}, ${parallel} at a time`);
      results.push(await runArms(await loadTask(python, data, name), parallel, options));
    }
    report(parallel, results);
  }
}
