import { isRemark, type Phase, phaseAt, phaseOf, placeOf } from '../context-words.ts';
import type { LineMetrics, MetricLine } from '../metric-line.ts';
import { isRounded } from '../reading.ts';

const NAME_IN_PHASE = /^([a-z]+)[ /](.+)$/i;
const RESTORED = /\b(?:loaded|restored)\b/i;
const COUNTERS = ['epoch', 'step'];

/** Applies the words around the objective to one line after another. */
export class ResultContext {
  readonly #objective: string;
  /** For an objective such as `val Acc`: its phase, and the name that such a line gives it. */
  readonly #inPhase: { phase: Phase; name: string } | undefined;
  /** The highest counters of the results so far. */
  readonly #reached = new Map<string, number>();
  /** The latest result, if it had a remark's words. */
  #announced: LineMetrics | undefined;

  constructor(objective = '') {
    this.#objective = objective;
    const [, word = '', name = ''] = NAME_IN_PHASE.exec(objective) ?? [];
    const phase = phaseOf(word);
    this.#inPhase = phase && { phase, name };
  }

  /** Gives `val Loss: 0.2 Acc: 0.8` the metric `val Acc`, if that is the objective. */
  nameByPhase(text: string, line: MetricLine): void {
    if (!this.#inPhase) return;
    const { name, phase } = this.#inPhase;
    const value = line.plain.get(name) ?? line.loose?.get(name);
    if (typeof value !== 'number' || line.plain.has(this.#objective) || line.loose?.has(this.#objective)) return;
    const at = line.places?.get(name) ?? placeOf(text, name);
    if (phaseAt(text, at) !== phase || isRemark(text, at)) return;
    line.loose ??= new Map();
    line.loose.set(this.#objective, value);
  }

  /**
   * For a line with the objective as `name=value` or in an object. `saved epoch=3 loss=1` is a report if it is the
   * first to get to epoch 3, and a remark if not. Undefined for a report that repeats such a line.
   */
  classify(text: string, { plain, places }: MetricLine): { form: 'plain' | 'remark'; phase?: Phase } | undefined {
    const at = places?.get(this.#objective) ?? placeOf(text, this.#objective);
    const phase = phaseAt(text, at);
    const hasRemarkWords = isRemark(text, at);
    const isNew = (name: string): boolean => Number(plain.get(name)) > (this.#reached.get(name) ?? -1);
    if (hasRemarkWords && (!COUNTERS.some(isNew) || RESTORED.test(text))) return { form: 'remark', phase };
    const announced = this.#announced;
    this.#announced = hasRemarkWords ? plain : undefined;
    const isRepeat =
      announced &&
      COUNTERS.every((name) => !announced.has(name) || announced.get(name) === plain.get(name)) &&
      isRounded(announced.get(this.#objective), plain.get(this.#objective));
    return isRepeat ? undefined : { form: 'plain', phase };
  }

  onResult(metrics: LineMetrics): void {
    for (const name of COUNTERS) {
      const value = Number(metrics.get(name));
      if (value > (this.#reached.get(name) ?? -1)) this.#reached.set(name, value);
    }
  }
}
