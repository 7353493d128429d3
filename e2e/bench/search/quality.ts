import { ascending, mean, median, quantile } from '../../../operator/search/numerics/statistics.ts';
import { pick, seeded } from '../../../operator/search/random-source.ts';
import { cachedRuns, searchVersion } from './cache.ts';
import type { Table } from './models/dataset.ts';
import { Optuna } from './optuna.ts';
import type { Problem } from './problems/problem.ts';
import { realProblems } from './problems/real.ts';
import { SHAPED } from './problems/shaped.ts';
import { STANDARD } from './problems/standard.ts';
import { TRIALS, tunelet } from './study.ts';
import { printTable } from './table.ts';

const OURS = ['auto', 'tpe', 'cmaes', 'random'] as const;
/** TPESampler is Optuna's default. */
const PEERS = ['TPESampler', 'GPSampler'] as const;
const TUNERS = [...OURS, ...PEERS];
const PARALLEL = [1, 4];
const RESAMPLES = 2000;

type Name = (typeof TUNERS)[number];
/** A number for each seed. */
type Runs = Record<Name, number[]>;

const COMPARISONS: [Name, Name][] = [
  ['auto', 'TPESampler'],
  ['auto', 'GPSampler'],
  ['tpe', 'TPESampler'],
];

export interface Seeds {
  seeds: number;
  /** GPSampler costs many times more than all the others together. */
  gpSeeds: number;
}

async function runAll(optuna: Optuna, problem: Problem, parallel: number, { seeds, gpSeeds }: Seeds): Promise<Runs> {
  const runs = Object.fromEntries(TUNERS.map((name) => [name, [] as number[]])) as Runs;
  const [ours, theirs] = [`tunelet-${searchVersion()}`, `optuna-${await optuna.call('version')}`];
  const run = cachedRuns(problem, parallel);
  for (let seed = 0; seed < seeds; seed++) {
    for (const name of OURS)
      runs[name].push(await run(ours, name, seed, () => tunelet(name, problem.parameters, seed)));
    for (const name of PEERS) {
      if (name === 'GPSampler' && seed >= gpSeeds) continue;
      runs[name].push(await run(theirs, name, seed, () => optuna.tuner(name, problem.parameters, seed)));
    }
  }
  return runs;
}

/** The ratio of the medians, for each resampling of the seeds. */
function resampledRatios(ours: number[], theirs: number[], key: string): number[] {
  const random = seeded('bootstrap', key);
  const resampled = (values: number[]): number => median(values.map(() => pick(values, random)));
  return Array.from({ length: RESAMPLES }, () => resampled(ours) / resampled(theirs));
}

function withInterval(ratio: number, resampled: number[]): string {
  const [low, high] = [0.025, 0.975].map((share) => quantile(ascending(resampled), share).toFixed(2));
  return `${ratio.toFixed(2)} (${low}–${high})`;
}

function report(title: string, results: { problem: Problem; regrets: Runs }[]): void {
  const compared = results.map(({ problem, regrets }) => ({
    problem,
    medians: TUNERS.map((name) => `${Number(median(regrets[name]).toPrecision(2))}`),
    ratios: COMPARISONS.map(([ours, theirs]) => ({
      ratio: median(regrets[ours]) / median(regrets[theirs]),
      resampled: resampledRatios(regrets[ours], regrets[theirs], problem.name),
    })),
  }));
  const geometricMean = (values: number[]): number => Math.exp(mean(values.map(Math.log)));
  const summary = (label: string, rows: typeof compared): string[] => [
    label,
    ...TUNERS.map(() => ''),
    ...COMPARISONS.map((_, c) => {
      const column = rows.flatMap(({ ratios }) => ratios[c] ?? []);
      const resampled = Array.from({ length: RESAMPLES }, (_, i) =>
        geometricMean(column.map((cell) => cell.resampled[i] as number)),
      );
      return withInterval(geometricMean(column.map(({ ratio }) => ratio)), resampled);
    }),
  ];
  printTable(
    title,
    ['Problem', ...TUNERS, ...COMPARISONS.map((pair) => pair.join(' / '))],
    [
      ...compared.map(({ problem, medians, ratios }) => [
        `${problem.name}${problem.heldOut ? ' (held out)' : ''}`,
        ...medians,
        ...ratios.map(({ ratio, resampled }) => withInterval(ratio, resampled)),
      ]),
      summary('Geometric mean', compared),
      summary(
        'Real models alone',
        compared.filter(({ problem }) => problem.minimum === undefined),
      ),
      summary(
        'Held-out problems alone',
        compared.filter(({ problem }) => problem.heldOut),
      ),
    ],
  );
}

export async function benchQuality(seeds: Seeds): Promise<void> {
  const optuna = new Optuna();
  try {
    const problems = [...STANDARD, ...SHAPED, ...(await realProblems((name) => optuna.call<Table>('dataset', name)))];
    const results: { problem: Problem; parallel: number; regrets: Runs }[] = [];
    for (const problem of problems) {
      console.error(problem.name);
      const modes: Runs[] = [];
      for (const parallel of PARALLEL) modes.push(await runAll(optuna, problem, parallel, seeds));
      const minimum = problem.minimum ?? Math.min(...modes.flatMap((runs) => Object.values(runs).flat()));
      modes.forEach((runs, i) => {
        const regrets = TUNERS.map((name) => [
          name,
          runs[name].map((value) => Math.max(problem.floor, value - minimum)),
        ]);
        results.push({ problem, parallel: PARALLEL[i] as number, regrets: Object.fromEntries(regrets) });
      });
    }
    console.log(
      `Optuna ${await optuna.call('version')}. ${seeds.seeds} seeds, and ${Math.min(seeds.seeds, seeds.gpSeeds)} for GPSampler.\n`,
    );
    for (const parallel of PARALLEL) {
      report(
        `Median regret after ${TRIALS} trials, ${parallel} at a time`,
        results.filter((result) => result.parallel === parallel),
      );
    }
  } finally {
    optuna.close();
  }
}
