import { copyFile, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Experiment } from '../../../operator/api/experiment.ts';
import { API_VERSION } from '../../../operator/api/names.ts';
import type { SpecInput } from '../../../operator/api/spec.ts';
import { ROOT } from '../../../scripts/paths.ts';
import { run } from '../../../scripts/process.ts';
import { isolatedRay, pythonEnvironment } from '../../../scripts/python-tools.ts';
import { checkOutcome, parseSteps, type Run, specOf, type Workload } from './workload.ts';

export const TRAINABLE = join(import.meta.dirname, 'work.py');
/** The variable names another build, such as an earlier release, to compare with. */
export const CLI = resolve(process.env.TUNELET_BENCH_CLI ?? join(ROOT, 'dist/cli.js'));

export async function inTemporaryFolder<T>(measure: (folder: string) => Promise<T>): Promise<T> {
  // A short name, because Ray puts sockets deep below it.
  const folder = await mkdtemp(join(tmpdir(), 'b-'));
  try {
    return await measure(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export async function writeExperiment(folder: string, spec: SpecInput): Promise<string> {
  const file = join(folder, 'experiment.yaml');
  await writeFile(file, JSON.stringify({ apiVersion: API_VERSION, kind: 'Experiment', metadata: { name: 'b' }, spec }));
  return file;
}

const DRIVER = join(import.meta.dirname, 'ray_peer.py');

export function runRay(workload: Workload, env: Record<string, string> = {}): Promise<Run> {
  return inTemporaryFolder(async (folder) => {
    await run(isolatedRay([DRIVER, folder, JSON.stringify(workload)]), { env });
    const steps = parseSteps(await readFile(join(folder, 'steps'), 'utf8'), workload);
    return { steps, ended: steps.reduce((last, step) => Math.max(last, step.ended), 0) };
  });
}

/** Ray's own driver, under `tunelet exec`. It has ended when the driver has its results. */
export function runUnderExec(workload: Workload): Promise<Run> {
  return inTemporaryFolder(async (folder) => {
    await run([
      process.execPath,
      CLI,
      'exec',
      '--',
      pythonEnvironment('ray'),
      DRIVER,
      folder,
      JSON.stringify(workload),
    ]);
    const ended = Date.now() / 1000;
    return { steps: parseSteps(await readFile(join(folder, 'steps'), 'utf8'), workload), ended };
  });
}

/** Uses the same Python interpreter as Ray. */
export function runLocally(workload: Workload): Promise<Run> {
  return inTemporaryFolder(async (folder) => {
    const spec = specOf(workload, join(folder, 'steps'), pythonEnvironment('ray'));
    const file = await writeExperiment(folder, spec);
    await copyFile(TRAINABLE, join(folder, 'work.py'));
    const printed = await run([process.execPath, CLI, 'run', file, '--dir', join(folder, 'run'), '-o', 'json']);
    const ended = Date.now() / 1000;
    const experiment: Experiment = JSON.parse(printed).items.find((item: Experiment) => item.kind === 'Experiment');
    checkOutcome(experiment, workload);
    return { steps: parseSteps(await readFile(join(folder, 'steps'), 'utf8'), workload), ended };
  });
}
