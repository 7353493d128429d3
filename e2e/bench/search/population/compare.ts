import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { API_VERSION } from '../../../../operator/api/names.ts';
import type { SpecInput } from '../../../../operator/api/spec.ts';
import { range } from '../../../../operator/search/numerics/select.ts';
import { deviation, mean, median } from '../../../../operator/search/numerics/statistics.ts';
import { setUpFashionMnist } from '../../../../scripts/fashion-mnist.ts';
import { run } from '../../../../scripts/process.ts';
import { isolatedRay, pythonEnvironment } from '../../../../scripts/python-tools.ts';
import { CLI, inTemporaryFolder } from '../../overhead/on-this-machine.ts';
import { cached, digestOfFiles } from '../cache.ts';
import { float } from '../problems/problem.ts';
import { ONE_THREAD } from '../python-server.ts';
import { printTable } from '../table.ts';

const [MEMBERS, ITERATIONS, INTERVAL] = [8, 30, 2];
const HIGHEST_RATES = { classifier: 0.5, autoencoder: 0.05 };

const pbt = (options: object): SpecInput['scheduler'] => ({
  pbt: { interval: INTERVAL, synchronous: true, ...options },
});
const SCHEDULERS: Record<string, SpecInput['scheduler']> = {
  'Random search': undefined,
  '`pbt`': pbt({}),
  '`intervalGrowth: 1.5`': pbt({ intervalGrowth: 1.5 }),
  '`rankBy: Improvement`': pbt({ rankBy: 'Improvement' }),
  Both: pbt({ intervalGrowth: 1.5, rankBy: 'Improvement' }),
};

/** Of the model with the best validation loss at the end: its test loss, and its last learning rate. */
interface Winner {
  test: number;
  lr: number;
}

type Setup = Pick<SpecInput, 'config' | 'parameters'>;

function runTunelet(setup: Setup, scheduler: SpecInput['scheduler'], seed: number): Promise<Winner> {
  const spec: SpecInput = {
    ...setup,
    trainable: { python: `${join(import.meta.dirname, 'models.py')}:Network`, interpreter: [pythonEnvironment('ray')] },
    objectives: [{ metric: 'loss', mode: 'min' }],
    // Each scheduler starts from the same members, drawn as Ray draws them.
    search: { algorithm: 'random', seed },
    scheduler,
    budget: { trials: MEMBERS, parallel: 1, iterations: ITERATIONS },
    workers: { reuse: 'Process' },
  };
  return inTemporaryFolder(async (folder) => {
    const file = join(folder, 'experiment.json');
    writeFileSync(file, JSON.stringify({ apiVersion: API_VERSION, kind: 'Experiment', metadata: { name: 'e' }, spec }));
    const command = [CLI, 'run', file, '--dir', join(folder, 'run'), '-o', 'json'];
    const { stdout } = await promisify(execFile)(process.execPath, command, { env: { ...process.env, ...ONE_THREAD } });
    const [experiment, ...trials] = JSON.parse(stdout).items;
    const { trial, parameters } = experiment.status.best;
    const { status } = trials.find(({ metadata }: { metadata: { name: string } }) => metadata.name === trial);
    return { test: status.metrics.test, lr: parameters.lr };
  });
}

function runRay(setup: Setup, seeds: number): Promise<Winner[]> {
  return inTemporaryFolder(async (folder) => {
    const argument = JSON.stringify({ ...setup, members: MEMBERS, interval: INTERVAL, seeds });
    await run(isolatedRay([join(import.meta.dirname, 'ray_peer.py'), folder, argument]), { env: ONE_THREAD });
    return JSON.parse(readFileSync(join(folder, 'winners.json'), 'utf8'));
  });
}

function withError(values: number[]): string {
  return `${mean(values).toFixed(4)} ± ${(deviation(values) / Math.sqrt(values.length - 1)).toFixed(4)}`;
}

export async function benchPopulation(seeds: number): Promise<void> {
  const images = await setUpFashionMnist();
  const models = digestOfFiles('e2e/bench/search/population/models.py');
  const version = digestOfFiles('operator/{schedulers/{pbt,population}*,search/perturb}.ts');
  for (const [model, highest] of Object.entries(HIGHEST_RATES)) {
    const setup = {
      config: { model, images, iterations: ITERATIONS },
      parameters: [
        float('lr', highest / 5000, highest, 'log'),
        float('momentum', 0.1, 0.97),
        float('decay', 1e-6, 1, 'log'),
      ],
    };
    const winners = new Map<string, Winner[]>();
    for (const [name, scheduler] of Object.entries(SCHEDULERS)) {
      winners.set(name, []);
      for (const seed of range(0, seeds)) {
        const key = [models, version, setup, scheduler, seed];
        winners.get(name)?.push(await cached('population', key, () => runTunelet(setup, scheduler, seed)));
      }
    }
    const ray = await cached('population', [models, setup, INTERVAL, seeds], () => runRay(setup, seeds));
    const plain = winners.get('`pbt`') as Winner[];
    const cells = (all: Winner[]): string[] => [
      withError(all.map(({ test }) => test)),
      median(all.map(({ lr }) => lr)).toPrecision(2),
    ];
    const beside = (all: Winner[]): string =>
      withError(all.map(({ test }, seed) => test - (plain[seed] as Winner).test));
    printTable(
      `The ${model}: means over ${seeds} seeds, with their standard errors`,
      ['Scheduler', "The winner's test loss", 'Its median last rate', 'Loss minus that of `pbt`, seed by seed'],
      [...[...winners].map(([name, all]) => [name, ...cells(all), beside(all)]), ["Ray Tune's PBT", ...cells(ray), '']],
    );
  }
}
