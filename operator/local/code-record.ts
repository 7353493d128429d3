import { createHash } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { because, type Cause } from '../../reasons/table.ts';
import { nameList } from '../api/rules/findings.ts';
import type { Trial } from '../api/trial.ts';
import type { CodeFile } from './code-files.ts';
import { JOURNAL_FILE } from './folder.ts';
import { replaceFile } from './stored-files.ts';

export const CODE_RECORD_FILE = 'code.json';
/** After a kill, trials may have written for a moment longer than the journal shows. */
const KILL_MARGIN_MS = 2000;

const recordSchema = z.object({
  /** By path: the SHA-256 of each file when trials last started. */
  hashes: z.record(z.string(), z.string()),
  startedAt: z.number(),
  /** Absent while that run lasts, and after a kill. */
  endedAt: z.number().optional(),
  /** Files that look like config, but were written while trials ran. */
  outputs: z.array(z.string()),
  /** Files that differ between trials with results. */
  edited: z.array(z.string()),
});
type StoredRecord = z.output<typeof recordSchema>;

/** Remembers which code a folder's trials ran, to warn when trials of different code are ranked together. */
export class CodeRecord {
  readonly #path: string;
  readonly #before: StoredRecord | undefined;
  readonly #hashes: Record<string, string> = {};
  readonly #outputs: Set<string>;
  readonly #changed: string[] = [];
  readonly #startedAt = Date.now();
  /** By trial number, for the trials that had a result before this run. */
  readonly #earlierIterations = new Map<number, number>();
  #stored: StoredRecord | undefined;

  /** Create it before the journal is opened for writing. */
  constructor(dir: string, files: CodeFile[]) {
    this.#path = join(dir, CODE_RECORD_FILE);
    const before = readRecord(this.#path);
    this.#before = before;
    this.#outputs = new Set(before?.outputs);
    const lastWrite = statSync(join(dir, JOURNAL_FILE), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const endedAt = before?.endedAt ?? lastWrite + KILL_MARGIN_MS;
    for (const { path, text, isConfig, modifiedAt } of files) {
      const hash = createHash('sha256').update(text).digest('hex');
      this.#hashes[path] = hash;
      if (!before || before.hashes[path] === hash) continue;
      if (isConfig && modifiedAt >= before.startedAt && modifiedAt <= endedAt) this.#outputs.add(path);
      // A new file has no effect until another one is edited to name it.
      if (Object.hasOwn(before.hashes, path) && !this.#outputs.has(path)) this.#changed.push(path);
    }
  }

  /** The warning about edits that earlier runs have found. */
  get earlierWarning(): Cause | undefined {
    return warningAbout(this.#before?.edited ?? []);
  }

  onTrialLoaded({ spec, status }: Trial): void {
    if (status?.iteration || status?.value !== undefined)
      this.#earlierIterations.set(spec.number, status.iteration ?? 0);
  }

  /** An edit mixes nothing until a trial runs the new code. Then the record is stored, and any new warning returned. */
  onTrialSaved({ spec, status }: Trial): Cause | undefined {
    const hasRun =
      status?.phase === 'Running' || (status?.iteration ?? 0) > (this.#earlierIterations.get(spec.number) ?? 0);
    if (this.#stored || !hasRun) return undefined;
    const changed = this.#earlierIterations.size > 0 ? this.#changed : [];
    const edited = [...new Set([...changed, ...(this.#before?.edited ?? [])])];
    this.#store({ hashes: this.#hashes, startedAt: this.#startedAt, outputs: [...this.#outputs], edited });
    return changed.length > 0 ? warningAbout(edited) : undefined;
  }

  onRunEnded(): void {
    if (this.#stored) this.#store({ ...this.#stored, endedAt: Date.now() });
  }

  #store(record: StoredRecord): void {
    this.#stored = record;
    replaceFile(this.#path, [`${JSON.stringify(record, null, 2)}\n`]);
  }
}

/** A missing or damaged record costs only this warning, so it does not stop the run. */
function readRecord(path: string): StoredRecord | undefined {
  if (!existsSync(path)) return undefined;
  try {
    return recordSchema.parse(JSON.parse(readFileSync(path, 'utf8')));
  } catch {
    return undefined;
  }
}

function warningAbout(edited: string[]): Cause | undefined {
  if (edited.length === 0) return undefined;
  return because(
    'CodeChanged',
    `The code was edited between runs of this folder: ${nameList(edited)}. Trials of the old and the new code are ranked together. If the edit changes the results, run again with a new --dir.`,
  );
}
