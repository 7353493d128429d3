import type { Iterations } from './iterations.ts';
import {
  FORMS,
  type Form,
  isCounter,
  isLogged,
  isResult,
  isRounded,
  type ReaderContext,
  type Reading,
} from './reading.ts';
import { Series } from './series.ts';

/** How long results are held: after the second of them, and in any case. */
const SERIES_HOLD_MS = 2000;
const LONGEST_HOLD_MS = 60_000;
const MAX_HELD = 4096;

const rankOfForm = (form: Form): number => 2 * FORMS.indexOf(form);
const rankOf = ({ form = 'plain', phase }: Reading): number =>
  rankOfForm(form) + Number(phase === 'validation' && form !== 'plain');
const PLAIN = rankOfForm('plain');
const namesOf = ({ metrics }: Reading): string => [...metrics.keys()].sort().join();
const isBar = ({ form }: Reading): boolean => form === 'bar' || form === 'epochBar';

interface Expectations {
  /** A CSV or event file may give the same results with all their digits. */
  expectsLog: boolean;
  /** The budget is a single result, which is likely to be the script's closing line and not its first epoch. */
  isOneShot: boolean;
}

/**
 * A script may show its objective in several forms: in a bar, in a sentence, as `name=value`, in a log file. Only the
 * most certain form gives results. The others often come first, so they are held until the script has been through a
 * whole epoch without a better one.
 */
export class Forms {
  readonly #context: ReaderContext;
  readonly #iterations: Iterations;
  readonly #expectsLog: boolean;
  readonly #isOneShot: boolean;
  readonly #loggedNames = new Set<string>();
  readonly #series: Series;
  #remarks = 0;
  /** The script's only remark, if no result has come since. */
  #closingRemark: Reading | undefined;
  /** The results that are held, and those with the other metrics that came between them. */
  #held: Reading[] = [];
  #queue: Reading[] = [];
  #rank = -1;
  #given = 0;
  #lastGiven: Reading | undefined;
  /** How many results a less certain form had given when the present one took over. */
  #givenBefore = 0;
  /** The bars' results since a line that came only once, before them all. */
  #afterBaseline: Reading[] = [];
  /** The latest line that looked like settings. */
  #settings: Reading | undefined;
  #logLeads = false;

  constructor(context: ReaderContext, iterations: Iterations, { expectsLog, isOneShot }: Expectations) {
    this.#isOneShot = isOneShot;
    this.#context = context;
    this.#series = new Series(context);
    this.#iterations = iterations;
    this.#expectsLog = expectsLog;
  }

  get hasResult(): boolean {
    return this.#iterations.count > 0 || this.#held.some((reading) => !reading.isInConfig?.());
  }

  add(reading: Reading): void {
    if (isLogged(reading.source)) this.#addLogged(reading);
    else if (this.#logLeads) this.#addBesideLog(reading);
    else if (reading.form === undefined) this.#pass(reading);
    else if (this.#context.objective === undefined) this.#give(reading);
    else this.#addResult(reading);
  }

  onEpoch(epoch: unknown): void {
    const first = this.#held[0]?.metrics.get('epoch');
    if (first !== undefined && epoch !== undefined && epoch !== first && !this.#expectsLog && !this.#isOneShot)
      this.release();
  }

  tick(now: number): void {
    const [first, second] = this.#held;
    if (!first || this.#mayBeEcho() || (this.#isOneShot && first.form !== 'plain')) return;
    const waitsForEpoch = first.metrics.has('epoch') && !this.#expectsLog;
    if (now - first.at > LONGEST_HOLD_MS || (second && !waitsForEpoch && now - second.at > SERIES_HOLD_MS))
      this.release();
  }

  /** What came before a script's first `ready` came before any training. */
  dropEchoes(): void {
    if (this.#mayBeEcho()) this.#dropHeld();
  }

  release(): void {
    const [first, second] = this.#held;
    const isEcho = first?.isInConfig?.() && !second?.isInConfig?.();
    if (isEcho && !second) this.#rank = -1;
    const queue = this.#queue;
    this.#held = [];
    this.#queue = [];
    for (const reading of queue) {
      if (reading.form === undefined) this.#iterations.add(reading);
      else if (!isEcho || reading !== first) this.#give(reading);
    }
  }

  finish(): void {
    this.release();
    if (this.#given === 1 && this.#afterBaseline.length > 1) for (const bar of this.#afterBaseline) this.#give(bar);
    this.#afterBaseline = [];
    if (this.#closingRemark && !this.#logLeads) this.#addClosingRemark(this.#closingRemark);
    this.#closingRemark = undefined;
  }

  #addResult(reading: Reading): void {
    if (!this.#series.admit(reading)) return;
    const isEvaluation = reading.form === 'plain' && (reading.phase === 'validation' || reading.phase === 'test');
    if (isEvaluation && this.#held[0]?.phase === 'training') this.#dropHeld();
    const isFirstRemark = reading.form === 'remark' && this.#remarks++ === 0;
    this.#closingRemark = isFirstRemark && this.#rank > rankOf(reading) ? reading : undefined;
    const settings = this.#settings;
    // Settings are printed once. A line that comes again with the same names is a report, and so was the first.
    const isReport = settings !== undefined && reading.form === 'settings' && namesOf(settings) === namesOf(reading);
    if (isReport) {
      this.#settings = undefined;
      this.#addResult({ ...settings, form: 'plain', isInConfig: undefined });
    } else if (reading.form === 'settings' && this.#rank !== PLAIN) {
      this.#settings = reading;
    }
    const rank = isReport || (reading.form === 'settings' && this.#rank === PLAIN) ? PLAIN : rankOf(reading);
    if (reading.form === 'settings' && this.#rank === rank && rank !== PLAIN) this.#dropHeld();
    if (isBar(reading) && this.#mayBeEcho()) this.#dropHeld();
    if (rank < this.#rank) {
      if (this.#given === 1 && isBar(reading) && this.#afterBaseline.length < MAX_HELD)
        this.#afterBaseline.push(reading);
      return;
    }
    if (rank > this.#rank && this.#takeOver(reading, rank)) return;
    if (this.#givenBefore > 0 && this.#lastGiven && rankOf(this.#lastGiven) === rank) this.#warnOfTwoForms();
    const isCertain = this.#given > 0 || (rank === PLAIN && !this.#expectsLog && reading.phase !== 'training');
    if (isCertain && this.#held.length === 0) {
      this.#give(reading);
      return;
    }
    this.#held.push(reading);
    this.#pass(reading);
    if (isCertain) this.release();
    else this.onEpoch(reading.metrics.get('epoch'));
  }

  /** Returns whether the reading only repeats the last result, as a script's closing line does. */
  #takeOver(reading: Reading, rank: number): boolean {
    const { objective = '' } = this.#context;
    this.#dropHeld();
    this.#rank = rank;
    this.#givenBefore = this.#given;
    if (!isRounded(this.#lastGiven?.metrics.get(objective), reading.metrics.get(objective))) return false;
    this.#iterations.refineLast(reading.metrics);
    this.#lastGiven = reading;
    return true;
  }

  #addLogged(reading: Reading): void {
    const { objective } = this.#context;
    for (const name of reading.metrics.keys()) if (this.#loggedNames.size < MAX_HELD) this.#loggedNames.add(name);
    if (!isResult(reading.metrics, objective)) {
      this.#pass(reading);
      return;
    }
    // A log that is written late does not take over: each result then comes from whichever source has it first.
    if (this.#given === 0 && !this.#logLeads) {
      this.#logLeads = true;
      this.#held = [];
      for (const earlier of this.#queue.splice(0)) this.add(earlier);
    }
    this.#iterations.add(reading);
  }

  /** Printed lines run ahead of the log, so their counters would go with the wrong result. */
  #addBesideLog(reading: Reading): void {
    const { objective, wanted } = this.#context;
    const isUseful = (name: string): boolean =>
      name !== objective && !this.#loggedNames.has(name) && (wanted.has(name) || !isCounter(name));
    const metrics = new Map([...reading.metrics].filter(([name]) => isUseful(name)));
    if (metrics.size > 0 && objective !== undefined) this.#iterations.add({ ...reading, metrics });
  }

  #pass(reading: Reading): void {
    if (this.#held.length === 0) this.#iterations.add(reading);
    else if (this.#queue.push(reading) >= MAX_HELD) this.#makeRoom();
  }

  /** A bar's draws fill the queue within one epoch, and only the latest of them matter. */
  #makeRoom(): void {
    if (this.#held.length > MAX_HELD / 4) this.release();
    else this.#queue = this.#queue.filter(({ form }, index) => form !== undefined || index > (3 * MAX_HELD) / 4);
  }

  #give(reading: Reading): void {
    this.#given++;
    this.#lastGiven = reading;
    if (this.#context.objective !== undefined && !isBar(reading)) this.#series.onResult(reading);
    this.#iterations.add(reading);
  }

  #mayBeEcho(): boolean {
    const [only, second] = this.#held;
    return !second && (only?.form === 'settings' || only?.form === 'colon' || only?.form === 'summary');
  }

  #dropHeld(): void {
    if (this.#held.length === 0) return;
    this.#held = [];
    this.#rank = -1;
    for (const reading of this.#queue.splice(0)) if (reading.form === undefined) this.#iterations.add(reading);
  }

  /** A script that ends with `best loss=1` may mean that as its answer. */
  #addClosingRemark(remark: Reading): void {
    const { objective = '', warn } = this.#context;
    const [last, value] = [this.#lastGiven, remark].map((reading) => reading?.metrics.get(objective));
    if (isRounded(value, last) || isRounded(last, value)) return;
    this.#give(remark);
    if (last === undefined) return;
    const problem = `A closing remark gives "${objective}" as ${value}, after a last result of ${last}. It counts as the final result.`;
    warn('MetricAmbiguous', 'remark', `${problem} If it should not, give it another name, such as best_${objective}.`);
  }

  #warnOfTwoForms(): void {
    const { objective, warn } = this.#context;
    const problem = `"${objective}" is printed in two forms. The first ${this.#givenBefore} results came from a progress bar or from looser text, and only the other form counts now.`;
    warn('MetricAmbiguous', 'forms', `${problem} Give the objective a name that only one kind of line has.`);
    this.#givenBefore = 0;
  }
}
