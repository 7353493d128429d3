import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import type { Values } from '../../../operator/api/parameter.ts';
import type { SpecInput } from '../../../operator/api/spec.ts';
import type { Spawner } from '../../../trial-runner/runner/contract.ts';
import { rankZeroParts } from '../../../trial-runner/runner/hosts/command/ranks.ts';
import { localSpawner } from '../../../trial-runner/runner/hosts/index.ts';

import { type Request, readPathsOf, type Script, type Sources } from '../script.ts';
import { isInside, Mirror } from './mirror.ts';
import { runTrial, type TrialRun, trialFolder } from './trial.ts';

/** A script that has printed this much has shown enough. */
const MAX_OUTPUT_BYTES = 8 * 1024 * 1024;
const MAX_RESULTS = 50_000;
/** Of a class or a function. A command gives none here, since its output is only recorded. */
const FIRST_RESULTS = 3;
const TAIL_LINES = 15;

export interface Recording extends TrialRun {
  chunks: { bytes: Buffer; stream: 'stdout' | 'stderr' }[];
  /** The trial's folder. */
  folder: string;
  /** The files that it wrote elsewhere, as paths from the launch folder. */
  strays: string[];
  linked: string[];
}

export interface Stage {
  script: Script;
  request: Request;
  scratch: string;
  seconds: number;
}

function mirrorOf({ script, request: { launch, path } }: Stage, root: string): Mirror {
  const mirror = new Mirror(root);
  let code = dirname(resolve(launch, path));
  for (const file of script.files ?? []) {
    // A config file that the user names may be anywhere.
    while (!isInside(code, file) && isInside(resolve(code, '..'), file) && file.endsWith('.py')) code = dirname(code);
  }
  mirror.add(isInside(launch, code) ? launch : code);
  const others = [...(script.folders ?? []), ...(script.files ?? []), ...readPathsOf(script)];
  for (const other of others.map((it) => resolve(launch, it)).filter(existsSync)) mirror.add(other);
  mirror.addMarkersAbove(code);
  mkdirSync(mirror.pathOf(launch), { recursive: true });
  return mirror;
}

/** Runs a trial in a new copy of the user's folder, until it ends or the time is over. */
export async function record(stage: Stage, spec: SpecInput, values: Values): Promise<Recording> {
  const root = mkdtempSync(join(stage.scratch, 'r'));
  const mirror = mirrorOf(stage, join(stage.scratch, `copy-${readdirSync(stage.scratch).length}`));
  const cwd = mirror.pathOf(stage.request.launch);
  // A try is not worth a run in the user's W&B project.
  const start = localSpawner({ cwd, env: { PWD: cwd, PYTHONDONTWRITEBYTECODE: '1', WANDB_MODE: 'offline' } });
  const chunks: Recording['chunks'] = [];
  const enough = new AbortController();
  let size = 0;
  const spawn: Spawner = (request) =>
    start({
      ...request,
      onOutput(bytes, stream) {
        size += bytes.length;
        if (size > MAX_OUTPUT_BYTES) enough.abort();
        else chunks.push({ bytes, stream });
        // A script that offers a checkpoint waits for the answer.
        for (const [line] of bytes.toString('latin1').matchAll(/tunelet:ready \d+/g))
          request.onOutput(Buffer.from(`${line}\n`), stream);
      },
    });
  const timer = setTimeout(() => enough.abort(), stage.seconds * 1000);
  // The try is to show what the script itself prints and writes.
  const plain = { ...spec, trainable: { ...spec.trainable, framework: undefined } };
  const run = await runTrial({
    spec: plain,
    values,
    root,
    spawn,
    signal: enough.signal,
    maxResults: FIRST_RESULTS,
  }).finally(() => clearTimeout(timer));
  return {
    ...run,
    chunks,
    folder: trialFolder(root),
    strays: mirror.changes(stage.request.launch),
    linked: mirror.linked,
  };
}

/** The results that an experiment would get from a recorded command. */
export async function replay(
  { chunks, folder }: Pick<Recording, 'chunks' | 'folder'>,
  metrics?: Sources,
  metric?: string,
  counter?: string,
): Promise<TrialRun> {
  const root = mkdtempSync(join(folder, '../replay-'));
  const names = readdirSync(folder);
  const move = (from: string, to: string): void => {
    for (const name of names) renameSync(join(from, name), join(to, name));
  };
  let played: Promise<unknown> | undefined;
  const spawn: Spawner = ({ onOutput }) => {
    // The files appear after the start, since the runner skips what an earlier attempt wrote.
    const exited = nextTurn().then(() => {
      move(folder, trialFolder(root));
      for (const { bytes, stream } of chunks) onOutput(bytes, stream);
      return { code: 0 };
    });
    played = exited;
    return { exited, kill() {} };
  };
  const spec = {
    trainable: { command: ['replay'] },
    objectives: metric ? [{ metric, mode: 'min' as const }] : [],
    // A line that only a pattern reads gives its counter only to an experiment that asks for it.
    progress: counter ? { metric: counter } : undefined,
    metrics,
  };
  const run = await runTrial({ spec, values: {}, root, spawn, maxResults: MAX_RESULTS });
  if (await played) move(trialFolder(root), folder);
  return run;
}

const linesIn = (chunks: Recording['chunks']): string[] =>
  stripVTControlCharacters(Buffer.concat(chunks.map(({ bytes }) => bytes)).toString())
    .split(/[\r\n]+/)
    .flatMap(rankZeroParts);

/** One stream after the other, since a line of one may arrive in the middle of the other's. */
export const linesOf = ({ chunks }: Recording): string[] =>
  ['stdout', 'stderr'].flatMap((name) => linesIn(chunks.filter(({ stream }) => stream === name)));

export function endOf({ chunks }: Recording): string {
  const lines = linesIn(chunks).slice(-TAIL_LINES);
  return lines.length > 0
    ? `Its output ends with:\n${lines.map((line) => `  | ${line.slice(0, 300)}`).join('\n')}`
    : 'It printed nothing.';
}
