import { closeSync, fsyncSync, openSync, renameSync, writeFileSync } from 'node:fs';
import * as z from 'zod';
import { RunRefused } from './run-refused.ts';

export const FOLDER_FORMAT = 1;

/** Parses JSON that a run stored. `where` names the file, or its line, in an error. */
export function parseStored<T>(schema: z.ZodType<T>, text: string, where: string): T {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new RunRefused(`${where} is damaged: ${(error as Error).message}`);
  }
  const { format } = (value ?? {}) as { format?: number };
  if (format !== undefined && format > FOLDER_FORMAT) {
    throw new RunRefused(`${where} has format ${format}, from a later release. This one reads up to ${FOLDER_FORMAT}.`);
  }
  const result = schema.safeParse(value);
  if (!result.success) throw new RunRefused(`${where} is damaged:\n${z.prettifyError(result.error)}`);
  return result.data;
}

/** A reader sees the old file or the whole new one, also after a crash. */
export function replaceFile(path: string, chunks: Iterable<string | Buffer>): void {
  const draft = openSync(`${path}.new`, 'w');
  try {
    for (const chunk of chunks) writeFileSync(draft, chunk);
    fsyncSync(draft);
  } finally {
    closeSync(draft);
  }
  renameSync(`${path}.new`, path);
}
