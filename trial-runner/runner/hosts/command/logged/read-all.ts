import type { LineMetrics } from '../metric-line.ts';
import { Logs, type LogsOptions } from './logs.ts';

function readAll(where: Pick<LogsOptions, 'file' | 'events'>, maxReads: number): LineMetrics[] {
  const steps: LineMetrics[] = [];
  const logs = new Logs({
    ...where,
    ...{ objective: undefined, wanted: new Set(), hasPatterns: false, resumes: false },
    ...{ skipsExisting: false, warnsOfLateness: false, warn: () => {}, onLines: () => {} },
    onReading: ({ metrics }) => steps.push(metrics),
  });
  for (let reads = 0; reads < maxReads && logs.read(); reads++);
  logs.flush(false);
  return steps;
}

/** The metrics of each step in a CSV file. One read is 64 KiB. */
export const readCsvFile = (path: string, maxReads = Infinity): LineMetrics[] => readAll({ file: { path } }, maxReads);

/** The same for the event files in a folder and its sub-folders, under the names that a spec can use. */
export const readEventFolder = (folder: string, maxReads = Infinity): LineMetrics[] =>
  readAll({ events: folder }, maxReads);
