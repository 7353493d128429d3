import { dirname, relative, sep } from 'node:path';
import { REPORT_BOUNDS } from '../../../../protocol/notices.ts';
import { RecordReader } from '../../../../tensorboard/record-reader.ts';
import { type Scalar, scalarsOf } from '../../../../tensorboard/scalars.ts';
import type { LineMetrics } from '../metric-line.ts';
import type { ReaderContext } from '../reading.ts';
import { FileSet, filesUnder } from './file-set.ts';
import { GrowingFile } from './growing-file.ts';
import type { Row } from './steps.ts';

/** The runner writes each trial's results into the same folder, under this name. */
const OWN_FILE = /\.attempt-\d{6,}\.[\da-f]{8}$/;
const SPLIT_FOLDER = /^(?:train(?:ing)?|val(?:id(?:ation)?)?|eval(?:uation)?|test)$/;
/** `add_hparams` repeats the final values in a sub-folder that is named after the time. */
const HPARAMS_FOLDER = /(?:^|\/)\d{10}\.\d+$/;
const MAX_SERIES = 4096;

export const isEventFile = (name: string): boolean =>
  name.includes('tfevents') && !OWN_FILE.test(name) && !name.endsWith('.profile-empty');

interface EventFile {
  file: GrowingFile;
  records: RecordReader;
  /** Relative to the top folder, with `/`. */
  folder: string;
}

/** Follows the event files in a folder and its sub-folders, and gives each series of scalars a name of its own. */
export class EventFolder {
  readonly files: FileSet<EventFile>;
  readonly #context: ReaderContext;
  /** By the series' whole path, and the other way. */
  readonly #names = new Map<string, string>();
  readonly #owners = new Map<string, string>();

  constructor(top: string, context: ReaderContext, skipsExisting: boolean) {
    this.#context = context;
    const open = (path: string, isInherited: boolean): EventFile => {
      const file = new GrowingFile(path);
      if (isInherited) file.skipToEnd();
      const records = new RecordReader((problem) => this.#warnOfDamage(path, problem));
      return { file, records, folder: relative(top, dirname(path)).replaceAll(sep, '/') };
    };
    this.files = new FileSet(() => filesUnder(top, isEventFile), open, skipsExisting);
  }

  /** One row for each new event with scalars, oldest first. Undefined when nothing new is there. */
  read(): Row[] | undefined {
    let rows: Row[] | undefined;
    for (const source of this.files.readers.values()) {
      const next = source.file.read();
      if (!next) continue;
      if (next.isRewritten) source.records.reset();
      rows ??= [];
      this.#addRows(source, source.records.push(next.bytes), rows);
      // A later file may continue this one's series.
      if (next.hasMore) break;
    }
    return rows?.sort((a, b) => (a.time ?? 0) - (b.time ?? 0));
  }

  /** The whole records behind one that was never finished. */
  flush(): Row[] {
    const rows: Row[] = [];
    for (const source of this.files.readers.values()) this.#addRows(source, source.records.flush(), rows);
    return rows;
  }

  #addRows({ file, folder }: EventFile, records: Buffer[], rows: Row[]): void {
    for (const record of records) {
      try {
        const { step, wallTime, scalars } = scalarsOf(record);
        const metrics = this.#metricsOf(folder, step, scalars);
        if (metrics.size > 0) rows.push({ metrics, step, time: 1000 * wallTime });
      } catch {
        this.#warnOfDamage(file.path, 'has a record that is not an event');
      }
    }
  }

  #metricsOf(folder: string, step: number, scalars: Scalar[]): LineMetrics {
    const metrics: LineMetrics = new Map();
    for (const { tag, value } of scalars) {
      // Lightning logs this so that TensorBoard shows the hyperparameters.
      if (tag === 'hp_metric' && value === -1 && step === 0) continue;
      const name = this.#nameOf(folder, tag);
      if (name === undefined) continue;
      metrics.set(name, value);
      // Keras logs `epoch_loss` with the epoch as its step.
      if (tag.startsWith('epoch_') && /(?:^|\/)(?:train|validation)$/.test(folder)) metrics.set('epoch', step);
    }
    return metrics;
  }

  #nameOf(folder: string, tag: string): string | undefined {
    const key = `${folder}\n${tag}`;
    const known = this.#names.get(key);
    if (known !== undefined) return known || undefined;
    const parts = folder.split('/').filter(Boolean);
    // From the tag alone to its whole path.
    const choices = [tag, ...parts.map((_, index) => `${parts.slice(-index - 1).join('/')}/${tag}`)];
    const named = choices.filter((choice) => this.#context.wanted.has(choice)).reverse();
    if (tag.length > REPORT_BOUNDS.metricName || (this.#names.size >= MAX_SERIES && named.length === 0))
      return undefined;
    // `add_scalars('loss', {'val': ...})` writes the tag `loss` into the folder `loss_val`.
    const last = parts.at(-1) ?? '';
    const needsFolder =
      tag !== 'epoch' &&
      (SPLIT_FOLDER.test(last) || `/${folder}`.includes(`/${tag}_`) || last.startsWith(`${tag.replaceAll('/', '_')}_`));
    const name =
      [...named, ...choices.slice(needsFolder ? 1 : 0), `./${tag}`].find((choice) => !this.#owners.has(choice)) ?? '';
    const taken = named.find((choice) => this.#owners.has(choice));
    if (taken !== undefined && taken === this.#context.objective && !HPARAMS_FOLDER.test(folder)) {
      const [used, other] = [this.#owners.get(taken), choices.at(-1)];
      const message = `Two TensorBoard series are named "${taken}": "${used}", which is used, and "${other}". Name the one that you mean with its folder.`;
      this.#context.warn('MetricAmbiguous', taken, message);
    }
    // Each series has its own counter, and none of them is a series to keep apart.
    const given = tag === 'epoch' ? tag : name;
    this.#names.set(key, given);
    if (tag !== 'epoch') this.#owners.set(name, choices.at(-1) ?? tag);
    return given || undefined;
  }

  #warnOfDamage(path: string, problem: string): void {
    this.#context.warn(
      'MetricFileDamaged',
      'events',
      `${path} ${problem}, which is skipped. Its other records are still read.`,
    );
  }
}
