import { CST, Lexer } from 'yaml';

/** Each fix reads the text again. This limits the characters read by all fixes together. */
const MAX_WORK = 4 * 1024 * 1024;
/** Deeper than this, the reader refuses the file anyway. */
const MAX_BRACKETS = 1000;
const QUOTED = /^"(?:[^"\\]|\\.)*"$|^'(?:[^']|'')*'$/s;

/**
 * kubectl lets a bracketed or quoted value continue on lines that are indented less than YAML requires. This indents
 * such lines, which changes neither a value nor a line number.
 */
export function withIndentedContinuations(text: string): string {
  let fixed = text;
  for (let work = 0; work < MAX_WORK; work += fixed.length) {
    const start = firstTruncatedValue(fixed);
    const length = start === undefined ? undefined : lengthOfValue(fixed.slice(start));
    if (start === undefined || length === undefined) break;
    const padding = ' '.repeat(Math.min(256, start - fixed.lastIndexOf('\n', start)));
    const value = fixed.slice(start, start + length);
    if (value.split('\n').length * padding.length > MAX_WORK) break;
    fixed = fixed.slice(0, start) + value.replaceAll('\n', `\n${padding}`) + fixed.slice(start + length);
  }
  return fixed;
}

interface Token {
  type: string | null;
  source: string;
  offset: number;
  /** The brackets that are open after it. */
  depth: number;
}

function* tokensOf(text: string): Generator<Token> {
  let [offset, depth, isContent] = [0, 0, false];
  for (const source of new Lexer().lex(text)) {
    const type: string | null = isContent ? null : CST.tokenType(source);
    isContent = type === 'scalar';
    if (type === 'flow-seq-start' || type === 'flow-map-start') depth += 1;
    if (type === 'flow-seq-end' || type === 'flow-map-end') depth -= 1;
    if (depth > MAX_BRACKETS) return;
    yield { type, source, offset, depth };
    if (type !== 'scalar' && type !== 'doc-mode' && type !== 'flow-error-end') offset += source.length;
  }
}

const isOpenQuote = ({ type, source }: Token): boolean => !!type?.endsWith('quoted-scalar') && !QUOTED.test(source);

/** Where the first value starts that the lexer ends before its closing bracket or quote. */
function firstTruncatedValue(text: string): number | undefined {
  let [start, depthBefore] = [0, 0];
  for (const token of tokensOf(text)) {
    if (depthBefore === 0) start = token.offset;
    if (token.type === 'flow-error-end' || isOpenQuote(token)) return start;
    depthBefore = token.depth;
  }
  return undefined;
}

/** At the top of a document, a value's lines need no indentation. Undefined when it is never closed. */
function lengthOfValue(text: string): number | undefined {
  for (const token of tokensOf(text)) {
    if (token.type === 'flow-error-end' || isOpenQuote(token)) return undefined;
    if (token.depth === 0 && token.type !== 'doc-mode') return token.offset + token.source.length;
  }
  return undefined;
}
