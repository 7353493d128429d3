import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rmdir, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { Presets, SingleBar } from 'cli-progress';
import * as z from 'zod';
import type { Context, Metrics } from '../node/trainable.ts';
import { EventWriter } from '../tensorboard/event-writer.ts';
import { parseOptions } from './config.ts';
import type { Tree } from './overlay.ts';

/** What `saveCheckpoint` returned. It is written last, so a checkpoint that has it is complete. */
const SAVED_FILE = 'saved.json';

const optionsSchema = z.strictObject({
  /** The total, including those of an earlier run in `dir`. */
  iterations: z.int().min(1).default(10),
  /** For checkpoints and logs. A run resumes from the newest checkpoint there. */
  dir: z.string().optional(),
  /** Iterations between checkpoints. One is always saved at the end. */
  saveEvery: z.int().min(1).optional(),
  /** Where a data set's relative path starts. */
  sharedDir: z.string().optional(),
  progress: z.boolean().default(true),
});
export type TrainOptions = z.input<typeof optionsSchema>;

export interface TrainResult {
  /** The metrics of each iteration of this call. */
  history: Metrics[];
  /** The folder of the newest checkpoint. A model that has diverged is not saved. */
  checkpoint: string | undefined;
}

/** What a run without the tuner needs from a trainer. */
interface StandaloneTrainer {
  readonly iteration: number;
  setup(config: Tree, context: Context): Promise<void>;
  step(): Promise<Metrics>;
  saveCheckpoint(dir: string): Promise<unknown>;
  loadCheckpoint(saved: string): Promise<void>;
}

export function standaloneContext(
  trainer: StandaloneTrainer,
  logDir: string,
  sharedDir = '.',
  stop = (): void => {},
): Context {
  return {
    trialId: 'alone',
    get iteration() {
      return trainer.iteration;
    },
    seed: 0,
    logDir,
    sharedDir: resolve(sharedDir),
    stop,
  };
}

export async function trainStandalone(
  trainer: StandaloneTrainer,
  config: Tree,
  given: TrainOptions,
): Promise<TrainResult> {
  const options = parseOptions(optionsSchema, given, 'options');
  const started = new Date().toISOString().replace(/[:.]/g, '-');
  const dir = resolve(options.dir ?? join('tunelet-runs', `${trainer.constructor.name}-${started}`));
  await mkdir(dir, { recursive: true });
  let stopped = false;
  const stop = (): void => {
    stopped = true;
  };
  await trainer.setup(config, standaloneContext(trainer, dir, options.sharedDir, stop));
  let checkpoint = await newestCheckpoint(dir);
  if (checkpoint !== undefined) await load(trainer, checkpoint);

  const history: Metrics[] = [];
  const events = new EventWriter(dir, 'scalars');
  const bar = options.progress ? progressBar(options.iterations, trainer.iteration) : undefined;
  try {
    while (!stopped && trainer.iteration < options.iterations) {
      const metrics = { ...(await trainer.step()) };
      history.push(metrics);
      const numbers = Object.entries(metrics).filter(
        (entry): entry is [string, number] => typeof entry[1] === 'number',
      );
      events.scalars(numbers, trainer.iteration);
      events.flush();
      bar?.update(trainer.iteration, { summary: summary(numbers) });
      stopped ||= Boolean(metrics.done);
      const due =
        stopped ||
        trainer.iteration === options.iterations ||
        trainer.iteration % (options.saveEvery ?? options.iterations) === 0;
      if ((due || metrics.should_checkpoint) && Number.isFinite(metrics.loss)) {
        checkpoint = await save(trainer, join(dir, `checkpoint-${trainer.iteration}`));
      }
    }
  } finally {
    bar?.stop();
    events.close();
  }
  return { history, checkpoint };
}

async function save(trainer: StandaloneTrainer, dir: string): Promise<string | undefined> {
  await mkdir(dir, { recursive: true });
  const saved = await trainer.saveCheckpoint(dir);
  if (saved === undefined && (await readdir(dir)).length === 0) {
    await rmdir(dir);
    return undefined;
  }
  await writeFile(join(dir, SAVED_FILE), JSON.stringify({ saved }));
  return dir;
}

async function load(trainer: StandaloneTrainer, dir: string): Promise<void> {
  const { saved } = JSON.parse(await readFile(join(dir, SAVED_FILE), 'utf8'));
  await trainer.loadCheckpoint(saved ?? dir);
}

async function newestCheckpoint(dir: string): Promise<string | undefined> {
  const names = (await readdir(dir)).filter((name) => /^checkpoint-\d+$/.test(name));
  const sorted = names.sort(new Intl.Collator('en', { numeric: true }).compare);
  return sorted.map((name) => join(dir, name)).findLast((folder) => existsSync(join(folder, SAVED_FILE)));
}

function progressBar(total: number, done: number): SingleBar {
  const format = '{bar} {value}/{total}  {eta_formatted} left  {summary}';
  const bar = new SingleBar({ format, barsize: 20, noTTYOutput: true, notTTYSchedule: 5000 }, Presets.shades_classic);
  bar.start(total, done, { summary: '' });
  return bar;
}

function summary(numbers: [string, number][]): string {
  const shown = numbers.filter(([name]) => name === 'loss' || name.startsWith('val/')).slice(0, 3);
  return shown.map(([name, value]) => `${name}=${value.toPrecision(4)}`).join(' ');
}
