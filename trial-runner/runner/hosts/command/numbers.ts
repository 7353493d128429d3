const NUMBER = /^[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|nan|inf|infinity)$/i;
/** One comma with no point after it may be a decimal comma, so `12,345` is not among these. */
const GROUPED =
  /^[+-]?[1-9]\d{0,2}(?:(?:,\d{3})+\.\d+|(?:,\d{3}){2,}|(?:['’\u00a0\u2009\u202f]\d{3})+(?:\.\d+)?)$|^[+-]?\d+(?:_\d+)+(?:\.\d+)?$/;

/** Undefined unless the whole text is a decimal number, NaN or an infinity, and can be read in only one way. */
export function readNumber(text: string): number | undefined {
  if (NUMBER.test(text)) {
    const value = Number(text);
    if (!Number.isNaN(value) || /nan/i.test(text)) return value;
    return text.startsWith('-') ? -Infinity : Infinity;
  }
  if (text.includes('−')) return readNumber(text.replaceAll('−', '-'));
  return GROUPED.test(text) ? Number(text.replace(/[^\d.+-]/g, '')) : undefined;
}

export function readScalar(text: string): number | boolean | undefined {
  const number = readNumber(text);
  if (number !== undefined) return number;
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  // A full stop may end the sentence.
  return text.endsWith('.') ? readNumber(text.slice(0, -1)) : undefined;
}

/** Most values are like this, and need none of the tests below. */
const SIMPLE = /-?\d{1,30}(?:\.\d{1,30})?(?:e[-+]?\d{1,3})?(?=$|\]|,? (?:[a-jl-wyz_]|- ))/y;
/** What a tensor, a list or a string puts before its number. */
const OPENING = /(?:<tf\.Tensor:[^<>]{0,80}?numpy=)?([\w.]{1,40}\()?(\[{0,4}["']?) ?/y;
const WRITTEN = /(?:[\w.−-]|\+(?!\/?-)|[,'’\u00a0\u2009\u202f](?=\d)){1,400}/y;
/** More of the same number: a unit, a time, a fraction, a power of ten, a bar's percentage, or digits that were cut off. */
const CONTINUES = /[\p{L}\w…]|[:/^]\d|%\|| ?[x×*·] ?10(?:\^|\*\*|[⁻⁰¹²³⁴-⁹])| [kKMGB](?![\p{L}\w/@.-]| ?[=:])/uy;
const CONTINUES_INTEGER = / \d{3}(?:[.,]\d+)?(?![\w/%:.-])| \/ ?\d/y;
const NEXT_ITEM = /["']?,? +[-+.\d]|["']?\]*, *[["']/y;
const TOTAL = / ?\/ ?\d/y;
const SPREAD = /\+\/?-/y;
const FORMULA = /^(?:exp|log\d*|ln|sqrt|abs)\($/;

export function matchesAt(expression: RegExp, text: string, position: number): RegExpExecArray | null {
  expression.lastIndex = position;
  return expression.exec(text);
}

export interface WrittenValue {
  /** Undefined for digits that are not exactly one number, such as `0,5`, `1.2k`, `3/10` or `[1, 2]`. */
  value: number | boolean | undefined;
  /** It has no quotes, brackets or `+/-`. */
  isPlain: boolean;
  end: number;
}

/** The value that starts at `position`, or undefined if a word is there. A counter may be followed by its total. */
export function readValueAt(text: string, position: number, isCounter = false): WrittenValue | undefined {
  SIMPLE.lastIndex = position;
  if (SIMPLE.test(text))
    return { value: Number(text.slice(position, SIMPLE.lastIndex)), isPlain: true, end: SIMPLE.lastIndex };
  const [opening = '', call, brackets] = matchesAt(OPENING, text, position) ?? [];
  const written = matchesAt(WRITTEN, text, position + opening.length)?.[0];
  if (written === undefined) return undefined;
  const end = position + opening.length + written.length;
  const value = readScalar(written);
  if (value === undefined) return /^[-+−.]*\d/.test(written) ? { value, isPlain: false, end } : undefined;
  if (end === text.length && !opening) return { value, isPlain: true, end };
  if (isCounter && matchesAt(TOTAL, text, end)) return { value, isPlain: text[end] === ' ', end };
  const isPart =
    matchesAt(CONTINUES, text, end) ||
    (Number.isInteger(value) && !written.includes('.') && matchesAt(CONTINUES_INTEGER, text, end)) ||
    ((call || brackets?.startsWith('[')) && matchesAt(NEXT_ITEM, text, end)) ||
    (call && FORMULA.test(call));
  const isPlain = !brackets && opening[0] !== '<' && !(text[end] === '+' && matchesAt(SPREAD, text, end));
  return { value: isPart ? undefined : value, isPlain, end };
}
