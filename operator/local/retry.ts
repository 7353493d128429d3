import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { withRetryOffset } from '../api/retry-requests.ts';
import { EXPERIMENT_FILE, RunFolder, readExperiment } from './folder.ts';
import { lockFolder, lockHolder } from './lock.ts';
import { makeScratch } from './run.ts';
import { RunRefused } from './run-refused.ts';

/** Stores the request in the run's folder, where the next run finds it. */
export async function requestRetry(dir: string, trial: number | 'all'): Promise<void> {
  if ((await lockHolder(dir)) !== undefined)
    throw new RunRefused(`${dir} is running. Stop it with \`tunelet suspend\` or Ctrl-C, retry, and run it again.`);
  const scratch = makeScratch();
  let unlock: (() => void) | undefined;
  let folder: RunFolder | undefined;
  try {
    unlock = await lockFolder(dir, join(scratch, 'lock'));
    const stored = readExperiment(dir);
    if (!stored) throw new RunRefused(`${dir} is not a run's folder: it has no ${EXPERIMENT_FILE}`);
    folder = new RunFolder(dir, stored);
    folder.refresh();
    const { metadata } = stored.experiment;
    const annotations = withRetryOffset(metadata.annotations, trial, 1);
    // A new generation is what makes the engine resume a finished experiment.
    const generation = (metadata.generation ?? 1) + 1;
    folder.startWriting({ ...stored.experiment, metadata: { ...metadata, annotations, generation } });
  } finally {
    folder?.close();
    unlock?.();
    rmSync(scratch, { recursive: true, force: true });
  }
}
