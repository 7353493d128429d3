import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { attemptDir, REPORT_FILE, STORAGE_FORMAT } from '../protocol/layout.ts';
import { type Report, reportSchema } from '../protocol/notices.ts';
import { FILE_MODE, readRecord } from './volume.ts';

const finalReportSchema = z.object({
  format: z.literal(STORAGE_FORMAT),
  /** The part of `budget.trialDuration` that was used, over all attempts. */
  trialSeconds: z.number(),
  report: reportSchema.required({ outcome: true }),
});
export type FinalReport = z.output<typeof finalReportSchema>;

export function writeFinalReport(root: string, report: Report, trialSeconds: number): void {
  const text = `${JSON.stringify({ format: STORAGE_FORMAT, trialSeconds, report })}\n`;
  writeFileSync(join(attemptDir(root, report.trial, report.attempt), REPORT_FILE), text, {
    flag: 'wx',
    mode: FILE_MODE,
  });
}

export function readFinalReport(root: string, trial: number, attempt: number): FinalReport | undefined {
  const stored = readRecord(join(attemptDir(root, trial, attempt), REPORT_FILE), finalReportSchema);
  if (typeof stored === 'string') return undefined;
  return stored.report.trial === trial && stored.report.attempt === attempt ? stored : undefined;
}

export function blankReport(trial: number, attempt: number): Report {
  const nothing = { metrics: {}, values: [], curve: [], marks: [], checkpoints: [] };
  return { trial, attempt, sequence: 0, iteration: 0, ...nothing, seconds: 0, stepSeconds: 0, blank: true };
}

/** How an attempt that did not run here has ended: as its folder says, or else with `outcome`. */
export function reportFromElsewhere(
  root: string | undefined,
  { trial, attempt }: { trial: number; attempt: number },
  outcome: Report['outcome'],
): Report {
  try {
    const stored = root === undefined ? undefined : readFinalReport(root, trial, attempt);
    if (stored) return stored.report;
  } catch {
    // The next attempt will hit the same broken volume, and report it.
  }
  // The engine may have received any number of reports from the worker that ran it.
  return { ...blankReport(trial, attempt), sequence: 2 ** 31, outcome };
}
