import type { LineMetrics } from '../metric-line.ts';

/** `Namespace(lr=`, or a class whose fields start on the next line. */
const REPR = /(?<![\w.=])(?:[a-z_]\w{0,40}\.){0,4}(namespace|[A-Z]\w{0,80})(?:\((?=[^()=]{0,80}=)| ?\($)/;
const SETTINGS_CLASS =
  /(?:namespace|config|configuration|cfg|conf|args|arguments|options|opts|params|parameters|settings|flags)$/i;
const RESULT_CLASS =
  /result|metric|output|stats|statistic|score|eval|valid|log|report|epoch|summary|record|history|progress/i;
const SETTINGS_PREFIX =
  /(?<![\w/-])(?:config|configuration|cfg|args|arguments|options|hparams|hyper-?parameters|params|parameters|settings)\b ?[:={]|^(?:starting|running|training) with/i;
const SETTING = /^(?:(?:num_|max_|n_)?epochs|max_steps|batch_size|seed|optimizer|(?:out|output|data)_dir|dataset)$/;
const YAML_ENTRY = /^\s*(?:([\w./-]+):(?:\s[^:]*)?|- .*)$/;
const COUNTER = /^(?:(?:global_|\w+\/)?step|(?:\w+\/)?epoch|iter|iteration)$/i;
const TEXT_VALUE = /=['"]?(?!nan|inf|tensor)[a-z]+\b(?![(.])|['"]: ['"](?!nan|inf)[a-z]/i;
const BRACKET_OR_STRING = /[()]|'[^']{0,500}'|"[^"]{0,500}"/g;
const MAX_KEYS = 1024;

export type Repr = 'settings' | 'other';

/** Consecutive `key: value` lines. */
interface Block {
  keys: Set<string>;
  hasSetting: boolean;
  hasCounter: boolean;
}

/** Recognises the settings that a script prints back. One of them may be named like the objective. */
export class Echoes {
  readonly #configKeys: ReadonlySet<string>;
  /** The open brackets of a `repr` that runs over several lines. */
  #depth = 0;
  #block: Block | undefined;

  /** `config` is the trial's, as JSON text. */
  constructor(config: string) {
    this.#configKeys = new Set(config.match(/(?<=")[^"]+(?=" ?:)/g));
  }

  /** Takes every line, and returns it without any `repr` of settings. `repr` says what one of an unknown class has. */
  strip(line: string): { text: string; repr?: Repr } {
    this.#followBlock(line);
    if (this.#depth > 0 && /^[\s)]|[,)]$/.test(line)) return { text: this.#afterRepr(line, 0) };
    this.#depth = 0;
    const bracket = line.indexOf('(');
    const mayHaveRepr = bracket >= 0 && (line.includes('=', bracket) || line.endsWith('('));
    const match = mayHaveRepr ? REPR.exec(line) : null;
    const name = match?.[1];
    if (!match || !name || (RESULT_CLASS.test(name) && !SETTINGS_CLASS.test(name))) return { text: line };
    const fields = line.slice(match.index).match(/(?<!\w)\w+(?==)/g) ?? [];
    const hasSettings = fields.some((field) => this.#isSetting(field)) && !fields.some((field) => COUNTER.test(field));
    // `Train(loss=0.5)` may be a report.
    if (!SETTINGS_CLASS.test(name) && !line.endsWith('(') && line.includes(')'))
      return { text: line, repr: hasSettings ? 'settings' : 'other' };
    return { text: `${line.slice(0, match.index)} ${this.#afterRepr(line, match.index)}` };
  }

  /** Whether pairs or a dict with the objective look more like settings than like a report. */
  looksLikeSettings(line: string, metrics: LineMetrics, value: unknown): boolean {
    const names = [...metrics.keys()];
    if (names.some((name) => COUNTER.test(name))) return false;
    // A script starts its best loss at infinity, and a run that diverges prints it again.
    if (value === Infinity || value === -Infinity) return true;
    if (SETTINGS_PREFIX.test(line.slice(0, 200))) return true;
    if (names.some((name) => SETTING.test(name))) return true;
    return names.some((name) => this.#configKeys.has(name)) && (Number.isNaN(value) || TEXT_VALUE.test(line));
  }

  /** Whether the other names on a line with a first `epoch=10` show that it is a setting. */
  hasEpochAsSetting(line: string, metrics: LineMetrics): boolean {
    const others = new Map([...metrics].filter(([name]) => name !== 'epoch'));
    if (this.#configKeys.has('epoch') || this.looksLikeSettings(line, others, 0)) return true;
    return others.size > 0 && others.keys().every((name) => this.#configKeys.has(name));
  }

  /** For the latest line: a test of whether it is in a YAML config, to ask once the lines after it have come. */
  configTest(): (() => boolean) | undefined {
    const block = this.#block;
    return block && (() => block.keys.size > 2 && block.hasSetting && !block.hasCounter);
  }

  #isSetting(name: string): boolean {
    return this.#configKeys.has(name) || SETTING.test(name);
  }

  #followBlock(line: string): void {
    const entry = line.length < 400 && (this.#block || line.includes(':')) ? YAML_ENTRY.exec(line) : null;
    if (!entry) this.#block = undefined;
    const key = entry?.[1];
    if (key === undefined) return;
    // A key that comes again at the top level starts the next report.
    if (!this.#block || (this.#block.keys.has(key) && line.startsWith(key)) || this.#block.keys.size >= MAX_KEYS) {
      this.#block = { keys: new Set(), hasSetting: false, hasCounter: false };
    }
    this.#block.keys.add(line.startsWith(key) ? key : ` ${key}`);
    this.#block.hasSetting ||= this.#isSetting(key);
    this.#block.hasCounter ||= COUNTER.test(key);
  }

  #afterRepr(line: string, start: number): string {
    for (const { 0: token, index } of line.slice(start).matchAll(BRACKET_OR_STRING)) {
      if (token === '(') this.#depth++;
      else if (token === ')' && --this.#depth === 0) return line.slice(start + index + 1);
    }
    return '';
  }
}
