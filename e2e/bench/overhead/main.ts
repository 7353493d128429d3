// Measures the time that Tunelet and real Ray Tune spend outside `step`, side by side with one trainable.
import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';
import { join } from 'node:path';
import { InvalidArgumentError, program } from 'commander';
import { ROOT } from '../../../scripts/paths.ts';
import { run, say } from '../../../scripts/process.ts';
import { acquireCluster } from '../../cluster/life-cycle.ts';
import { deploy } from '../../cluster/release.ts';
import { MEASUREMENTS, type Measurement, type MeasurementName } from './measurements.ts';
import { ROWS } from './rows.ts';
import { short, type Taken, table } from './table.ts';

function positive(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError('It must be a positive number.');
  return Number(text);
}

const options = program
  .name('npm run bench --')
  .option('--only <rows...>', `rows, by the start of their names: ${ROWS.map((row) => row.id).join(', ')}`)
  .option('--local', 'skip the rows that need a cluster')
  .option('--repeat <count>', 'rounds; rows of memory and of many trials or experiments run once', positive, 3)
  .option('--scale <factor>', 'multiply the sizes, such as 0.05 for a quick try', positive, 1)
  .parse()
  .opts<{ only?: string[]; local?: boolean; repeat: number; scale: number }>();

const measurements: Record<MeasurementName, Measurement> = MEASUREMENTS;
const unknown = options.only?.find((start) => !ROWS.some((row) => row.id.startsWith(start)));
if (unknown) program.error(`No row starts with "${unknown}". --help lists them.`, { exitCode: 2 });
const rows = ROWS.filter((row) => options.only?.some((start) => row.id.startsWith(start)) ?? true).filter(
  (row) => !(options.local && measurements[row.tunelet[0]].onCluster),
);
const needed = new Set(rows.flatMap((row) => [row.tunelet, ...(row.peers ?? [])]).map(([name]) => name));
const names = (Object.keys(measurements) as MeasurementName[]).filter((name) => needed.has(name));
const size = (full: number): number => Math.max(3, Math.round(full * options.scale));
const taken: Taken = new Map(names.map((name) => [name, []]));

async function take(name: MeasurementName): Promise<void> {
  const began = performance.now();
  try {
    const figures = await measurements[name].take(size);
    taken.get(name)?.push(figures);
    const shown = Object.entries(figures).map(([figure, value]) => `${figure} ${short(value)}`);
    say(`${name}: ${shown.join(', ')} (took ${short((performance.now() - began) / 1000)} s)`);
  } catch (error) {
    console.error(`${name} failed:`, error);
    process.exitCode = 1;
  }
}

/** Takes measurements that need the same number of nodes. */
async function takeAll(nodes: number, group: MeasurementName[]): Promise<void> {
  const acquired = group.some((name) => measurements[name].onCluster) ? await acquireCluster(nodes) : undefined;
  try {
    if (acquired && process.env.TUNELET_DEPLOY !== 'false') await deploy(acquired.cluster);
    else await run([process.execPath, join(ROOT, 'scripts/build.ts')]);
    const inRounds = group.filter((name) => !measurements[name].last);
    for (let round = 0; round < options.repeat; round++) {
      for (const name of inRounds) if (round === 0 || !measurements[name].once) await take(name);
    }
    for (const name of group) if (measurements[name].last) await take(name);
  } finally {
    await acquired?.release();
  }
}

const load = loadavg()[0] ?? 0;
for (const [nodes, group] of Map.groupBy(names, (name) => measurements[name].nodes ?? 1)) {
  // A running cluster of another size must not cost the figures that were already taken.
  await takeAll(nodes, group).catch((error) => {
    console.error(error);
    process.exitCode = 1;
  });
}

console.log(table(rows, taken));
console.log(
  `\n${availableParallelism()} cores of ${cpus()[0]?.model}, ${short(totalmem() / 2 ** 30)} GiB, Node ${process.version}.`,
  `Rounds: ${options.repeat}. Scale: ${options.scale}. Load average before the run: ${short(load)}.`,
);
