import { randomInt } from 'node:crypto';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { makeFolders } from '../../trial-runner/runner/volume.ts';
import type { Experiment } from '../api/experiment.ts';
import { parallelOf, reuseOf, type Spec } from '../api/spec.ts';
import type { Cause } from '../engine/contract.ts';
import { type Listener, LocalDriver } from './driver.ts';
import { type Run, RunFolder } from './folder.ts';
import { GpuPool, visibleGpus } from './gpus.ts';
import { lockFolder } from './lock.ts';
import { openRun, readSources } from './opening.ts';
import { RunRefused } from './run-error.ts';
import { localTemplate } from './template.ts';
import type { WorkerOptions } from './workers.ts';

const CANNOT_WRITE = ['ENOSPC', 'EDQUOT', 'EROFS', 'EACCES'];
const PROGRESS_MS = 1000;
/** A Unix socket's whole path must fit about a hundred bytes. */
const LONGEST_TMPDIR = 60;

export interface RunOptions extends Listener {
  /** The run's folder. Running again with the same one resumes. */
  dir: string;
  /** Where relative paths in `trainable` start. */
  cwd: string;
  /** Aborting saves every trial and ends the run as `Suspended`. */
  signal?: AbortSignal;
  /** What validation warned of. */
  warnings?: Cause[];
  prometheusUrl?: string;
  /** Called once the folder is open, with a way to read the run's current state. */
  opened?(current: () => Run): void;
}

/** Runs a valid Experiment on this machine. */
export async function runExperiment(experiment: Experiment, options: RunOptions): Promise<Run> {
  if (experiment.spec.suspend) throw new RunRefused('spec.suspend: is true, so nothing would run.');
  const dir = makeFolder(options.dir);
  const scratch = mkdtempSync(join(tmpdir().length > LONGEST_TMPDIR ? '/tmp' : tmpdir(), 'tunelet-'));
  let unlock: (() => void) | undefined;
  try {
    unlock = await lockFolder(dir, join(scratch, 'lock'));
    return await runIn(dir, scratch, experiment, options);
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    if (!CANNOT_WRITE.includes(code)) throw error;
    throw new Error(
      `${dir} cannot be written (${message}). What it holds is safe: mend that, and run the same command again.`,
    );
  } finally {
    unlock?.();
    rmSync(scratch, { recursive: true, force: true });
  }
}

function makeFolder(dir: string): string {
  try {
    makeFolders(dir);
    return realpathSync(dir);
  } catch (error) {
    throw new RunRefused(`${dir} cannot be the run's folder: ${(error as Error).message}`);
  }
}

async function runIn(dir: string, scratch: string, experiment: Experiment, options: RunOptions): Promise<Run> {
  const run = openRun(dir, experiment, options.cwd);
  const sources = readSources(dir, experiment.spec);
  const { spec, workers } = fitToMachine(experiment.spec, options);
  const folder = new RunFolder(dir, run);
  const snapshot = {
    experiment: { ...run.experiment, spec },
    root: dir,
    durable: true,
    progressMs: PROGRESS_MS,
    freshSeed: randomInt(2 ** 31),
    sources,
  };
  const driver = new LocalDriver(snapshot, folder, { ...workers, scratch }, options);
  for (const cause of options.warnings ?? []) driver.tell({ type: 'warning', cause });
  const suspend = (): void => driver.suspend();
  if (options.signal?.aborted) suspend();
  options.signal?.addEventListener('abort', suspend);
  options.opened?.(() => folder.run);
  try {
    await driver.run();
    return folder.run;
  } finally {
    options.signal?.removeEventListener('abort', suspend);
    folder.close();
  }
}

/** The spec as it can run here: without pods, and with no more workers than there are GPUs for. */
function fitToMachine(spec: Spec, options: RunOptions): { spec: Spec; workers: Omit<WorkerOptions, 'scratch'> } {
  const note = (reason: string, message: string): void => options.announce?.('Normal', { reason, message });
  const { env, gpus: asked, unset } = localTemplate(spec);
  const slots = spec.workers.trialsPerPod;
  const wanted = parallelOf(spec);
  const found = visibleGpus();
  const gpus = new GpuPool(found, asked, Math.ceil(wanted / slots));
  const parallel = Math.min(wanted, gpus.capacity * slots);
  if (asked > 0 && found.length === 0) note('NoGpu', 'This machine has no GPU, so trials run on its CPU.');
  if (parallel < wanted) note('FewGpus', `This machine's GPUs fit ${parallel} of the ${wanted} parallel trials.`);
  if (unset.length > 0) note('VariablesUnset', `Set in your shell what a pod gets by reference: ${unset.join(', ')}.`);
  const reuse = reuseOf(spec) === 'Never' ? 'Pod' : reuseOf(spec);
  const cpus = availableParallelism() / Math.ceil(parallel / slots);
  return {
    spec: { ...spec, budget: { ...spec.budget, parallel }, workers: { ...spec.workers, reuse } },
    workers: { cwd: options.cwd, env, gpus, cpus, prometheusUrl: options.prometheusUrl },
  };
}
