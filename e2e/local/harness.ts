import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import type { Experiment } from '../../operator/api/experiment.ts';
import { API_VERSION } from '../../operator/api/names.ts';
import type { Trial } from '../../operator/api/trial.ts';
import { type Run, readRun } from '../../operator/local/folder.ts';
import { ROOT } from '../../scripts/paths.ts';
import { loopbackOnly } from '../../scripts/python-tools.ts';
import { RESULTS_FILE, trialDir } from '../../trial-runner/protocol/layout.ts';

// Runs the built `tunelet` command as a user would.

export const CLI = join(ROOT, 'dist/cli.js');

export interface Launch {
  /** Written as an Experiment named `name`, beside `files`. */
  spec?: object;
  name?: string;
  files?: Record<string, string>;
  /** An existing experiment file, instead of `spec`. */
  file?: string;
  /** The `home` of an earlier run, to resume it or to run beside it. */
  home?: string;
  env?: Record<string, string | undefined>;
  args?: string[];
  /** In a network namespace of its own, for ranks whose rendezvous listens on every interface. */
  isolated?: boolean;
}

export interface Exited {
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface LocalRun extends Exited, Run {
  /** Contains the files, and the run's folder. Deleted when the test ends. */
  home: string;
  dir: string;
}

export interface Started {
  home: string;
  dir: string;
  child: ChildProcess;
  /** Waits until the stored run satisfies the condition. */
  until(condition: (run: Run) => unknown): Promise<Run>;
  /** After a refusal or a kill, `experiment` and `trials` are what the folder contains. */
  done: Promise<LocalRun>;
}

/** A test that runs beside others passes its own `atEnd`. */
export function temporaryFolder(files: Record<string, string> = {}, atEnd = onTestFinished): string {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'tunelet-test-')));
  atEnd(() => rmSync(home, { recursive: true, force: true, maxRetries: 10 }));
  writeFiles(home, files);
  return home;
}

function writeFiles(home: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
}

export function start(
  args: string[],
  cwd: string,
  env: Launch['env'],
  atEnd = onTestFinished,
  isolated = false,
): { child: ChildProcess; exited: Promise<Exited> } {
  const argv = [process.execPath, CLI, ...args];
  const [program = '', ...rest] = isolated ? loopbackOnly(argv) : argv;
  const child = spawn(program, rest, { cwd, env: { ...process.env, ...env } });
  atEnd(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text: string) => {
      output[name] += text;
    });
  }
  return { child, exited: once(child, 'close').then(([code]) => ({ code, ...output })) };
}

/** Any other command. */
export function tunelet(args: string[], options: { cwd?: string; env?: Launch['env'] } = {}): Promise<Exited> {
  return start(args, options.cwd ?? ROOT, options.env).exited;
}

export function startLocal({ spec, name = 'test', files = {}, env, args = [], ...launch }: Launch): Started {
  const home = launch.home ?? temporaryFolder();
  const experiment = { apiVersion: API_VERSION, kind: 'Experiment', metadata: { name }, spec };
  writeFiles(home, spec ? { ...files, [`${name}.json`]: JSON.stringify(experiment) } : files);
  const dir = join(home, 'runs', name);
  const { child, exited } = start(
    ['run', launch.file ?? `${name}.json`, '--dir', dir, '-o', 'json', ...args],
    home,
    env,
    onTestFinished,
    launch.isolated,
  );
  let exit: Exited | undefined;
  const done = exited.then((result) => {
    exit = result;
    const [first, ...trials] = result.stdout ? (JSON.parse(result.stdout).items as [Experiment, ...Trial[]]) : [];
    return { ...result, home, dir, trials: [], ...(first ? { experiment: first, trials } : readRun(dir)) } as LocalRun;
  });
  async function until(condition: (run: Run) => unknown): Promise<Run> {
    for (;;) {
      const ended = exit;
      const run = readRun(dir);
      if (run && condition(run)) return run;
      if (ended)
        throw new Error(`The run ended with code ${ended.code} before the condition was met:\n${ended.stderr}`);
      await sleep(25);
    }
  }
  return { home, dir, child, until, done };
}

export function runLocal(launch: Launch): Promise<LocalRun> {
  return startLocal(launch).done;
}

export interface ResultLine {
  attempt: number;
  iteration: number;
  metrics: Record<string, unknown>;
}

/** Every result of a trial, by attempt and then in the order written. `dir` is the experiment's folder. */
export function resultsOf(dir: string, trial: number): ResultLine[] {
  const attempts = readdirSync(trialDir(dir, trial))
    .flatMap((name) => /^attempt-(\d+)$/.exec(name)?.[1] ?? [])
    .map(Number)
    .sort((a, b) => a - b);
  return attempts.flatMap((attempt) => {
    const folder = join(trialDir(dir, trial), `attempt-${attempt}`);
    const text = readdirSync(folder).includes(RESULTS_FILE) ? readFileSync(join(folder, RESULTS_FILE), 'utf8') : '';
    return text
      .split('\n')
      .slice(0, -1)
      .map((line) => ({ attempt, ...JSON.parse(line) }));
  });
}
