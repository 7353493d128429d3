import { phaseAt, placeOf } from '../context-words.ts';
import { type LineMetrics, type MetricLine, readMetricLine } from '../metric-line.ts';
import { DuplicateFilter } from '../ranks.ts';
import { type Form, isCounter, isResult, NOT_ONE_NUMBER, quote, type ReaderContext, type Reading } from '../reading.ts';
import { type BarResult, Bars } from './bars.ts';
import { type Draw, readDraw } from './draw.ts';
import { Echoes, type Repr } from './echoes.ts';
import { LightningSummaries, type SummaryLine } from './lightning-summaries.ts';
import { PlainNames } from './plain-names.ts';
import { ResultContext } from './result-context.ts';
import { StatusLine } from './status-line.ts';
import type { Line } from './stream-lines.ts';

const EPOCH_HEADER = /epoch\W{0,4}\d+(?: ?(?:\/|of) ?\d+)?(?:\W{0,4}(?:start\w*|begin\w*))?[^\p{L}\d]{0,200}$/iu;
const EPOCH_TRAILER = /\b(?:done|finished|completed?|ended|end of|took)\b/i;
const KERAS_SUMMARY = /^\d+\/\d+ (?:- \d+s|━|\[=)/;
const BEST_SO_FAR = /(?<![\w/.-])(?:best|improved|lowest|highest)(?![\w/.-])/i;

export interface PrintedOptions extends ReaderContext {
  source: 'output' | 'file';
  config: string;
  /** Whether `name: value` and the other loose forms may give the objective. */
  readsLoose: boolean;
  /** The metric of `progress`. */
  clock: string | undefined;
  onReading(reading: Reading): void;
  onEpochHeader(epoch: number): void;
  /** A result comes from the one state that Lightning's Rich bar prints. */
  onRichBar(epoch: number): void;
}

/** Says what each line of one source is: a result, other metrics, a part of a progress bar, or nothing. */
export class PrintedLines {
  readonly #options: PrintedOptions;
  readonly #bars: Bars;
  readonly #echoes: Echoes;
  readonly #summaries = new LightningSummaries();
  readonly #duplicates = new DuplicateFilter();
  readonly #plainNames = new PlainNames();
  readonly #status: StatusLine;
  readonly #resultContext: ResultContext;
  /** From a line such as `Epoch 3/10`, or from a bar's label. */
  #epoch: unknown;
  /** The same until Keras has used it, since `evaluate` prints the same lines as `fit` but no header. */
  #kerasEpoch: unknown;
  #lastForm: Form | undefined;
  /** Whether the script prints `epoch: 3` after the metrics of that epoch. Its first such line shows it. */
  #isEpochLast: boolean | undefined;
  #isAfterResult = false;
  #hasSettings = false;

  constructor(options: PrintedOptions) {
    this.#options = options;
    this.#bars = new Bars(options.objective, (result) => this.#onBarResult(result));
    this.#echoes = new Echoes(options.config);
    this.#status = new StatusLine(options.clock, options.warn);
    this.#resultContext = new ResultContext(options.objective);
  }

  /** `matched` is what `metrics.patterns` found in the line. */
  add({ text, isRedrawn, endsLine = false }: Line, matched: [string, unknown][] = []): void {
    if (text[0] === '\b') this.#bars.onBackspaces();
    const draw = isRedrawn ? readDraw(text) : undefined;
    if (draw || !isRedrawn) this.#status.flush();
    if (draw) this.#addDraw(draw, endsLine, draw.rest ? [] : matched);
    if (draw && !draw.rest) return;
    const summary = this.#summaries.read(draw?.rest ?? text);
    if (summary && this.#options.readsLoose) this.#addSummary(summary);
    else this.#addLine(draw?.rest ?? text, matched, isRedrawn === true && !draw, endsLine);
  }

  /** Gives the results that the progress bars and a status line still hold. */
  flush(hasCrashed = false): void {
    this.#status.flush();
    this.#bars.flush(hasCrashed);
  }

  #addDraw(draw: Draw, endsLine: boolean, matched: [string, unknown][]): void {
    const { objective, readsLoose } = this.#options;
    const { plain: metrics, loose } = this.#read(draw.text, matched);
    const label = loose?.get('epoch');
    if (label !== undefined && draw.position > 0) this.#epoch = label;
    // `predict` draws a bar too, also from a callback in mid-epoch.
    if (draw.isKeras && !loose && metrics.size === 0) return;
    const hasOwnEpoch = metrics.has('epoch');
    if (readsLoose && loose) for (const [name, value] of loose) if (!metrics.has(name)) metrics.set(name, value);
    if (label !== undefined && metrics.size > 0 && !metrics.has('epoch')) metrics.set('epoch', label);
    this.#bars.add(draw, metrics, endsLine, () => (draw.isKeras ? this.#takeKerasEpoch() : this.#epoch));
    if (objective === undefined || metrics.size === 0) return;
    const others: LineMetrics = new Map();
    for (const [name, value] of metrics)
      if (name !== objective && (hasOwnEpoch || name !== 'epoch')) others.set(name, value);
    if (others.size > 0) this.#emit(others);
  }

  #onBarResult({ metrics, epoch, phase }: BarResult): void {
    if (epoch !== undefined) metrics.set('epoch', epoch);
    const form = phase === 'test' ? 'summary' : epoch === undefined && phase !== 'validation' ? 'bar' : 'epochBar';
    this.#emit(metrics, { form, phase });
  }

  #addSummary({ text, richEpoch }: SummaryLine): void {
    const metrics = readMetricLine(text).loose;
    if (!metrics) return;
    metrics.delete('epoch');
    const isGiven = isResult(metrics, this.#options.objective);
    if (isGiven && richEpoch !== undefined) {
      metrics.set('epoch', richEpoch);
      this.#options.onRichBar(richEpoch);
    } else if (isGiven) {
      this.#bars.flush();
    }
    this.#emit(metrics, isGiven ? { form: richEpoch === undefined ? 'summary' : 'bar' } : undefined);
  }

  #addLine(whole: string, matched: [string, unknown][], isRedrawn: boolean, endsLine: boolean): void {
    const { objective, readsLoose } = this.#options;
    const isAfterResult = this.#isAfterResult;
    this.#isAfterResult = false;
    const { text, repr } = this.#echoes.strip(whole);
    const line = this.#read(text, matched);
    const { plain, loose } = line;
    if (plain.size === 0 && !loose) return;
    const isPlainResult = isResult(plain, objective);
    if (repr && !isPlainResult) return;
    if (plain.size > 0 && !this.#duplicates.admit(plain)) return;
    const isLooseResult = !isPlainResult && readsLoose && loose !== undefined && isResult(loose, objective);
    const isBeforeResults = this.#lastForm === undefined && !isPlainResult && !isLooseResult;
    if (this.#plainNames.add(plain, isBeforeResults) && this.#echoes.hasEpochAsSetting(text, plain))
      plain.delete('epoch');
    if (loose?.has('epoch')) this.#isEpochLast ??= isAfterResult && text.startsWith('epoch:');
    this.#isAfterResult = isPlainResult || isLooseResult;
    if (!this.#isAfterResult) {
      this.#status.flush();
      this.#addOthers(text, plain, loose);
    }
    if (!this.#isAfterResult || this.#bars.isInSanityCheck) return;
    const give = (): void => {
      this.#bars.onResultLine();
      if (isPlainResult) this.#addPlainResult(text, line, repr, matched.length > 0);
      else if (loose) this.#addLooseResult(text, new Map([...loose, ...plain]));
    };
    if (isRedrawn && objective !== undefined) {
      const epoch = plain.get('epoch') ?? loose?.get('epoch') ?? this.#epoch;
      this.#status.add({ text, epoch, value: plain.get(objective) ?? loose?.get(objective), endsLine, give });
    } else give();
  }

  #addPlainResult(text: string, line: MetricLine, repr: Repr | undefined, isMatched: boolean): void {
    const { objective } = this.#options;
    const { plain: metrics, loose } = line;
    const kind =
      objective === undefined || isMatched ? { form: 'plain' as const } : this.#resultContext.classify(text, line);
    // Settings come before any training, but a line like them can repeat with other forms in between.
    const isEarly = this.#lastForm === undefined || (this.#hasSettings && this.#lastForm !== 'plain');
    const mayBeEcho = objective !== undefined && !isMatched && isEarly && !loose?.has('epoch');
    const isEcho =
      mayBeEcho && (repr !== undefined || this.#echoes.looksLikeSettings(text, metrics, metrics.get(objective)));
    this.#hasSettings ||= isEcho;
    if (objective !== undefined) {
      if (loose) this.#addLoose(loose, metrics, true);
      if (this.#epoch !== undefined) this.#label(metrics, this.#epoch);
    }
    if (isEcho) this.#emit(metrics, { form: 'settings', isInConfig: () => repr === 'settings' });
    else if (kind) this.#emit(metrics, kind);
    else this.#emit(new Map([...metrics].filter(([name]) => name !== objective && !isCounter(name))));
  }

  #addLooseResult(text: string, metrics: LineMetrics): void {
    const { objective = '' } = this.#options;
    const at = placeOf(text, objective);
    const before = text.slice(0, Math.max(0, at));
    // `best_loss: 1` and `Best loss: 1` are names of their own, and say nothing about the rest of the line.
    if (BEST_SO_FAR.test(before.replace(/\bbest [\w ]{1,40}[:=] ?[-\d.]+/gi, '')) || !this.#duplicates.admit(metrics))
      return;
    if (metrics.has('epoch')) this.#epoch = undefined;
    this.#label(metrics, KERAS_SUMMARY.test(text) ? this.#takeKerasEpoch() : this.#epoch);
    const phase = phaseAt(text, at);
    const isLabelled = metrics.has('epoch') || phase === 'validation';
    const isEcho = this.#echoes.looksLikeSettings(text, metrics, metrics.get(objective));
    const form = phase === 'test' || isEcho ? 'summary' : isLabelled ? 'epochColon' : 'colon';
    this.#emit(metrics, { form, phase, isInConfig: this.#echoes.configTest() });
  }

  #addOthers(text: string, metrics: LineMetrics, loose: LineMetrics | undefined): void {
    const epoch = loose?.get('epoch');
    const isAlone = typeof epoch === 'number' && metrics.size === 0 && loose?.size === 1;
    if (isAlone && !this.#isEpochLast && !EPOCH_TRAILER.test(text)) {
      if (!EPOCH_HEADER.test(text)) return;
      this.#bars.onEpochHeader();
      this.#epoch = this.#kerasEpoch = epoch;
      this.#options.onEpochHeader(epoch);
      return;
    }
    if (loose && this.#options.objective !== undefined) {
      if (epoch !== undefined) this.#epoch = undefined;
      const isKeras = KERAS_SUMMARY.test(text);
      const reportsLoosely = this.#lastForm !== undefined && this.#lastForm !== 'plain';
      this.#addLoose(loose, metrics, epoch !== undefined || isKeras || reportsLoosely);
    }
    if (metrics.size > 0) this.#emit(metrics);
  }

  /** Libraries print `Total params: 3` and the like, so outside a report only what the spec names is taken. */
  #addLoose(loose: LineMetrics, metrics: LineMetrics, isReport: boolean): void {
    const { objective, wanted, readsLoose } = this.#options;
    for (const [name, value] of loose) {
      if (name === objective || this.#plainNames.has(name)) continue;
      if (wanted.has(name) || (isReport && readsLoose)) metrics.set(name, value);
    }
  }

  #label(metrics: LineMetrics, epoch: unknown): void {
    if (epoch !== undefined && !metrics.has('epoch') && !this.#plainNames.has('epoch')) metrics.set('epoch', epoch);
  }

  #takeKerasEpoch(): unknown {
    const epoch = this.#kerasEpoch;
    this.#kerasEpoch = undefined;
    return epoch;
  }

  #read(text: string, matched: [string, unknown][]): MetricLine {
    const { objective = '', wanted, warn } = this.#options;
    const line = readMetricLine(text);
    for (const [name, value] of matched) line.plain.set(name, value);
    this.#resultContext.nameByPhase(text, line);
    if (line.repeated?.has(objective) && matched.length === 0)
      warn('MetricAmbiguous', 'line', `"${quote(text)}" has several values of "${objective}". The last one counts.`);
    for (const name of line.unclear ?? []) {
      if (!wanted.has(name) || line.plain.has(name) || (this.#plainNames.has(name) && !text.includes('='))) continue;
      warn('MetricUnreadable', name, `"${name}" in "${quote(text, text.indexOf(name))}" ${NOT_ONE_NUMBER}`);
    }
    return line;
  }

  #emit(metrics: LineMetrics, result?: Pick<Reading, 'form' | 'phase' | 'isInConfig'>): void {
    const { source, wanted } = this.#options;
    // A label is named in lower case, however it was printed.
    if (wanted.has('Epoch') && !metrics.has('Epoch') && metrics.has('epoch'))
      metrics.set('Epoch', metrics.get('epoch'));
    if (result && this.#lastForm !== 'plain' && !result.isInConfig?.()) this.#lastForm = result.form;
    const { form, phase, isInConfig } = result ?? {};
    if (form && form !== 'remark') this.#resultContext.onResult(metrics);
    this.#options.onReading({ metrics, source, at: result ? performance.now() : 0, form, phase, isInConfig });
  }
}
