import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createWriteStream, readFileSync } from 'node:fs';
import { copyFile, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { hasEnded } from '../../../operator/api/trial.ts';
import { EXPERIMENT_FILE, JOURNAL_FILE, readRun } from '../../../operator/local/folder.ts';
import {
  copiesOf,
  LARGE_TRAINABLE,
  LARGE_TRAINABLE_PATH,
  largeSpec,
  requireAllFinished,
  type Variant,
} from './large-experiment.ts';
import { CLI, inTemporaryFolder, writeExperiment } from './on-this-machine.ts';

/** Linux counts a process's CPU time in ticks of this length. */
const TICK_MS = 10;
const FINISHED_LINE = /^\S+ (Succeeded|Stopped)\b/;
const PEAK_LINE = /^peak KiB (\d+)$/;

export interface Sizes {
  /** The experiment's budget, in both windows. */
  trials: number;
  /** The trials that run before a window opens, which leaves out the start-up and warms the compiler. */
  warmUp: number;
  window: number;
  /** The trials that run after a window, so that the experiment's end is left out. */
  margin: number;
}

/** User and system time of all the process's threads. The trainable's processes are not in it. */
function cpuMs({ pid }: ChildProcess): number {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return (Number(fields[11]) + Number(fields[12])) * TICK_MS;
}

async function writeFiles(folder: string, variant: Variant, trials: number): Promise<void> {
  await writeExperiment(folder, largeSpec(variant, trials));
  await copyFile(LARGE_TRAINABLE_PATH, join(folder, LARGE_TRAINABLE));
}

/** Runs `tunelet run -o json` in the folder, and returns its peak memory in MiB. */
async function runCli(folder: string, onFinished?: (count: number, child: ChildProcess) => void): Promise<number> {
  const preload = `--import=${new URL('./print-peak-memory.mjs', import.meta.url)}`;
  const child = spawn(process.execPath, [preload, CLI, 'run', 'experiment.yaml', '--dir=run', '--output=json'], {
    cwd: folder,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const closed = once(child, 'close');
  child.stdout.resume();
  const otherLines: string[] = [];
  let finished = 0;
  let peak = Number.NaN;
  let inSummary = false;
  for await (const line of createInterface({ input: child.stderr })) {
    // The summary, which repeats some trials, comes after an empty line.
    inSummary ||= line === '';
    if (!inSummary && FINISHED_LINE.test(line)) onFinished?.(++finished, child);
    else if (PEAK_LINE.test(line)) peak = Number(PEAK_LINE.exec(line)?.[1]) / 1024;
    else if (otherLines.push(line.slice(0, 300)) > 40) otherLines.shift();
  }
  const [code, signal] = await closed;
  const expected = child.killed ? 130 : 0;
  if (code !== expected) throw new Error(`tunelet run ended with ${code ?? signal}:\n${otherLines.join('\n')}`);
  return peak;
}

/** CPU for each trial in one window. With `interrupt`, the run is suspended after the margin. */
async function measureWindow(folder: string, sizes: Sizes, interrupt: boolean): Promise<{ ms: number; peak: number }> {
  const { warmUp, window, margin } = sizes;
  let [opened, closed] = [Number.NaN, Number.NaN];
  const peak = await runCli(folder, (count, child) => {
    if (count === warmUp) opened = cpuMs(child);
    if (count === warmUp + window) closed = cpuMs(child);
    if (count === warmUp + window + margin && interrupt) child.kill('SIGINT');
  });
  if (!(closed > opened)) throw new Error(`No CPU time was measured over ${window} trials`);
  return { ms: (closed - opened) / window, peak };
}

/** Replaces the run's trials with `count` copies of its finished ones. */
async function growHistory(dir: string, count: number): Promise<void> {
  const originals = (readRun(dir)?.trials ?? []).filter(({ status }) => status && hasEnded(status.phase));
  function* lines(): Generator<string> {
    for (const { spec, status } of copiesOf(originals, 0, count)) yield `${JSON.stringify({ spec, status })}\n`;
  }
  await pipeline(lines, createWriteStream(join(dir, JOURNAL_FILE)));
}

async function checkResult(folder: string, trials: number): Promise<void> {
  requireAllFinished(JSON.parse(await readFile(join(folder, 'run', EXPERIMENT_FILE), 'utf8')), trials);
}

/** CPU for each trial at the start of an experiment and at its end, each in a new process after the same warm-up. */
export function cpuGrowth(variant: Variant, sizes: Sizes): Promise<Record<string, number>> {
  return inTemporaryFolder(async (folder) => {
    await writeFiles(folder, variant, sizes.trials);
    const early = await measureWindow(folder, sizes, true);
    await growHistory(join(folder, 'run'), sizes.trials - sizes.warmUp - sizes.window - sizes.margin);
    const late = await measureWindow(folder, sizes, false);
    await checkResult(folder, sizes.trials);
    return { growth: late.ms / early.ms, earlyMs: early.ms, lateMs: late.ms, memory: late.peak };
  });
}

/** The peak MiB of one process that runs every trial and then prints them all. */
export function peakMemoryOfRun(trials: number): Promise<number> {
  return inTemporaryFolder(async (folder) => {
    await writeFiles(folder, 'random', trials);
    const peak = await runCli(folder);
    await checkResult(folder, trials);
    return peak;
  });
}
