import { parseMetricLine } from '../../../trial-runner/runner/hosts/command/metric-line.ts';
import { readNumber } from '../../../trial-runner/runner/hosts/command/numbers.ts';
import type { Candidate } from '../script.ts';
import { type Field, fieldsOf, NUMBER, type PrintedLine, SOME_TEXT } from './fields.ts';
import { clockKind, named, splitOf, wordsOf } from './names.ts';

/** One field in the lines that have it. */
type Series = { field: Field; line: PrintedLine; candidate: Candidate }[];

/** Each is checked against every line, so a flood of different names must not cost without limit. */
const MAX_SERIES = 200;

const escaped = (text: string): string => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&').replace(/\s+/g, ' +');
/** The first word or sign of a line, which tells one `print` from another. */
const leadOf = (text: string): string => /[A-Za-z]+|\*+/.exec(text)?.[0] ?? '';

function describe(field: Field, line: PrintedLine, previous: string): Candidate {
  const candidate = named(field.label, field.before);
  // A summary such as ` * Acc@1 76.1` belongs to the heading or the batches above it.
  const inherited = line.source
    ? line.source.splitAt(field.value)
    : /^\s/.test(line.text)
      ? splitOf(previous)
      : undefined;
  const hasRunningMean = /^ *\( *[\d.]+(e[-+]\d+)?\)/.test(field.after);
  const isUnnamed = field.before.includes(SOME_TEXT) && !splitOf(field.label);
  const isPartial = candidate.isPartial || hasRunningMean || isUnnamed || line.source?.isPartial;
  return {
    ...candidate,
    split: candidate.split ?? inherited,
    isPartial,
    isCompared: line.source?.isCompared(field.value),
  };
}

function seriesOf(lines: PrintedLine[]): Series[] {
  const all = lines.flatMap((line, index) =>
    fieldsOf(line.text)
      .filter(({ label, after }) => !clockKind(label) && !/^ ?\/ ?\d/.test(after))
      .map((field) => ({ field, line, candidate: describe(field, line, lines[index - 1]?.text ?? '') })),
  );
  const groups = Map.groupBy(all, ({ field: { label, before }, candidate: { split, isPartial } }) =>
    [label, isPartial, ...(splitOf(label) ? [] : [split, leadOf(before)])].join('\n'),
  );
  const isScore = (series: Series): number => Number(series[0]?.candidate.mode !== undefined);
  return [...groups.values()].sort((a, b) => isScore(b) - isScore(a)).slice(0, MAX_SERIES);
}

/** The name under which the runner reads a field without help. */
function nativeName({ label, value }: Field, text: string): string | undefined {
  const isSame = (name: string): boolean => ` ${wordsOf(name).join(' ')}`.endsWith(` ${wordsOf(label).join(' ')}`);
  return [...parseMetricLine(text)].find(([name, read]) => Object.is(read, value) && isSame(name))?.[0];
}

/** Ways to read a field, simplest first. */
function readersOf(field: Field, text: string): { metric: string; pattern?: string }[] {
  const { label, before, gap } = field;
  const value = `${[...gap.replace(/\s/g, '')]
    .map((sign) => `\\s*${escaped(sign)}`)
    .join('')
    .replace(/(?<=[a-z])\\s\*/g, '')}\\s*(?<value>${NUMBER})`;
  const own = `(?<name>${escaped(label).replaceAll(' +', ' ')})${value}`;
  const marker = [...before.matchAll(/[A-Za-z]+/g)].findLast(([word]) => splitOf(word));
  const heading = marker && before.slice(marker.index) + label;
  const native = nativeName(field, text);
  return [
    ...(native === undefined ? [] : [{ metric: native }]),
    { metric: label, pattern: `\\b${own}` },
    { metric: label, pattern: before.trim() ? `${escaped(leadOf(before))}.*?\\b${own}` : `^\\s*${own}` },
    ...(heading && !/\d|\s\s|\t/.test(heading)
      ? [{ metric: heading, pattern: `(?<name>${escaped(heading)})${value}` }]
      : []),
    ...(marker ? [{ metric: marker[0], pattern: `(?<name>${marker[0]})\\b.*?\\b${escaped(label)}${value}` }] : []),
  ];
}

/** Whether a reader finds the series' values, and nothing else. */
function readsExactly(
  { metric, pattern }: { metric: string; pattern?: string },
  series: Series,
  lines: PrintedLine[],
): boolean {
  const expected = new Map(series.map(({ line, field }) => [line, field.value]));
  const expression = pattern === undefined ? undefined : new RegExp(pattern, 'g');
  const word = metric.split(/[/ ]/).at(-1) ?? '';
  return lines.every((line) => {
    if (!line.text.includes(word)) return !expected.has(line);
    const matched = expression && [...line.text.matchAll(expression)].at(-1)?.groups?.value;
    const read = matched === undefined ? parseMetricLine(line.text).get(metric) : readNumber(matched);
    return Object.is(typeof read === 'number' ? read : undefined, expected.get(line));
  });
}

/** What the source says about the counter in a series' line. */
function clockOf(series: Series): Pick<Candidate, 'progress' | 'iterations' | 'counter'> {
  const { text = '', source } = series[0]?.line ?? {};
  const counters = fieldsOf(text).filter(({ label }) => clockKind(label));
  const counter = counters.find(({ label }) => clockKind(label) === 'epoch') ?? counters[0];
  const metric = counter && nativeName(counter, text);
  const pace = counter && source?.clockAt(counter.label, counter.value);
  const progress = metric && pace ? { metric, every: pace.every, zeroBased: pace.zeroBased || undefined } : undefined;
  return { progress, counter: metric, iterations: progress || series.length === 1 ? source?.turns : undefined };
}

/** The numbers in a script's output that can be read apart from all the others. */
export function printedCandidates(lines: PrintedLine[]): Candidate[] {
  return seriesOf(lines).flatMap((series) => {
    const [first] = series;
    const reader = first && readersOf(first.field, first.line.text).find((it) => readsExactly(it, series, lines));
    if (!first || !reader) return [];
    const sources = reader.pattern === undefined ? undefined : { patterns: [reader.pattern] };
    // Such as `precision: 32` or `returns 2` among the messages at the start.
    const { value, gap, after } = first.field;
    const isCount = Number.isInteger(value) && value > 1 && !gap.includes('=') && !/^ ?%/.test(after);
    const isProse = isCount && series.length === 1 && !first.candidate.split;
    return [
      {
        ...first.candidate,
        isPartial: first.candidate.isPartial || isProse,
        metric: reader.metric,
        sources,
        ...clockOf(series),
      },
    ];
  });
}
