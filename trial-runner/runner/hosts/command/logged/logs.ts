import { existsSync } from 'node:fs';
import { isResult, type Reading } from '../reading.ts';
import { EventFolder } from './event-folder.ts';
import { type FileLocation, FileSet, filesAt } from './file-set.ts';
import { Lateness } from './lateness.ts';
import { type FileNews, type FileOptions, MetricsFile } from './metrics-file.ts';
import { type Row, rowOf, Steps } from './steps.ts';

/** A poll that finds nothing waits this many times as long as it took. */
const PAUSE_FACTOR = 50;

type Kind = 'csv' | 'events';

export interface LogsOptions extends FileOptions {
  file?: FileLocation;
  /** The folder of `metrics.tensorboard`. */
  events?: string;
  /** False reads what is there already too. */
  skipsExisting: boolean;
  /** Whether anything would act on a result that came in time. */
  warnsOfLateness: boolean;
  onLines(lines: string[]): void;
  onReading(reading: Reading, loggedAt: number | undefined): void;
}

/** Reads the files of `metrics.file` and `metrics.tensorboard` as they grow. */
export class Logs {
  readonly #options: LogsOptions;
  readonly #files: FileSet<MetricsFile> | undefined;
  readonly #events: EventFolder | undefined;
  readonly #kinds: Record<Kind, { steps: Steps; lateness: Lateness }>;
  /** The table that gave the latest results. */
  #series: { path: string; results: number } | undefined;
  #nextPoll = 0;

  constructor(options: LogsOptions) {
    const { file, events, skipsExisting, objective, warn, warnsOfLateness } = options;
    this.#options = options;
    const open = (path: string, isInherited: boolean): MetricsFile => new MetricsFile(path, isInherited, options);
    this.#files = file && new FileSet(() => filesAt(file).filter(existsSync), open, skipsExisting);
    this.#events = events === undefined ? undefined : new EventFolder(events, options, skipsExisting);
    const partsFor = (source: Kind) => ({
      steps: new Steps(objective, ({ metrics, time }) =>
        options.onReading({ metrics, source, at: performance.now() }, time),
      ),
      lateness: new Lateness(source, warnsOfLateness ? warn : () => {}),
    });
    this.#kinds = { csv: partsFor('csv'), events: partsFor('events') };
  }

  /** Reads a little of what is new, unless it is too soon to look again. */
  poll(): void {
    if (performance.now() < this.#nextPoll) return;
    if (this.#options.file?.glob) this.#files?.searchIfDue();
    else this.#files?.search();
    this.#events?.files.searchIfDue();
    const began = performance.now();
    if (this.read()) return;
    const now = performance.now();
    this.#nextPoll = now + PAUSE_FACTOR * (now - began);
    for (const { steps } of Object.values(this.#kinds)) steps.closeIfQuiet(now);
  }

  /** Looks for new files now. */
  search(): void {
    this.#files?.search();
    this.#events?.files.search();
  }

  /** Returns whether the files had more. */
  read(): boolean {
    let hasNews = false;
    for (const [path, file] of this.#files?.readers ?? []) {
      const news = file.read();
      if (news) this.#addNews(path, news);
      this.#kinds.csv.lateness.onFound();
      hasNews ||= news !== undefined;
      // A later file may continue this one's series.
      if (file.hasMore) break;
    }
    const rows = this.#events?.read();
    if (rows) this.#addRows('events', rows);
    return hasNews || rows !== undefined;
  }

  /** The script has written all that belongs to its latest step. */
  closeSteps(): void {
    for (const { steps } of Object.values(this.#kinds)) steps.close();
  }

  flush(hasCrashed: boolean): void {
    for (const [path, file] of this.#files?.readers ?? []) this.#addNews(path, file.flush(hasCrashed));
    if (this.#events) this.#addRows('events', this.#events.flush());
    this.closeSteps();
  }

  #addNews(path: string, { lines, rows }: FileNews): void {
    const { objective, warn, onLines } = this.#options;
    if (lines.length > 0) onLines(lines);
    const results = this.#addRows('csv', rows.map(rowOf));
    if (results === 0 || objective === undefined) return;
    const series = this.#series;
    if (series?.path === path) series.results += results;
    else this.#series = { path, results };
    // One file for each epoch is one series.
    if (series && series.path !== path && series.results > 1) {
      const message = `Both ${series.path} and ${path} have "${objective}", and their rows count as one series. If they are two, narrow metrics.file.`;
      warn('MetricAmbiguous', 'files', message);
    }
  }

  /** Returns how many of the rows are results. */
  #addRows(kind: Kind, rows: Row[]): number {
    const { steps, lateness } = this.#kinds[kind];
    const times = rows.filter(({ metrics }) => isResult(metrics, this.#options.objective)).map(({ time }) => time);
    if (rows.length > 0) lateness.onRead(times);
    const now = performance.now();
    for (const row of rows) steps.add(row, now);
    return times.length;
  }
}
