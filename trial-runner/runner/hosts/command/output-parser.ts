import { stripVTControlCharacters } from 'node:util';
import { MAX_RESULT_BYTES } from '../../../protocol/host.ts';
import type { Settings } from '../../../protocol/orders.ts';
import { readyNumber } from './control.ts';
import { type ExactLine, exactLine, Refusal } from './exact.ts';
import { Forms } from './forms.ts';
import { Hint } from './hint.ts';
import { Iterations } from './iterations.ts';
import type { FileLocation } from './logged/file-set.ts';
import { Logs } from './logged/logs.ts';
import { hasTableName } from './logged/metrics-file.ts';
import { Patterns } from './patterns.ts';
import { PrintedLines } from './printed/printed-lines.ts';
import { type Line, StreamLines } from './printed/stream-lines.ts';
import { rankZeroParts } from './ranks.ts';
import { isResult, mayBeCut, type ReaderContext, type Reading, type Warn } from './reading.ts';

/** When the runner is this many iterations behind, the script is made to wait. */
const BACKLOG = 256;
/** This many lines with the objective's name and a number, and no result for this long, deserve a warning. */
const UNREAD_REPORTS = 3;
const UNREAD_MS = 30_000;
const RICH_ADVICE =
  'Log to {{trial.dir}} with CSVLogger or TensorBoardLogger and set metrics.file or metrics.tensorboard, or use TQDMProgressBar.';

export type ParserSettings = Pick<Settings, 'objectives'> &
  Partial<Pick<Settings, 'metrics' | 'progress' | 'stop' | 'iterations'>>;

/** What is known of one run of the command. */
export interface ParserOptions {
  file?: FileLocation;
  /** The folder of `metrics.tensorboard`. */
  events?: string;
  logDir?: string;
  config?: string;
  resumes?: boolean;
  framework?: string;
  warn?: Warn;
}

/** Turns what a command prints, and writes to its metrics files, into iterations. */
export class OutputParser {
  readonly iterations: Iterations;
  readonly #options: ParserOptions;
  readonly #context: ReaderContext;
  readonly #streams = { stdout: new StreamLines(MAX_RESULT_BYTES), stderr: new StreamLines(MAX_RESULT_BYTES) };
  readonly #printed: Record<'output' | 'file', PrintedLines>;
  readonly #clock: string | undefined;
  readonly #forms: Forms;
  readonly #patterns: Patterns | undefined;
  readonly #logs: Logs | undefined;
  readonly #hint: Hint | undefined;
  /** The Python package gives the metrics, so what else the script prints is not read. */
  #isExact: boolean;
  #unreadSince: number | undefined;
  #lastReady = -1;
  #waitingAt: number | undefined;
  /** By the wall clock. */
  #lastReadyTime = 0;

  constructor({ objectives, metrics, progress, stop = [], iterations }: ParserSettings, options: ParserOptions = {}) {
    const { file, events, config = '{}', resumes = false, warn = () => {} } = options;
    const objective = objectives[0]?.metric;
    const wanted = new Set([...objectives, ...stop, ...(progress ? [progress] : [])].map(({ metric }) => metric));
    this.#options = options;
    this.#isExact = options.framework !== undefined;
    this.#clock = progress?.metric;
    this.#context = { objective, wanted, warn };
    this.iterations = new Iterations(objective, performance.now());
    this.#patterns = metrics?.patterns?.length ? new Patterns(metrics.patterns) : undefined;
    this.#hint = objective === undefined ? undefined : new Hint(objective);
    const hasTable = file !== undefined && hasTableName(file.path);
    this.#forms = new Forms(this.#context, this.iterations, {
      expectsLog: hasTable || events !== undefined,
      isOneShot: iterations === 1 && !progress,
    });
    // A spec that says how or where to read its objective gets it from no other text.
    const readsLoose = objective !== undefined && !this.#patterns;
    this.#printed = {
      output: this.#printedLines('output', config, readsLoose && (!file || hasTable)),
      file: this.#printedLines('file', config, readsLoose),
    };
    if (!file && events === undefined) return;
    this.#logs = new Logs({
      ...{ ...this.#context, file, events, resumes, hasPatterns: this.#patterns !== undefined },
      ...{ skipsExisting: true, warnsOfLateness: iterations !== undefined || stop.length > 0 },
      onLines: (lines) =>
        this.#parse(
          lines.map((text) => ({ text })),
          'file',
        ),
      onReading: (reading, loggedAt) => this.#onLogged(reading, loggedAt),
    });
  }

  get isFull(): boolean {
    return this.iterations.closed.length >= BACKLOG;
  }

  /** The number of the `ready` at which the script waits. */
  get waitingAt(): number | undefined {
    return this.#waitingAt;
  }

  /** Whether the script has ever printed `ready`. */
  get hasWaited(): boolean {
    return this.#lastReady >= 0;
  }

  /** The script has been given its answer, and is running again. */
  onAnswered(): void {
    this.#waitingAt = undefined;
    this.iterations.resume(performance.now());
  }

  onOutput(chunk: Buffer, stream: 'stdout' | 'stderr'): void {
    this.#parse(this.#streams[stream].push(chunk), 'output');
  }

  /** Call it regularly: it reads the files, and gives the results that have been held long enough. */
  poll(now = performance.now()): void {
    if (!this.isFull) this.#logs?.poll();
    this.#forms.tick(now);
    if (this.#forms.hasResult || (this.#hint?.reports ?? 0) < UNREAD_REPORTS) return;
    this.#unreadSince ??= now;
    if (now - this.#unreadSince < UNREAD_MS) return;
    this.#unreadSince = Infinity;
    const { objective, warn } = this.#context;
    warn('ObjectiveMissing', 'objective', `No "${objective}" has been read so far.\n${this.hint()}`);
  }

  /** Returns whether the files had more. */
  readFile(): boolean {
    if (!this.#logs || this.isFull) return false;
    if (this.#logs.read()) return true;
    this.#logs.search();
    return this.#logs.read();
  }

  /** The script has exited: parses the last lines, which had no line ending, and gives all that was held. */
  flush(hasCrashed = false): void {
    const last = [...this.#streams.stdout.flush(), ...this.#streams.stderr.flush()];
    // A status line never has a line ending.
    const whole = last.filter(({ text, isRedrawn }) => isRedrawn || !hasCrashed || !mayBeCut(text, true));
    this.#parse(whole, 'output');
    this.#logs?.flush(hasCrashed);
    this.#printed.output.flush(hasCrashed);
    this.#forms.finish();
    this.iterations.close();
  }

  /** Undefined once there is a result. */
  hint(): string | undefined {
    const { logDir, file, events, framework } = this.#options;
    if (this.#isExact && this.iterations.count === 0) {
      return framework
        ? `With trainable.framework, only what the script logs through ${framework} is read, and not what it prints.`
        : 'The script imports tunelet, so only what it gives to tunelet.report() is read, and not what it prints.';
    }
    const places = [...(file ? [file.path] : []), ...(events === undefined ? [] : [`the event files under ${events}`])];
    return this.iterations.count > 0 ? undefined : this.#hint?.text(logDir, places);
  }

  #printedLines(source: 'output' | 'file', config: string, readsLoose: boolean): PrintedLines {
    return new PrintedLines({
      ...{ ...this.#context, source, config, readsLoose, clock: this.#clock },
      onReading: (reading) => this.#forms.add(reading),
      onEpochHeader: (epoch) => this.#forms.onEpoch(epoch),
      onRichBar: (epoch) => {
        while (this.readFile());
        this.#logs?.closeSteps();
        if (epoch === 0 || this.#forms.hasResult) return;
        const problem = `Lightning's Rich progress bar prints only its last state into a pipe, so ${epoch + 1} epochs gave one result.`;
        this.#context.warn('MetricsLate', 'rich', `${problem} ${RICH_ADVICE}`);
      },
    });
  }

  #onLogged(reading: Reading, loggedAt: number | undefined): void {
    const { objective, warn } = this.#context;
    if (loggedAt !== undefined && loggedAt < this.#lastReadyTime && isResult(reading.metrics, objective)) {
      const problem =
        'A result reached the event file after the tunelet:ready that followed it, so a checkpoint may go with the wrong value.';
      warn('MetricsLate', 'ready', `${problem} Call the writer's flush() before printing tunelet:ready.`);
    }
    this.#forms.add(reading);
  }

  #parse(raw: Line[], source: 'output' | 'file'): void {
    const lines: Line[] = [];
    for (const line of raw) {
      const text =
        line.text.includes('\u001b') || line.text.includes('\u009b') ? stripVTControlCharacters(line.text) : line.text;
      for (const part of rankZeroParts(text)) lines.push(part === line.text ? line : { ...line, text: part });
    }
    if (lines.length === 0) return;
    const matched = this.#isExact ? undefined : this.#patterns?.match(lines.map(({ text }) => text));
    lines.forEach((line, index) => {
      const ready = source === 'output' ? readyNumber(line.text) : undefined;
      const exact = source === 'output' && !line.isRedrawn ? exactLine(line.text) : undefined;
      if (exact) this.#onExact(exact);
      else if (!this.#isExact || source === 'file') {
        if (this.iterations.count === 0) this.#hint?.see(line.text);
        this.#printed[source].add(line, ready === undefined ? matched?.[index] : undefined);
      }
      if (ready !== undefined && ready > this.#lastReady) this.#waitAt(ready);
    });
  }

  #onExact(line: ExactLine): void {
    this.#isExact = true;
    if (line.type === 'refuse') throw new Refusal(line.message);
    if (line.type === 'warn') this.#context.warn('ParameterNotApplied', 'buffers', line.message);
    if (line.type === 'result') this.iterations.add({ metrics: line.metrics, source: 'output', at: performance.now() });
  }

  #waitAt(ready: number): void {
    this.iterations.stopGuessing();
    this.#printed.output.flush();
    while (this.readFile());
    this.#logs?.closeSteps();
    if (!this.hasWaited) this.#forms.dropEchoes();
    this.#forms.release();
    this.iterations.close();
    this.#lastReady = ready;
    this.#waitingAt = ready;
    this.#lastReadyTime = Date.now();
  }
}
