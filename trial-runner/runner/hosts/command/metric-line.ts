import { REPORT_BOUNDS } from '../../../protocol/notices.ts';
import { isAside, isRemark, phaseAt, placeOf } from './context-words.ts';
import { readObject } from './literal.ts';
import { matchesAt, readNumber, readValueAt } from './numbers.ts';

/** Flat: nested names are joined with `/`. */
export type LineMetrics = Map<string, unknown>;

export interface MetricLine {
  /** From `name=value` and objects, which scripts print for programs to read. */
  plain: LineMetrics;
  /** From `name: value`, `Epoch 3` and wrapped numbers, which also occur in text that reports nothing. */
  loose?: LineMetrics;
  /** The names whose value has digits, but is not exactly one number. */
  unclear?: string[];
  /** For a name with several values as `name=value`: where the one that was read is. */
  places?: Map<string, number>;
  /** Those of them where no word says which value is meant. The last is read. */
  repeated?: Set<string>;
}

// The search goes from each separator back to its name, which keeps it linear and makes ordinary text cheap.
const SEPARATOR = /=|:(?<!\d:(?=\d\d))(?=[ \t]*(?:[-+−.\d"'[<]|nan|inf|[\w.]{1,40}\())/gi;
const NAME_PART = String.raw`[\p{L}\p{M}\p{N}_./@-]`;
const WORD = String.raw`(?<!${NAME_PART})[\p{L}_]${NAME_PART}*`;
/** This leaves out the `--lr=0.1` of a script that echoes its arguments. */
const NAME = new RegExp(`(?<=(${WORD}) *)`, 'uy');
/** The words before a name belong to it: `Val loss` and `Best loss` are not `loss`. */
const SPACED_NAME = new RegExp(`(?<=((?:(?<!= ?)${WORD} (?<![.] )){0,3}${WORD}) *)`, 'uy');
const LOG_LEVEL = /^(?:.* )?(?:INFO|DEBUG|WARNING|WARN) /;
const ADDRESS = /\.|(?:^| )(?:cuda|[cgtx]pu|mps|localhost)$/i;
const CHANGE = / ?(?:-+>|→) ?[-.\d]/y;
/** Each costs a search of the line. */
const MAX_REPEATED_NAMES = 32;
const OBJECT_START = /\{\s*["']/;
const COUNTER = /^(?:epoch|step|iter|iteration)$/i;
const LABEL =
  /(epoch|step|iter|iteration)(?=[: [(#\d])(?<!(?:[\w/.@-]|(?:best|per|max|last|from|every) )\1):? {0,8}[[(#]? {0,8}(?=\d)/gi;

function skipSpaces(text: string, position: number): number {
  let next = position;
  while (text[next] === ' ' || text[next] === '\t') next++;
  return next;
}

function addUnclear(line: MetricLine, name: string): void {
  line.unclear ??= [];
  line.unclear.push(name);
}

function addLoose(line: MetricLine, name: string, value: unknown): void {
  if (typeof value !== 'number') return;
  line.loose ??= new Map();
  line.loose.set(name, value);
}

const isLetter = (code: number): boolean => (code >= 97 && code <= 122) || code === 95;

function nameBefore(text: string, at: number): string | undefined {
  // Searching backwards with Unicode classes is slow, and most names are lower-case words.
  let start = at;
  while (isLetter(text.charCodeAt(start - 1))) start--;
  return start < at && (start === 0 || text[start - 1] === ' ')
    ? text.slice(start, at)
    : matchesAt(NAME, text, at)?.[1];
}

const hasName = (line: MetricLine, name: string): boolean => line.plain.has(name) || line.loose?.has(name) === true;

/** Whether a name's value at `at` replaces its earlier one. Both `loss=2 (best loss=1)` and `val loss=2 train loss=1` give 2. */
function replaces(text: string, at: number, name: string, value: unknown, line: MetricLine): boolean {
  line.places ??= new Map();
  if (line.places.size >= MAX_REPEATED_NAMES) return true;
  const earlier = line.places.get(name) ?? Math.max(0, placeOf(text, name));
  line.places.set(name, earlier);
  if (Object.is(line.plain.get(name), value)) return false;
  if (!line.repeated?.has(name)) {
    if (isAside(text, earlier, at)) return false;
    const [was, is] = [earlier, at].map((place) => phaseAt(text.slice(Math.max(0, place - 200), place), 200));
    if (was === 'validation' && is !== was) return false;
    const isClear = (is === 'validation' && was !== is) || isRemark(text, earlier) || !line.plain.has(name);
    if (!isClear) line.repeated = (line.repeated ?? new Set<string>()).add(name);
  }
  line.places.set(name, at - name.length);
  return true;
}

function addAssignment(text: string, at: number, line: MetricLine): void {
  const name = nameBefore(text, at);
  if (name === undefined || name.length > REPORT_BOUNDS.metricName) return;
  const found = readValueAt(text, skipSpaces(text, at + 1), COUNTER.test(name));
  if (!found || (hasName(line, name) && !replaces(text, at, name, found.value, line))) return;
  if (found.value === undefined) addUnclear(line, name);
  else if (found.isPlain) line.plain.set(name, found.value);
  else addLoose(line, name, found.value);
}

function addColonPair(text: string, at: number, line: MetricLine): void {
  const start = skipSpaces(text, at + 1);
  // Each of Python's warnings starts with a `file.py:12`, and the search for a name is slow.
  if (start === at + 1 && text.endsWith('.py', at)) return;
  const found = readValueAt(text, start);
  const name = found && matchesAt(SPACED_NAME, text, at)?.[1]?.replace(LOG_LEVEL, '');
  if (!found || !name || name.length > REPORT_BOUNDS.metricName) return;
  if (COUNTER.test(name.slice(name.lastIndexOf(' ') + 1)) || (start === at + 1 && ADDRESS.test(name))) return;
  if (hasName(line, name) && isRemark(text, at)) return;
  // `train - loss: 1 | val - loss: 2` does not say which is meant.
  if (found.value === undefined || line.loose?.has(name) || matchesAt(CHANGE, text, found.end)) addUnclear(line, name);
  else addLoose(line, name, found.value);
}

function addPairs(text: string, line: MetricLine): void {
  SEPARATOR.lastIndex = 0;
  while (SEPARATOR.test(text)) {
    const at = SEPARATOR.lastIndex - 1;
    if (text[at] === '=') addAssignment(text, at, line);
    else addColonPair(text, at, line);
  }
  LABEL.lastIndex = 0;
  for (let label = LABEL.exec(text); label; label = LABEL.exec(text)) {
    const name = (label[1] as string).toLowerCase();
    if (!line.loose?.has(name)) addLoose(line, name, readValueAt(text, LABEL.lastIndex, true)?.value);
  }
}

function plain(value: unknown): unknown {
  if (value instanceof Map) return Object.fromEntries([...value].map(([key, item]) => [key, plain(item)]));
  return Array.isArray(value) ? value.map(plain) : value;
}

function addObject(object: Map<string, unknown>, prefix: string, metrics: LineMetrics): void {
  for (const [key, value] of object) {
    const name = prefix + key;
    if (name.length > REPORT_BOUNDS.metricName) continue;
    if (value instanceof Map) addObject(value, `${name}/`, metrics);
    else metrics.set(name, typeof value === 'string' ? (readNumber(value) ?? value) : plain(value));
  }
}

/** Reads pairs, and one JSON object or Python dict, which may follow a log prefix or a progress bar. */
export function readMetricLine(text: string): MetricLine {
  const line: MetricLine = { plain: new Map() };
  const start = text.includes('{') ? text.search(OBJECT_START) : -1;
  if (start !== 0) addPairs(start < 0 ? text : text.slice(0, start), line);
  const found = start < 0 ? undefined : readObject(text, start);
  if (found) {
    addObject(found.object, '', line.plain);
    addPairs(text.slice(found.end), line);
  }
  if (line.loose) for (const name of line.unclear ?? []) line.loose.delete(name);
  return line;
}

/** Every metric on one line. Whether the line is a result also depends on the lines around it: see `OutputParser`. */
export function parseMetricLine(text: string): LineMetrics {
  const { plain, loose } = readMetricLine(text);
  return loose ? new Map([...loose, ...plain]) : plain;
}
