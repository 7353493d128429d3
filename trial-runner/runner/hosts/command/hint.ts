import { existsSync } from 'node:fs';
import { matchesGlob, relative } from 'node:path';
import { isRemark, phaseAt, placeOf } from './context-words.ts';
import { isEventFile } from './logged/event-folder.ts';
import { filesUnder } from './logged/file-set.ts';
import { hasTableName } from './logged/metrics-file.ts';
import { readCsvFile, readEventFolder } from './logged/read-all.ts';
import { type LineMetrics, parseMetricLine, readMetricLine } from './metric-line.ts';
import { NOT_ONE_NUMBER, quote } from './reading.ts';

const SHOWN = 3;
const MAX_TABLES = 20;
/** Of 64 KiB. Names show early in a file. */
const MAX_READS = 16;
const SYNONYMS: [RegExp, string][] = [
  [/^(?:val|valid|validation|eval)$/i, '(?:val(?:id(?:ation)?)?|eval)'],
  [/^acc(?:uracy)?$/i, 'acc(?:uracy)?'],
];
const NUMBER_AFTER = String.raw`([^\p{L}\d]{1,8}?|[\p{L} ]{1,12}?)([-+]?\.?\d[\w.+-]*)(\S?)`;

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
const listed = (names: string[]): string =>
  names
    .slice(0, 4)
    .map((name) => `"${name}"`)
    .join(' or ');

/** While a command has given no result: the lines and files that mention its objective, and how to read them. */
export class Hint {
  readonly #objective: string;
  /** The objective in any spelling, and its last word, which is usually the kind of metric. */
  readonly #whole: string;
  readonly #lastWord: string;
  readonly #mention: RegExp;
  readonly #tests: RegExp[];
  /** The latest lines of the best kind so far. A lower kind is better. */
  #lines: string[] = [];
  #kind = Infinity;
  #reports = 0;

  constructor(objective: string) {
    this.#objective = objective;
    const words = (objective.match(/[\p{L}\d]+/gu) ?? [literal(objective)]).map(
      (word) => SYNONYMS.find(([test]) => test.test(word))?.[1] ?? word,
    );
    this.#whole = words.join(String.raw`[^\p{L}\d]{0,3}`);
    this.#lastWord = words.findLast((word) => !/^\d+$/.test(word)) ?? this.#whole;
    this.#mention = new RegExp(this.#lastWord, 'iu');
    this.#tests = [
      `${this.#whole}(?<!(?:[\\w/]|[a-z] )${this.#whole})${NUMBER_AFTER}`,
      `${this.#whole}${NUMBER_AFTER}`,
      `${this.#lastWord}${NUMBER_AFTER}`,
      this.#whole,
    ].map((source) => new RegExp(source, 'iu'));
  }

  /** How many lines had a number after the objective's own name, in any spelling. */
  get reports(): number {
    return this.#reports;
  }

  see(line: string): void {
    if (!this.#mention.test(line)) return;
    // Only the last test needs no number.
    const first = /\d/.test(line) ? 0 : this.#tests.length - 1;
    const kind = this.#tests.findIndex((test, index) => index >= first && index <= this.#kind && test.test(line));
    // A best value is not the series to suggest, if the script prints another.
    if (kind < 0 || (this.#lines.length > 0 && isRemark(line, line.search(this.#mention)))) return;
    if (kind === 0) this.#reports++;
    if (kind < this.#kind) this.#lines = [];
    if (!this.#lines.includes(line) && this.#lines.push(line) > SHOWN) this.#lines.shift();
    this.#kind = kind;
  }

  /** `configured` says where the spec already looks. */
  text(logDir: string | undefined, configured: string[]): string | undefined {
    const lines = this.#lines.map((line) => quote(line, line.search(this.#tests[this.#kind] ?? this.#mention)));
    const last = lines.at(-1);
    const files = logDir === undefined ? [] : filesUnder(logDir, (name) => hasTableName(name) || isEventFile(name));
    const parts = [
      ...(last === undefined
        ? []
        : ['Lines that mention it:', ...lines.map((line) => `  ${line}`), this.#adviceOn(last)]),
      ...(logDir === undefined ? [] : this.#adviceOnFiles(logDir, files, configured)),
    ];
    for (const place of configured) {
      const hasEvents = place === `the event files under ${logDir}` && !files.every(hasTableName);
      const isWritten = hasEvents || existsSync(place) || files.some((path) => matchesGlob(path, place));
      const advice = isWritten ? 'Check its names, and any warning about it.' : 'Check that the script writes there.';
      parts.push(`No value of it could be read from ${place}. ${advice}`);
    }
    return parts.length > 0 ? parts.join('\n') : undefined;
  }

  #adviceOn(line: string): string {
    const metrics = parseMetricLine(line);
    const unclear = readMetricLine(line).unclear?.find((name) => this.#mention.test(name));
    if (unclear !== undefined) return `The value of "${unclear}" ${NOT_ONE_NUMBER}`;
    const similar = this.#similarNames([metrics]);
    const isRead = similar.includes(this.#objective);
    const inPhase = (name: string): string =>
      phaseAt(line, placeOf(line, name)) === 'validation' && !/val/i.test(name) ? `val ${name}` : name;
    if (similar.length > 0 && !isRead)
      return `To use that, set the objective's metric to ${listed(similar.map(inPhase))}.`;
    const print = `Print it as ${this.#objective.replaceAll(' ', '_')}=0.5`;
    const found = [this.#whole, String.raw`(?:\p{L}+ )?\w*${this.#lastWord}`]
      .map((name) => new RegExp(`(${name})${NUMBER_AFTER}`, 'iu').exec(line))
      .find(Boolean);
    if (!found) return `${print}, with a number.`;
    const [, name = '', between = '', , after = ''] = found;
    const value = after ? String.raw`(?<value>\S+?)${literal(after)}(?!\d)` : String.raw`(?<value>\S+)`;
    const pattern = `(?<name>${literal(name)})${literal(between).replace(/ +/g, String.raw`\s+`)}${value}`;
    const rename = name === this.#objective ? '' : `, and the objective's metric to "${name}"`;
    const why = isRead ? 'That looks like a setting or a best value, or the spec reads metrics in another way. ' : '';
    return `${why}${print}, or set metrics.patterns to ['${pattern.replaceAll("'", "''")}']${rename}.`;
  }

  #adviceOnFiles(logDir: string, files: string[], configured: string[]): string[] {
    const advice = (what: string, steps: LineMetrics[], field: string, isSet: boolean): string[] => {
      const names = this.#similarNames(steps);
      if (isSet) {
        const isMisnamed = names.length > 0 && !names.includes(this.#objective);
        return isMisnamed ? [`${what} has ${listed(names)}: set the objective's metric to that name.`] : [];
      }
      if (names.includes(this.#objective)) return [`${what} has "${this.#objective}": set ${field}.`];
      return names.length > 0
        ? [`${what} has ${listed(names)}: set ${field}, and the objective's metric to that name.`]
        : [];
    };
    const tables = files
      .filter(hasTableName)
      .slice(0, MAX_TABLES)
      .flatMap((path) => {
        const name = relative(logDir, path);
        return advice(
          name,
          readCsvFile(path, MAX_READS),
          `metrics.file to "${name.replace(/version_\d+/, 'version_*')}"`,
          configured.some((place) => place === path || matchesGlob(path, place)),
        );
      });
    const events = files.every(hasTableName) ? [] : readEventFolder(logDir, MAX_READS);
    return [
      ...tables.slice(0, SHOWN),
      ...advice(
        "A TensorBoard file in the trial's folder",
        events,
        'metrics.tensorboard to true',
        configured.includes(`the event files under ${logDir}`),
      ),
    ];
  }

  #similarNames(steps: LineMetrics[]): string[] {
    const names = [
      ...new Set(
        steps.flatMap((metrics) => [...metrics].filter(([, value]) => typeof value === 'number').map(([name]) => name)),
      ),
    ];
    const whole = new RegExp(this.#whole, 'iu');
    const close = names.filter((name) => whole.test(name));
    return close.length > 0 ? close : names.filter((name) => this.#mention.test(name));
  }
}
