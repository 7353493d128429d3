import type { Parameter, Values } from '../../../../operator/api/parameter.ts';
import { cached } from '../cache.ts';
import type { PythonServer } from '../python-server.ts';

const named = (family: string, members: string): string[] => members.split(' ').map((member) => `${family}-${member}`);

/** The algorithms were developed on these. */
export const DEVELOPMENT = [
  ...named('lcbench', '3945 7593 126025 146212 167152 168910'),
  'imagenet-alexnet',
  ...named('taskset', 'GRU128 IRNN64_relu_avg'),
  ...named('xgboost', '3 31 1067 1489'),
];
/** First run after the last change to the algorithms. Move a task to the others once it has led to a change. */
export const HELD_OUT = [
  ...named('lcbench', '34539 167104 167185 168330'),
  'taskset-VRNN128_tanh',
  ...named('xgboost', '54 40984'),
];

/** Inside the folder of the data. */
export function fileOf(task: string): string {
  const [family, member] = task.split('-');
  if (family === 'taskset') return `FixedTextRNNClassification_imdb_patch32_${member}_bs128.json`;
  if (family === 'imagenet') return `${member}_tuning.results.jsonl`;
  return `${family === 'xgboost' ? 'rbv2_xgboost' : family}/model.onnx`;
}

/** A smaller regret counts as this one, so that precision that nobody needs does not count. */
const LEAST_REGRET = 0.002;

/** After each iteration: the value, or null once the run has diverged, and the seconds so far. */
export interface Run {
  values: (number | null)[];
  seconds: number[];
}

/** For each trial that trained to its end: the iterations that the whole search had used by then, and its value. */
export type Finished = [iterations: number, value: number][];

export interface Task {
  name: string;
  parameters: Parameter[];
  iterations: number;
  /** The best value that is known, and that of a median random configuration. */
  best: number;
  median: number;
  /** Random configurations, the best first. */
  ranked: Values[];
  run(values: Values): Promise<Run>;
  optuna(study: Study): Promise<Finished>;
}

export interface Study {
  sampler: 'TPESampler' | 'GPSampler';
  pruner: 'HyperbandPruner' | 'MedianPruner' | null;
  trainings: number;
  parallel: number;
  seed: number;
}

export async function loadTask(python: PythonServer, data: string, name: string): Promise<Task> {
  const version = `optuna-${await python.call('version')}`;
  return {
    ...(await cached('tasks', name, () => python.call<Task>('describe', data, name))),
    name,
    run: (values) => python.call('run', data, name, values),
    optuna: (study) => cached(version, [name, study], () => python.call('study', data, name, study)),
  };
}

/** Of the best trial that had finished within so many iterations. With none, that of a median configuration. */
export function regretOf({ best, median }: Task, finished: Finished, iterations = Infinity): number {
  const values = finished.flatMap(([used, value]) => (used <= iterations ? [value] : []));
  return values.length === 0 ? 1 : Math.max(LEAST_REGRET, (Math.min(...values) - best) / (median - best));
}
