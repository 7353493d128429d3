import {
  Composer,
  type CST,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type ParsedNode,
  Parser,
  type Scalar,
} from 'yaml';
import type { Json } from './parameter.ts';

export class YamlError extends Error {
  readonly line: number;

  constructor(line: number, problem: string) {
    super(`line ${line}: ${problem}`);
    this.line = line;
  }
}

export interface YamlReading {
  /** Gives a scalar its type. Every scalar arrives as text. */
  scalar(node: Scalar.Parsed, line: number, role: 'key' | 'value'): Json;
  /** Called for a key that a map sets twice. The later one wins. */
  repeated(key: string, line: number, by: 'key' | 'merge'): void;
  /** The most that one document may expand to, counted in values and characters, and as text for the error. */
  limit: { size: number; words: string; depth: number };
}

/**
 * Reads each document of a YAML text, with merge keys applied; an alias shares its anchor's value. The library's own
 * conversion counts aliases, not what they expand to, and takes quadratic time on many keys or aliases. This one stops
 * at the limit.
 */
export function readYamlDocuments(text: string, reading: YamlReading): Json[] {
  const lineCounter = new LineCounter();
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  const composer = new Composer({ schema: 'failsafe', uniqueKeys: false, resolveKnownTags: false });
  return [...composer.compose(syntaxOf(text, lineCounter, reading), true)].map((document) => {
    const [error] = document.errors;
    if (error) throw new YamlError(lineAt(error.pos[0]), error.message);
    return new Expansion(reading, lineAt).read(document.contents, 0).value;
  });
}

/** Stops at the first syntax error, and before the nesting can overflow a stack. */
function* syntaxOf(text: string, lines: LineCounter, reading: YamlReading): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === 'error') return;
    }
    // The stack also holds the document and a scalar.
    if (parser.stack.length > reading.limit.depth + 2) throw tooDeep(lines.linePos(parser.offset).line, reading);
  }
  yield* parser.end();
}

const tooDeep = (line: number, { limit }: YamlReading): YamlError =>
  new YamlError(line, `is nested deeper than the limit of ${limit.depth} levels`);

interface Expanded {
  value: Json;
  size: number;
  height: number;
}

class Expansion {
  readonly #anchors = new Map<string, Expanded>();
  readonly #reading: YamlReading;
  readonly #lineAt: (offset: number) => number;
  #size = 0;

  constructor(reading: YamlReading, lineAt: (offset: number) => number) {
    this.#reading = reading;
    this.#lineAt = lineAt;
  }

  read(node: ParsedNode | null, depth: number, role: 'key' | 'value' = 'value'): Expanded {
    if (node === null) return { value: null, size: 0, height: 0 };
    const line = this.#lineAt(node.range[0]);
    if (isAlias(node)) {
      const target = this.#anchors.get(node.source);
      if (!target) throw new YamlError(line, `the alias *${node.source} has no finished anchor before it`);
      this.#spend(target.size, depth + target.height, line);
      return target;
    }
    const before = this.#size;
    this.#spend(isScalar(node) ? 1 + node.source.length : 1, isScalar(node) ? depth : depth + 1, line);
    let height = 0;
    const child = (inner: ParsedNode | null, as?: 'key'): Json => {
      const expanded = this.read(inner, depth + 1, as);
      height = Math.max(height, expanded.height);
      return expanded.value;
    };
    let value: Json;
    if (isSeq(node)) value = node.items.map((item) => child(item));
    else if (isMap(node)) value = this.#readMap(node.items, child, line);
    else value = this.#reading.scalar(node, line, role);
    const expanded = { value, size: this.#size - before, height: isScalar(node) ? 0 : height + 1 };
    if (node.anchor) this.#anchors.set(node.anchor, expanded);
    return expanded;
  }

  #readMap(
    pairs: { key: ParsedNode | null; value: ParsedNode | null }[],
    child: (node: ParsedNode | null, as?: 'key') => Json,
    start: number,
  ): Json {
    const members = new Map<string, Json>();
    const written = new Set<string>();
    for (const pair of pairs) {
      const line = pair.key ? this.#lineAt(pair.key.range[0]) : start;
      if (isScalar(pair.key) && pair.key.type === 'PLAIN' && pair.key.source === '<<') {
        for (const [key, value] of mergedMembers(child(pair.value), line)) {
          if (written.has(key)) this.#reading.repeated(key, line, 'merge');
          members.set(key, value);
        }
        continue;
      }
      const key = child(pair.key, 'key');
      if (typeof key === 'object') throw new YamlError(line, badKey(key));
      if (written.has(String(key))) this.#reading.repeated(String(key), line, 'key');
      written.add(String(key));
      members.set(String(key), child(pair.value));
    }
    return Object.fromEntries(members);
  }

  #spend(size: number, depth: number, line: number): void {
    const { limit } = this.#reading;
    this.#size += size;
    if (depth > limit.depth) throw tooDeep(line, this.#reading);
    if (this.#size > limit.size) {
      throw new YamlError(line, `with its aliases expanded, the document exceeds the limit of ${limit.words}`);
    }
  }
}

function badKey(key: Json): string {
  if (key === null) return 'a key cannot be null; put it in quotes';
  return 'a key cannot be a map or a list; put a value that starts with {{ in quotes';
}

/** In a list of maps to merge, the earlier ones win. */
function mergedMembers(source: Json, line: number): [string, Json][] {
  return (Array.isArray(source) ? source.toReversed() : [source]).flatMap((map) => {
    if (typeof map === 'object' && map !== null && !Array.isArray(map)) return Object.entries(map);
    throw new YamlError(line, 'the merge key << takes a map, or a list of maps');
  });
}
