import { copyFile, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Experiment } from '../../../operator/api/experiment.ts';
import { API_VERSION } from '../../../operator/api/names.ts';
import { ROOT } from '../../../scripts/paths.ts';
import { run } from '../../../scripts/process.ts';
import { isolatedRay, pythonEnvironment } from '../../../scripts/python-tools.ts';
import { checkOutcome, parseSteps, type Run, specOf, type Workload } from './workload.ts';

export const TRAINABLE = join(import.meta.dirname, 'work.py');

async function inScratch(measure: (folder: string) => Promise<Run>): Promise<Run> {
  // A short name, because Ray puts sockets deep below it.
  const folder = await mkdtemp(join(tmpdir(), 'b-'));
  try {
    return await measure(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export function runRay(workload: Workload, env: Record<string, string> = {}): Promise<Run> {
  return inScratch(async (folder) => {
    await run(isolatedRay([join(import.meta.dirname, 'ray_peer.py'), folder, JSON.stringify(workload)]), { env });
    const steps = parseSteps(await readFile(join(folder, 'steps'), 'utf8'), workload);
    return { steps, ended: steps.reduce((last, step) => Math.max(last, step.ended), 0) };
  });
}

/** With the interpreter that Ray gets. */
export function runLocally(workload: Workload): Promise<Run> {
  return inScratch(async (folder) => {
    const spec = specOf(workload, join(folder, 'steps'), pythonEnvironment('ray'));
    const file = join(folder, 'experiment.yaml');
    await writeFile(
      file,
      JSON.stringify({ apiVersion: API_VERSION, kind: 'Experiment', metadata: { name: 'b' }, spec }),
    );
    await copyFile(TRAINABLE, join(folder, 'work.py'));
    const cli = [process.execPath, join(ROOT, 'dist/cli.js')];
    const printed = await run([...cli, 'run', file, '--dir', join(folder, 'run'), '-o', 'json']);
    const ended = Date.now() / 1000;
    const experiment: Experiment = JSON.parse(printed).items.find((item: Experiment) => item.kind === 'Experiment');
    checkOutcome(experiment, workload);
    return { steps: parseSteps(await readFile(join(folder, 'steps'), 'utf8'), workload), ended };
  });
}
