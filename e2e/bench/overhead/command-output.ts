import { join } from 'node:path';
import type { Trial } from '../../../operator/api/trial.ts';
import { run } from '../../../scripts/process.ts';
import { CLI, inTemporaryFolder, writeExperiment } from './on-this-machine.ts';

/** For each result: a log line, a line with other metrics, and the line with the objective. */
const PROGRAM = `BEGIN { for (i = 1; i <= results; i++) {
  printf "2031-01-02 10:11:12,345 INFO loader: reading shard %d from /data/train\\n", i
  printf "step=%d train_loss=%.6f lr=1e-3\\n", i, 2 / i
  printf "step=%d loss=%.6f accuracy=0.91\\n", i, 1 / i
} }`;

/** Results a second from a command that prints as fast as it is read, from the start of `tunelet run` to its exit. */
export function commandResultRate(results: number): Promise<number> {
  return inTemporaryFolder(async (folder) => {
    const file = await writeExperiment(folder, {
      trainable: { command: ['awk', '-v', `results=${results}`, PROGRAM] },
      objectives: [{ metric: 'loss', mode: 'min' }],
      budget: { trials: 1, retries: 0 },
    });
    const began = performance.now();
    const printed = await run([process.execPath, CLI, 'run', file, '--dir', join(folder, 'run'), '-o', 'json']);
    const seconds = (performance.now() - began) / 1000;
    const { status }: Trial = JSON.parse(printed).items.find((item: Trial) => item.kind === 'Trial');
    if (status?.iteration !== results) throw new Error(`${status?.iteration} of ${results} results were read`);
    return results / seconds;
  });
}
