import { readNumber, readValueAt } from './numbers.ts';

// One reader for JSON and for Python's `repr` of a dict, which differ in quotes, constants and wrappers.

const MAX_DEPTH = 32;
const TOKEN = /\s*("[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'|[\w.+-]+|<[^<>]*>|\S)/suy;
const CONSTANTS = new Map<string, unknown>(
  Object.entries({ true: true, True: true, 'np.True_': true, false: false, False: false, 'np.False_': false }),
)
  .set('null', null)
  .set('None', null);
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', b: '\b', f: '\f' };

function unquote(token: string): string {
  return token.slice(1, -1).replace(/\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|(.))/gs, (_, byte, unit, other) => {
    return other === undefined ? String.fromCharCode(Number.parseInt(byte ?? unit, 16)) : (ESCAPES[other] ?? other);
  });
}

const isQuoted = (token: string): boolean => token.length > 1 && (token[0] === '"' || token[0] === "'");
const BROKEN = Symbol('broken');

/** `tensor([0.5])` is a number, and `tensor([0.5, 0.6])` stays a list. */
function onlyNumberOf(value: unknown): unknown {
  let inner = value;
  while (Array.isArray(inner) && inner.length === 1) inner = inner[0];
  return typeof inner === 'number' ? inner : value;
}

class Reader {
  readonly #text: string;
  position: number;

  constructor(text: string, position: number) {
    this.#text = text;
    this.position = position;
  }

  #next(): string {
    TOKEN.lastIndex = this.position;
    const token = TOKEN.exec(this.#text)?.[1];
    if (token === undefined) throw BROKEN;
    this.position = TOKEN.lastIndex;
    return token;
  }

  #items<T>(closer: string, read: (token: string) => T): T[] {
    const items: T[] = [];
    for (let token = this.#next(); token !== closer; token = this.#next()) {
      items.push(read(token));
      const separator = this.#next();
      if (separator === closer) break;
      if (separator !== ',') throw BROKEN;
    }
    return items;
  }

  value(depth: number, token = this.#next()): unknown {
    if (depth > MAX_DEPTH) throw BROKEN;
    if (isQuoted(token)) return unquote(token);
    if (token === '[' || token === '(') {
      return this.#items(token === '[' ? ']' : ')', (first) => this.value(depth + 1, first));
    }
    if (token === '{') return new Map(this.#items('}', (key) => this.#entry(key, depth)));
    if (CONSTANTS.has(token)) return CONSTANTS.get(token);
    if (token.length > 1 && token[0] === '<') return readValueAt(token, 0)?.value ?? token;
    if (!/^[\w.]+$/.test(token) || this.#text[this.position] !== '(') return readNumber(token) ?? this.#fail();
    // `np.float64(0.5)` and `tensor(0.5, device='cuda:0')` stand for their first argument.
    this.position += 1;
    const [first = null, second] = this.#items(')', (next) => this.#argument(next, depth));
    return typeof second === 'number' ? null : onlyNumberOf(first);
  }

  #entry(key: string, depth: number): [string, unknown] {
    if ((!isQuoted(key) && readNumber(key) === undefined) || this.#next() !== ':') throw BROKEN;
    return [isQuoted(key) ? unquote(key) : key, this.value(depth + 1)];
  }

  #argument(first: string, depth: number): unknown {
    if (this.#text[this.position] !== '=') return this.value(depth + 1, first);
    this.position += 1;
    const token = this.#next();
    if (token === '(') this.value(depth + 1, token);
    return null;
  }

  #fail(): never {
    throw BROKEN;
  }
}

/** Reads the object that opens at `start`. Nested objects are maps too. Undefined when it is broken. */
export function readObject(text: string, start: number): { object: Map<string, unknown>; end: number } | undefined {
  const reader = new Reader(text, start);
  try {
    return { object: reader.value(0) as Map<string, unknown>, end: reader.position };
  } catch {
    return undefined;
  }
}
