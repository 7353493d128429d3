import { randomInt } from 'node:crypto';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { because, type Reason } from '../../reasons/table.ts';
import { makeFolders } from '../../trial-runner/runner/volume.ts';
import type { Experiment } from '../api/experiment.ts';
import { parallelOf, podsOf, reuseOf, type Spec } from '../api/spec.ts';
import { requireAppendable } from './appendable.ts';
import { readCodeFiles } from './code-files.ts';
import { CodeRecord } from './code-record.ts';
import { type Listener, LocalDriver } from './driver.ts';
import { EditInbox } from './edit-inbox.ts';
import { RunFolder, type RunView, readExperiment } from './folder.ts';
import { GpuPool, visibleGpus } from './gpus.ts';
import { lockFolder } from './lock.ts';
import { experimentToRun, readEarlierRuns } from './open-run.ts';
import { RunRefused } from './run-refused.ts';
import { specWarnings } from './spec-warnings.ts';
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
  prometheusUrl?: string;
  /** Called once the folder is open and its trials are loaded. `run` stays up to date. */
  onOpened?(run: RunView, loadedTrials: number): void;
}

/** Runs a valid Experiment on this machine. Returns its folder, unlocked but open for reading: the caller closes it. */
export async function runExperiment(wanted: Experiment, options: RunOptions): Promise<RunFolder> {
  if (wanted.spec.suspend) throw new RunRefused('spec.suspend: is true, so nothing would run.');
  const dir = createFolder(options.dir);
  requireAppendable(dir);
  const scratch = makeScratch();
  let unlock: (() => void) | undefined;
  let folder: RunFolder | undefined;
  const inbox = new EditInbox();
  try {
    unlock = await lockFolder(dir, join(scratch, 'lock'), (peer) => inbox.receive(peer));
    const stored = readExperiment(dir);
    folder = new RunFolder(dir, stored ?? { experiment: wanted });
    if (stored) folder.refresh();
    const experiment = experimentToRun(dir, stored?.experiment, wanted, options.cwd);
    await runIn(folder, experiment, { ...options, dir, scratch, inbox });
    return folder;
  } catch (error) {
    folder?.close();
    const { code = '', message } = error as NodeJS.ErrnoException;
    if (!CANNOT_WRITE.includes(code)) throw error;
    throw new Error(
      `${dir} cannot be written (${message}). What it has stored is safe. Fix the cause, and run the same command again.`,
    );
  } finally {
    unlock?.();
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** A new folder for sockets. The caller deletes it. */
export function makeScratch(): string {
  return mkdtempSync(join(tmpdir().length > LONGEST_TMPDIR ? '/tmp' : tmpdir(), 'tunelet-'));
}

function createFolder(dir: string): string {
  try {
    makeFolders(dir);
    return realpathSync(dir);
  } catch (error) {
    throw new RunRefused(`${dir} cannot be the run's folder: ${(error as Error).message}`);
  }
}

async function runIn(
  folder: RunFolder,
  experiment: Experiment,
  options: RunOptions & { scratch: string; inbox: EditInbox },
): Promise<void> {
  const { dir, scratch, signal, inbox } = options;
  // Everything that can refuse the run comes before the first write.
  const sources = readEarlierRuns(dir, experiment.spec);
  const { spec, workers } = fitToMachine(experiment.spec, options);
  const code = new CodeRecord(dir, readCodeFiles(spec, options.cwd));
  folder.startWriting(experiment);
  const snapshot = {
    experiment: { ...experiment, spec },
    root: dir,
    durable: true,
    progressMs: PROGRESS_MS,
    gpusPerWorker: workers.gpus.share,
    freshSeed: randomInt(2 ** 31),
    sources,
  };
  const listener: Listener = {
    ...options,
    onTrialLoaded(trial) {
      code.onTrialLoaded(trial);
      options.onTrialLoaded?.(trial);
    },
    onTrialSaved(trial) {
      const cause = code.onTrialSaved(trial);
      if (cause) driver.enqueue({ type: 'warning', cause });
      options.onTrialSaved?.(trial);
    },
  };
  const driver = new LocalDriver(snapshot, folder, { ...workers, scratch }, listener);
  // After an edit, only the warnings about the spec that are repeated stay.
  const warn = (): void => {
    const warnings = [...specWarnings(folder.experiment, 'local', options.cwd), code.earlierWarning];
    for (const cause of warnings) if (cause) driver.enqueue({ type: 'warning', cause });
  };
  warn();
  const suspend = (): void => {
    driver.suspend();
    warn();
  };
  inbox.open(folder, (edit) => {
    if (!driver.edit(edit)) return false;
    warn();
    return true;
  });
  if (signal?.aborted) suspend();
  signal?.addEventListener('abort', suspend);
  options.onOpened?.(folder, folder.trialCount);
  try {
    await driver.run();
    code.onRunEnded();
  } finally {
    signal?.removeEventListener('abort', suspend);
  }
}

/** The spec as it can run here: without pods, and with no more workers than there are GPUs for. */
function fitToMachine(spec: Spec, options: RunOptions): { spec: Spec; workers: Omit<WorkerOptions, 'scratch'> } {
  const note = (reason: Reason<'event'>, message: string): void =>
    options.onEvent?.('Normal', because(reason, message));
  const { env, gpus: requested, unset } = localTemplate(spec);
  const slots = spec.workers.trialsPerPod;
  const wanted = parallelOf(spec);
  const found = visibleGpus();
  const gpus = new GpuPool(found, requested, Math.ceil(wanted / slots), podsOf(spec));
  const parallel = Math.min(wanted, gpus.capacity * slots);
  if (requested > 0 && found.length === 0) note('NoGpu', 'This machine has no GPU, so trials run on its CPU.');
  if (parallel < wanted) note('FewGpus', `This machine's GPUs fit ${parallel} of the ${wanted} parallel trials.`);
  if (unset.length > 0)
    note('VariablesUnset', `A pod gets these variables by reference, so set them in your shell: ${unset.join(', ')}.`);
  const reuse = reuseOf(spec) === 'Never' ? 'Pod' : reuseOf(spec);
  const cpus = availableParallelism() / Math.ceil(parallel / slots) / podsOf(spec);
  return {
    spec: { ...spec, budget: { ...spec.budget, parallel }, workers: { ...spec.workers, reuse } },
    workers: { cwd: options.cwd, env, gpus, cpus, prometheusUrl: options.prometheusUrl },
  };
}
