// `npm start`: tunes the Fashion-MNIST example with population based training on this machine.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { parseArgs } from 'node:util';
import type { Experiment } from '../operator/api/experiment.ts';
import { setUpFashionMnist } from './fashion-mnist.ts';
import { ROOT } from './paths.ts';
import { reportFailure, run, say } from './process.ts';
import { setUpTensorFlow } from './tensorflow.ts';

const EXAMPLE = 'examples/fashion-mnist';
/** Marks a run that has finished. */
const RESULT_FILE = 'result.json';

/** An interrupted run is resumed. One that has finished is kept, and the next gets a folder of its own. */
function runFolder(parent: string): string {
  for (let number = 1; ; number++) {
    const folder = join(parent, `fashion-mnist-${number}`);
    if (!existsSync(join(folder, RESULT_FILE))) return folder;
  }
}

function shown(path: string): string {
  return path.startsWith(`${ROOT}/`) ? relative(ROOT, path) : path;
}

async function describeDevice(): Promise<string> {
  const script = "console.log((await (await import('tunelet/tfjs')).selectDevice('auto')).description)";
  return (await run([process.execPath, '--input-type=module', '--eval', script], { cwd: ROOT })).trim();
}

async function tune(folder: string): Promise<{ code: number; output: string }> {
  const args = ['run', `${EXAMPLE}/experiment.yaml`, '--dir', shown(folder), '-o', 'json'];
  say(`tunelet ${args.slice(0, -2).join(' ')}`);
  const child = spawn(process.execPath, ['dist/cli.js', ...args], { cwd: ROOT, stdio: ['inherit', 'pipe', 'inherit'] });
  // `tunelet run` needs a moment to save its trials. A terminal has already sent it the Ctrl-C.
  process.on('SIGINT', () => isatty(0) || child.kill('SIGINT'));
  process.on('SIGTERM', () => child.kill('SIGTERM'));
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]);
  return { code: code ?? 1, output };
}

function printResult({ status }: Experiment): void {
  if (status?.best === undefined) return;
  const { value, checkpoint = '' } = status.best;
  console.log(`\nBest validation accuracy: ${(100 * value).toFixed(2)}%, after ${status.exploits ?? 0} exploits`);
  console.log(`Score its checkpoint on the test images: npx node ${EXAMPLE}/score.ts ${shown(checkpoint)}`);
}

async function main(): Promise<void> {
  const { values } = parseArgs({ options: { runs: { type: 'string', default: join(ROOT, 'tunelet-runs') } } });
  await setUpTensorFlow();
  await setUpFashionMnist();
  await run([process.execPath, 'scripts/build.ts'], { cwd: ROOT });
  const device = await describeDevice();
  say(device);
  // The example requests a GPU, so it would fail on one that TensorFlow cannot use.
  if (device.startsWith('No GPU')) process.env.CUDA_VISIBLE_DEVICES = '-1';

  const folder = runFolder(resolve(values.runs));
  if (existsSync(folder)) say(`Resuming the interrupted run in ${shown(folder)}; delete that folder to start again`);
  const { code, output } = await tune(folder);
  process.exitCode = code;
  const items: Experiment[] = output === '' ? [] : JSON.parse(output).items;
  const experiment = items.find((item) => item.kind === 'Experiment');
  const phase = experiment?.status?.phase;
  if (experiment === undefined || (phase !== 'Succeeded' && phase !== 'Failed')) return;
  await writeFile(join(folder, RESULT_FILE), output);
  printResult(experiment);
}

await main().catch(reportFailure);
