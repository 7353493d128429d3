import { type Phase, phaseOf } from '../context-words.ts';
import type { LineMetrics } from '../metric-line.ts';
import { isResult } from '../reading.ts';
import type { Draw } from './draw.ts';

const MAX_BARS = 32;
/** What changes in a bar's description from one draw to the next. */
const NUMBERS = /(?:\de|[ -@]|nan|inf)+/g;
const LIGHTNING_VALIDATION = /^(?:Validation DataLoader|Sanity Checking)/;

/** One run of a bar from its start to its end, which is usually an epoch. */
interface Pass {
  last: Draw;
  draws: number;
  /** Those of the latest draw that had the objective. */
  metrics: LineMetrics | undefined;
  /** The epoch in the bar's own text, and the one that its result gets. */
  label: unknown;
  epoch: unknown;
  /** The objective as the pass began, and whether it has been anything else since. */
  inherited: unknown;
  hasChanged: boolean;
  /** The objective has differed between two draws of this pass, as a running mean does. */
  hasMoved: boolean;
  /** It was drawn again after Lightning's validation, so its values are new even if they are the same. */
  isValidated: boolean;
  isDone: boolean;
  /** Keras has ended its line, and has not gone back into it. */
  isClosed: boolean;
  /** How often the previous pass was drawn, if this bar shows each epoch's value only under the next epoch's label. */
  lagsAfter: number | undefined;
}

export interface BarResult {
  metrics: LineMetrics;
  epoch: unknown;
  phase: Phase | undefined;
}

const isComplete = ({ last }: Pass): boolean => last.total !== undefined && last.position >= last.total;

/** Gives at most one result for each pass of a progress bar, however often it is drawn. */
export class Bars {
  readonly #objective: string | undefined;
  readonly #onResult: (result: BarResult) => void;
  /** By bar, in the order of their latest draws. Bars can be nested. */
  readonly #passes = new Map<string, Pass>();
  #epochOffset: number | undefined;
  #validation: 'never' | 'sanityCheck' | 'running' | 'over' = 'never';

  constructor(objective: string | undefined, onResult: (result: BarResult) => void) {
    this.#objective = objective;
    this.#onResult = onResult;
  }

  /** Lightning is trying two batches of validation on the untrained model. */
  get isInSanityCheck(): boolean {
    return this.#validation === 'sanityCheck';
  }

  /** `epochOfLines` gives the epoch of a bar that has no label of its own. */
  add(draw: Draw, metrics: LineMetrics, endsLine: boolean, epochOfLines: () => unknown): void {
    if (LIGHTNING_VALIDATION.test(draw.description)) {
      this.#validation = draw.description.startsWith('Sanity') ? 'sanityCheck' : 'running';
      return;
    }
    const key = draw.isKeras ? `keras ${draw.total ?? ''}` : draw.description.replace(NUMBERS, '');
    this.#labelByPosition(draw, metrics);
    const pass = this.#passFor(key, draw, metrics);
    pass.last = draw;
    pass.draws++;
    pass.isClosed = draw.isKeras && endsLine;
    if (draw.position > 0) pass.epoch ??= pass.label ?? epochOfLines();
    if (this.#validation === 'running') pass.isValidated = true;
    if (this.#validation !== 'never') this.#validation = 'over';
    if (!isResult(metrics, this.#objective)) return;
    pass.hasMoved ||= pass.draws > 1 && !(pass.metrics && this.#isSame(pass.metrics, metrics));
    pass.metrics = metrics;
    pass.hasChanged ||= !Object.is(this.#valueIn(metrics), pass.inherited);
  }

  /** Keras erases its line before it draws again, even when a callback has printed in between. */
  onBackspaces(): void {
    for (const pass of this.#passes.values()) pass.isClosed = false;
  }

  /** Keras has announced another epoch. */
  onEpochHeader(): void {
    for (const [key, pass] of this.#passes) {
      if (!pass.last.isKeras) continue;
      this.#end(pass, true);
      this.#passes.delete(key);
    }
  }

  /** A line gives the result that the bars are working on. A value in them that may be an old one is dropped. */
  onResultLine(): void {
    for (const pass of this.#passes.values()) this.#end(pass, pass.hasChanged || pass.isValidated);
  }

  /** The script waits or has exited. After a crash, only a bar that reached its end has a result. */
  flush(hasCrashed = false): void {
    for (const pass of this.#passes.values()) {
      const isDrawnAgain = pass.lagsAfter === undefined || pass.draws > pass.lagsAfter;
      const isNew = pass.hasChanged || (isComplete(pass) && isDrawnAgain && this.#isMeasured(pass));
      if (isNew && (!hasCrashed || isComplete(pass))) this.#end(pass, true);
    }
  }

  /** Each tick of a bar over the epochs is one pass. A script sets its postfix either before the tick or after it. */
  #labelByPosition({ countsEpochs, position, total = Infinity }: Draw, metrics: LineMetrics): void {
    if (!countsEpochs || metrics.has('epoch') || !isResult(metrics, this.#objective)) return;
    this.#epochOffset ??= position === 0 ? 1 : 0;
    metrics.set('epoch', Math.min(total, position + this.#epochOffset));
  }

  #passFor(key: string, draw: Draw, metrics: LineMetrics): Pass {
    const previous = this.#passes.get(key);
    const label = metrics.get('epoch');
    if (this.#passes.size > 1) this.#passes.delete(key);

    const isRelabelled = label !== undefined && previous?.label !== undefined && label !== previous.label;
    if (previous && !isRelabelled && !previous.isClosed && draw.position >= previous.last.position) {
      previous.label ??= label;
      this.#passes.set(key, previous);
      return previous;
    }
    const lags = previous !== undefined && this.#endBefore(previous, draw, metrics);
    for (const [otherKey, other] of this.#passes) {
      const isOver = isComplete(other) && phaseOf(other.last.description) === 'validation';
      if (isOver || this.#passes.size >= MAX_BARS) this.#end(other, true);
      if (this.#passes.size >= MAX_BARS) this.#passes.delete(otherKey);
    }
    const carries = lags || (previous?.metrics && this.#isSame(metrics, previous.metrics));
    const pass: Pass = {
      ...{ last: draw, draws: 0, metrics: undefined, label, epoch: undefined },
      ...{ inherited: carries ? this.#valueIn(metrics) : undefined, lagsAfter: lags ? previous.draws : undefined },
      ...{ hasChanged: false, hasMoved: false, isValidated: false, isDone: false, isClosed: false },
    };
    this.#passes.set(key, pass);
    return pass;
  }

  /** Ends a pass at the first draw of the next. Returns whether that draw had the ended pass's value. */
  #endBefore(pass: Pass, next: Draw, metrics: LineMetrics): boolean {
    // Lightning resets its bar first, and changes the label afterwards.
    if (pass.last.position === 0 && pass.draws === 1 && pass.last.total !== 1 && !next.countsEpochs) return false;
    const objective = this.#objective;
    const isKnownToLag = pass.metrics === undefined || pass.lagsAfter !== undefined;
    // Until its first evaluation a bar may show 0 or infinity in place of a value.
    const shown = pass.metrics && this.#valueIn(pass.metrics);
    const isHandedOver = next.position === 0 && (shown === 0 || !Number.isFinite(shown));
    const lags =
      objective !== undefined &&
      !next.isKeras &&
      !next.countsEpochs &&
      this.#validation === 'never' &&
      isResult(metrics, objective) &&
      (isKnownToLag || isHandedOver) &&
      !pass.hasMoved;
    if (lags) pass.metrics = metrics;
    this.#end(pass, pass.hasChanged || this.#isMeasured(pass));
    return lags;
  }

  /** With `check_val_every_n_epoch`, Lightning keeps showing the value of an earlier epoch. */
  #isMeasured(pass: Pass): boolean {
    return this.#validation === 'never' || pass.isValidated;
  }

  #end(pass: Pass, hasResult: boolean): void {
    if (pass.isDone) return;
    pass.isDone = true;
    if (!hasResult || !pass.metrics) return;
    this.#onResult({ metrics: pass.metrics, epoch: pass.label ?? pass.epoch, phase: phaseOf(pass.last.description) });
  }

  #isSame(first: LineMetrics, second: LineMetrics): boolean {
    return Object.is(this.#valueIn(first), this.#valueIn(second));
  }

  #valueIn(metrics: LineMetrics): unknown {
    if (this.#objective !== undefined) return metrics.get(this.#objective);
    return JSON.stringify([...metrics].filter(([name]) => name !== 'epoch'));
  }
}
