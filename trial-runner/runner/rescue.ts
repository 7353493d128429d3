import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import * as z from 'zod';
import { RESCUE_FILE } from '../protocol/host.ts';
import { attemptDir, RESCUE_FOLDER, RESULTS_FILE } from '../protocol/layout.ts';
import type { Assignment, Settings } from '../protocol/orders.ts';
import { flatten } from './flatten.ts';
import { withMarks, withPassedPoints } from './marks.ts';
import { type Progress, type Result, resultCount } from './progress.ts';
import { afterResult, divergedValue } from './stop-rules.ts';
import { isFolder, openPlainFile, parseJson, readRecord } from './volume.ts';

const resultSchema = z.object({
  metrics: z.record(z.string(), z.unknown()),
  seconds: z.number().min(0),
  done: z.boolean().optional(),
});
const lineSchema = resultSchema.extend({ iteration: z.int(), result: z.int().optional() });
/** A host knows no clock, so its `iteration` counts results. */
const markerSchema = z.object({ iteration: z.int().min(1), result: resultSchema.optional() });

/** What a host saved after it lost its runner. The next attempt loads it, records `result`, and saves it again. */
export interface Rescue {
  readonly dir: string;
  /** The progress before `result`. */
  readonly progress: Progress;
  readonly result: Result;
}

async function* recordedResults(dir: string): AsyncGenerator<z.output<typeof lineSchema>> {
  const opened = openPlainFile(join(dir, RESULTS_FILE));
  if (!opened) return;
  const input = createReadStream('', { fd: opened.file });
  try {
    for await (const text of createInterface({ input })) {
      const line = parseJson(text, lineSchema);
      if (line) yield line;
    }
  } finally {
    input.destroy();
  }
}

/**
 * A rescue has no manifest, so its progress is rebuilt from `base` and the attempt's results. If one of those is
 * missing, the rescue is skipped: it is better to train again than to end the trial differently.
 */
export async function readRescue(
  settings: Settings,
  assignment: Assignment,
  attempt: number,
  base: Progress,
): Promise<Rescue | undefined> {
  const folder = attemptDir(settings.root, assignment.trial, attempt);
  const dir = join(folder, RESCUE_FOLDER);
  const marker = isFolder(dir) ? readRecord(join(dir, RESCUE_FILE), markerSchema) : 'absent';
  if (typeof marker === 'string' || marker.iteration <= resultCount(base)) return undefined;

  let progress = base;
  let last = marker.result;
  for await (const line of recordedResults(folder)) {
    const number = line.result ?? line.iteration;
    if (number === marker.iteration) last = line;
    if (number >= marker.iteration) break;
    if (number !== resultCount(progress) + 1) continue;
    progress = afterResult(progress, settings, attempt, { ...line, metrics: flatten(line.metrics) });
    progress = withMarks(withPassedPoints(progress, settings, assignment), settings, attempt, assignment.pace);
  }
  if (!last || resultCount(progress) !== marker.iteration - 1) return undefined;
  const result = { metrics: flatten(last.metrics), seconds: last.seconds, done: last.done };
  return divergedValue(settings, result) === undefined ? { dir, progress, result } : undefined;
}
