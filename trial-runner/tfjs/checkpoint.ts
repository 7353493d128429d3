import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import * as z from 'zod';
import { parseOptions, type TrainerConfig } from './config.ts';
import type { OptimizerState } from './optimizer.ts';
import { type NamedValues, readSafetensors, writeSafetensors } from './safetensors.ts';
import type { Position } from './sampler.ts';
import { MODEL_FILE } from './weights.ts';

export const CONFIG_FILE = 'config.yaml';
const OPTIMIZER_FILE = 'optimizer.safetensors';
const STATE_FILE = 'trainer.json';
const FORMAT = 1;

/** Everything that training has changed. The schedule's state is `epoch`, and the generators' is `iteration`. */
export interface Snapshot {
  iteration: number;
  epoch: number;
  position: Position;
  weights: NamedValues;
  optimizer: OptimizerState;
}

const counter = z.int().min(0);
const stateSchema = z.object({
  format: z.literal(FORMAT, `this release reads only format ${FORMAT}`),
  iteration: counter,
  epoch: counter,
  position: z.object({ pass: counter, offset: counter }),
  optimizer: z.object({ name: z.string(), updates: counter }),
});

export async function writeModel(dir: string, weights: NamedValues, config: TrainerConfig): Promise<void> {
  await mkdir(dir, { recursive: true });
  await writeSafetensors(join(dir, MODEL_FILE), weights);
  await writeFile(join(dir, CONFIG_FILE), stringify(config));
}

export async function writeCheckpoint(dir: string, snapshot: Snapshot, config: TrainerConfig): Promise<void> {
  const { weights, optimizer, ...counters } = snapshot;
  const { slots, ...optimizerCounters } = optimizer;
  await writeModel(dir, weights, config);
  await writeSafetensors(join(dir, OPTIMIZER_FILE), slots);
  await writeFile(join(dir, STATE_FILE), JSON.stringify({ format: FORMAT, ...counters, optimizer: optimizerCounters }));
}

export async function readCheckpoint(dir: string): Promise<Snapshot> {
  const path = join(dir, STATE_FILE);
  if (!existsSync(path)) throw new Error(`${dir} is not a trainer's checkpoint: it has no ${STATE_FILE}`);
  const { format, ...state } = parseOptions(stateSchema, JSON.parse(await readFile(path, 'utf8')), path);
  const slots = await readSafetensors(join(dir, OPTIMIZER_FILE));
  return { ...state, weights: await readSafetensors(join(dir, MODEL_FILE)), optimizer: { ...state.optimizer, slots } };
}
