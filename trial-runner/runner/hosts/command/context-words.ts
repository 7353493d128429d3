// What the words before a metric say about its value.

export type Phase = 'training' | 'validation' | 'test';

const PHASE =
  /(?<![\w/.-])(?:(train(?:ing)?)|(val(?:id(?:ation|ating)?)?|eval(?:uation|uating)?|dev)|test(?:ing)?)(?![\w/.=-])/i;

/** How far back such words count, which also keeps a long line cheap. */
const REACH = 200;
const REMARK_WORD = String.raw`(?<![\w/.=-])(?:best|improved|lowest|highest|saved|saving|prev(?:ious)?|loaded|restored)(?![\w/.=-])`;
const HAS_REMARK_WORD = new RegExp(REMARK_WORD, 'i');
/** A pair in between ends the remark, as in `best loss=1 loss=2`, unless it says when the value was reached. */
const REMARK = new RegExp(String.raw`${REMARK_WORD}(?!.*(?<!epoch|step)[:=] ?[-.\d])`, 'i');
const SPLIT_FIELD = /\b(?:split|phase|mode|stage|set|subset)["']? ?[:=] ?["']?([a-z]+)(?![\w/.-])/i;

const wordsBefore = (text: string, at: number): string => text.slice(Math.max(0, at - REACH), Math.max(0, at));

/** Whether the value at `at` is only mentioned, as in `Saved best.pt (loss=0.5)`. */
export const isRemark = (text: string, at: number): boolean => at > 4 && REMARK.test(wordsBefore(text, at));

/** Whether a name that comes again at `at` is only mentioned there: `loss=2 (best: acc=9 loss=1)`. */
export const isAside = (text: string, first: number, at: number): boolean =>
  HAS_REMARK_WORD.test(text.slice(Math.max(first, at - REACH), at));

export function phaseOf(text: string): Phase | undefined {
  const match = PHASE.exec(text);
  return match ? (match[1] ? 'training' : match[2] ? 'validation' : 'test') : undefined;
}

/** From a field such as `split=val`, or else the nearest such word: `val Loss: 0.2 Acc: 0.8` is all validation. */
export function phaseAt(text: string, at: number): Phase | undefined {
  if (!/train|val|dev|test/i.test(text)) return undefined;
  const field = phaseOf(SPLIT_FIELD.exec(text)?.[1] ?? '');
  if (field || at <= 0) return field;
  const before = wordsBefore(text, at);
  return phaseOf(before) && before.split(' ').map(phaseOf).findLast(Boolean);
}

/** Where `name` first has a value and is not the end of a longer name, or else -1. */
export function placeOf(text: string, name: string): number {
  for (let at = text.indexOf(name); at >= 0 && name; at = text.indexOf(name, at + 1)) {
    const end = at + name.length;
    if (!/[\w/]/.test(text[at - 1] ?? '') && /^["']? *[:=]/.test(text.slice(end, end + 16))) return at;
  }
  return -1;
}
