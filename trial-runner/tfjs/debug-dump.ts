import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Assembly } from './assembly.ts';
import { Sampler } from './sampler.ts';
import { randomStream } from './seeding.ts';
import { valuesOf, variablesOf } from './weights.ts';

const SHOWN = 8;

type DumpedTrainer = Assembly<unknown> & { fingerprint(): number };

/** For finding out why two runs differ. It draws from copies of the generators, so the run itself is unchanged. */
export async function writeDebugDump(trainer: DumpedTrainer, batchSize: number): Promise<void> {
  const { seed, model, data, context } = trainer;
  const weights = [...valuesOf(variablesOf(model))].map(([name, values]) => [name, [...values.data.slice(0, SHOWN)]]);
  const dump = {
    seed,
    device: trainer.device.kind,
    fingerprint: trainer.fingerprint(),
    firstWeights: Object.fromEntries(weights),
    firstDraws: Array.from({ length: SHOWN }, randomStream(seed, 'iteration', 0)),
    firstExamples: [...new Sampler(data.train.size, seed).next(batchSize).slice(0, SHOWN)],
  };
  await writeFile(join(context.logDir, 'debug.json'), `${JSON.stringify(dump, null, 2)}\n`);
}
