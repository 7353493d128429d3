import { readNumber } from '../../../trial-runner/runner/hosts/command/numbers.ts';
import type { Split } from '../script.ts';
import { clockKind, modeOf, splitOf } from './names.ts';

/** A line that a script printed, or that its source shows it can print. */
export interface PrintedLine {
  text: string;
  /** What the source says about the line. Each value in such a line is a different number. */
  source?: {
    splitAt(value: number): Split | undefined;
    /** Whether the script picks its best model by this value. */
    isCompared(value: number): boolean;
    /** Whether it is printed for single batches. */
    isPartial: boolean;
    /** How often it is printed, if that is once for each turn of one loop. */
    turns?: number;
    /** How a counter in the line advances. */
    clockAt(label: string, value: number): { every?: number; zeroBased?: boolean } | undefined;
  };
}

/** Stands for a value that is text. It may say which data a line is about, as in `{phase} loss`. */
export const SOME_TEXT = '…';

/** A number with words before it, as a person would read the line. */
export interface Field {
  label: string;
  value: number;
  before: string;
  /** Between the label and the number. */
  gap: string;
  after: string;
}

/** Includes the words for a diverged value, which would otherwise look like no result. */
export const NUMBER = String.raw`[-+]?(?:\d*\.?\d+(?:[eE][-+]?\d+)?|nan|NaN|inf)`;
const WORD = String.raw`[A-Za-z][\w@/-]*`;
const FIELD = new RegExp(
  String.raw`(?<![\w@/.-])(${WORD}(?: \(?${WORD}\)?){0,4})(["']?\s*[:=]\s*(?:tensor\()?["'[]?|\s+\[?)\s*(${NUMBER})(?![\w:]\d|\w|[.,]\d)`,
  'g',
);
const QUALIFIER = /^(avg|average|mean|best|max|min|running|batch|episod\w+|global|total|top-?\d|final|neg\w*)$/i;
/** As in `Accuracy of the network on 10000 test images: 53 %`. */
const SENTENCE = new RegExp(String.raw`^(\s*)([A-Za-z]+ (?:of|on) [\w ]{1,80})(: *)(${NUMBER})(?![\w/]|[.,]\d)`);
const MAX_LINE = 2000;

export function fieldsOf(text: string): Field[] {
  const [sentence, before = '', label = '', gap = '', number = ''] = SENTENCE.exec(text) ?? [];
  if (sentence && modeOf(label))
    return [{ label, value: readNumber(number) ?? Number.NaN, before, gap, after: text.slice(sentence.length) }];
  return [...text.slice(0, MAX_LINE).matchAll(FIELD)].flatMap((match) => {
    const [whole, phrase = '', , written = ''] = match;
    const words = phrase.split(' ');
    const last = words.at(-1) ?? '';
    const first = clockKind(last)
      ? -1
      : words.findIndex((word) => QUALIFIER.test(word) || splitOf(word) || modeOf(word));
    const label = words.slice(first).join(' ');
    const [value, end] = [readNumber(written), match.index + whole.length];
    if (value === undefined) return [];
    const before = text.slice(0, match.index + phrase.length - label.length);
    return [{ label, value, before, gap: whole.slice(phrase.length, -written.length), after: text.slice(end) }];
  });
}
