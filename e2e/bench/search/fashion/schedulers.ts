import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { API_VERSION } from '../../../../operator/api/names.ts';
import type { SpecInput } from '../../../../operator/api/spec.ts';
import { median } from '../../../../operator/search/numerics/statistics.ts';
import { setUpFashionMnist } from '../../../../scripts/fashion-mnist.ts';
import { ROOT } from '../../../../scripts/paths.ts';
import { float } from '../problems/problem.ts';
import { printTable } from '../table.ts';
import { type RawImages, writeImages } from './images.ts';
import type { JournalLine } from './trainable.ts';

const ITERATIONS = 32;
const RANDOM_TRIALS = 64;
const ASHA_TRIALS = 150;
const POPULATION = 8;
const INTERVAL = 4;

const PARAMETERS = [
  float('rate', 1e-4, 1, 'log'),
  float('momentum', 0, 0.99),
  float('decay', 1e-6, 0.1, 'log'),
  float('dropout', 0, 0.7),
  { name: 'batch', choice: [10, 25, 50, 100] },
];

function readRawImages(folder: string, prefix: string): RawImages {
  const read = (name: string, header: number): Uint8Array =>
    gunzipSync(readFileSync(join(folder, `${prefix}-${name}-ubyte.gz`))).subarray(header);
  return { images: read('images-idx3', 16), labels: read('labels-idx1', 8) };
}

/** One experiment through the real `tunelet run`, a trial at a time. Gives a line for each `step` call. */
async function run(home: string, name: string, spec: Partial<SpecInput>): Promise<JournalLine[]> {
  const [file, journal] = [join(home, `${name}.json`), join(home, `${name}.jsonl`)];
  const whole: SpecInput = {
    trainable: { node: join(import.meta.dirname, 'trainable.ts') },
    objectives: [{ metric: 'accuracy', mode: 'max' }],
    config: { images: join(home, 'images'), journal, iterations: ITERATIONS },
    parameters: PARAMETERS,
    workers: { reuse: 'Process' },
    ...spec,
    budget: { ...spec.budget, parallel: 1, iterations: ITERATIONS },
  };
  writeFileSync(file, JSON.stringify({ apiVersion: API_VERSION, kind: 'Experiment', metadata: { name }, spec: whole }));
  await promisify(execFile)(process.execPath, [join(ROOT, 'dist/cli.js'), 'run', file, '--dir', join(home, name)], {
    maxBuffer: 1 << 26,
  });
  return readFileSync(journal, 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
}

/** The fully trained model with the best validation accuracy. */
function winner(lines: JournalLine[]): Required<JournalLine> {
  const finished = lines.filter((line): line is Required<JournalLine> => line.testAccuracy !== undefined);
  return finished.reduce((best, line) => (line.accuracy > best.accuracy ? line : best));
}

async function measure(home: string, seed: number): Promise<number[]> {
  const random = await run(home, `random-${seed}`, {
    search: { algorithm: 'random', seed },
    budget: { trials: RANDOM_TRIALS },
  });
  const asha = await run(home, `asha-${seed}`, {
    search: { seed },
    scheduler: { asha: {} },
    budget: { trials: ASHA_TRIALS },
  });
  const target = winner(random).accuracy;
  const reached = asha.findIndex((line) => line.testAccuracy !== undefined && line.accuracy >= target);
  const row = [target, reached < 0 ? Number.POSITIVE_INFINITY : (reached + 1) / random.length];
  row.push(winner(random.slice(0, POPULATION * ITERATIONS)).testAccuracy);
  for (const kind of ['pbt', 'pb2']) {
    const scheduler = { [kind]: { interval: INTERVAL, synchronous: true } };
    const lines = await run(home, `${kind}-${seed}`, { search: { seed }, scheduler, budget: { trials: POPULATION } });
    row.push(winner(lines).testAccuracy, lines.length);
  }
  return row;
}

export async function benchSchedulers(seeds: number): Promise<void> {
  const folder = await setUpFashionMnist();
  const home = mkdtempSync(join(tmpdir(), 'tunelet-bench-'));
  try {
    writeImages(join(home, 'images'), readRawImages(folder, 'train'), readRawImages(folder, 't10k'));
    const rows: number[][] = [];
    for (let seed = 0; seed < seeds; seed++) {
      rows.push(await measure(home, seed));
      console.error(`Fashion-MNIST, seed ${seed}: ${rows.at(-1)?.join(' ')}`);
    }
    const medians = (rows[0] as number[]).map((_, column) => median(rows.map((row) => row[column] as number)));
    const cells = (row: number[]): string[] =>
      row.map((v) => (Number.isInteger(v) ? `${v}` : Number.isFinite(v) ? v.toFixed(3) : 'not reached'));
    printTable(
      'Schedulers on Fashion-MNIST',
      [
        'Seed',
        `Random, ${RANDOM_TRIALS} trials: validation`,
        'Share of its steps that `asha` needs',
        `Random, ${POPULATION * ITERATIONS} steps: test`,
        '`pbt`: test',
        'Steps',
        '`pb2`: test',
        'Steps',
      ],
      [...rows.map((row, seed) => [`${seed}`, ...cells(row)]), ['Median', ...cells(medians)]],
    );
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
