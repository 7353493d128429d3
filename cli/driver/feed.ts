import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import type { Trial } from '../../operator/api/trial.ts';
import { checkpointDir, RESULTS_FILE } from '../../trial-runner/protocol/layout.ts';
import { attemptsWith, parseStep } from '../readers/attempts.ts';
import { stepRow, trialRow } from '../view/rows.ts';
import { emit } from './protocol.ts';

/** More than the longest result. */
const CHUNK_BYTES = 16 * 1024 * 1024;

/** The whole lines from `offset` on. */
function* linesFrom(path: string, offset: number): Generator<string> {
  const file = openSync(path, 'r');
  try {
    for (let at = offset, size = fstatSync(file).size; at < size; ) {
      const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size - at));
      const end = chunk.subarray(0, readSync(file, chunk, 0, chunk.length, at)).lastIndexOf('\n');
      if (end < 0) return;
      yield* chunk.toString('utf8', 0, end).split('\n');
      at += end + 1;
    }
  } finally {
    closeSync(file);
  }
}

/** Tells a program of its trials, and of each of their results once. */
export class Feed {
  readonly #root: string;
  /** By trial: how far its results have been sent. */
  readonly #sent = new Map<number, { attempt: number; offset: number }>();

  /** `root` is the experiment's folder as trials see it. */
  constructor(root: string) {
    this.#root = root;
  }

  /** `trialsFolder` has the trials' results files, or copies of them. */
  send(trial: Trial, trialsFolder?: string): void {
    const hasStarted = trial.spec.attempt > 0 || (trial.status?.phase ?? 'Pending') !== 'Pending';
    if (trialsFolder && hasStarted) this.#sendSteps(trial, trialsFolder);
    const { spec, status } = trial;
    const { number } = spec;
    const checkpoints = (status?.checkpoints ?? []).map((id) => checkpointDir(this.#root, { trial: number, ...id }));
    emit({ type: 'trial', number, ...trialRow(trial), space: status?.space, logDir: status?.logDir, checkpoints });
  }

  #sendSteps(trial: Trial, trialsFolder: string): void {
    const { number } = trial.spec;
    let sent = this.#sent.get(number) ?? { attempt: 0, offset: 0 };
    for (const { attempt, path } of attemptsWith(join(trialsFolder, String(number)), RESULTS_FILE)) {
      // The parameters of an attempt are known only from a Trial that has reached it.
      if (attempt < sent.attempt || attempt > trial.spec.attempt) continue;
      if (attempt > sent.attempt) sent = { attempt, offset: 0 };
      for (const line of linesFrom(path, sent.offset)) {
        sent.offset += Buffer.byteLength(line) + 1;
        const step = parseStep(line);
        if (!step) continue;
        const checkpoint = checkpointDir(this.#root, { trial: number, attempt, ...(step.at ?? step) });
        emit({ type: 'step', number, ...stepRow(trial, attempt, step), checkpoint });
      }
    }
    this.#sent.set(number, sent);
  }
}
