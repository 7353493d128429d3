const RICH_BAR = /^Epoch (\d+)\/\S+ +[━╸╺]/;
const RICH_METRIC = /^ {8,}\S/;
const TABLE_HEAD = /^[┃\s]*(?:Validate|Test) metric\s/;
const TABLE_ROW = /^[│\s]*([^\s│]+)[\s│]+([^\s│]+)[\s│]*$/;
const TABLE_RULE = /^[┡└─-]/;
const MAX_LINE = 1000;

export interface SummaryLine {
  /** Its metrics as `name: value`. */
  text: string;
  /** Set for the last state of the Rich progress bar, which is all that it prints into a pipe. */
  richEpoch?: number;
}

/** Reads what Lightning prints over several lines: its Rich bar, and the tables of `validate` and `test`. */
export class LightningSummaries {
  #isInTable = false;
  #richEpoch: number | undefined;
  /** Rich may wrap a line between a name and its value. */
  #wrapped = '';

  /** Takes every line. Undefined for one that is no part of either. */
  read(line: string): SummaryLine | undefined {
    if (line.length > MAX_LINE) return undefined;
    const bar = line.startsWith('Epoch ') ? RICH_BAR.exec(line) : null;
    if (bar) this.#richEpoch = Number(bar[1]);
    else if (this.#richEpoch !== undefined && !RICH_METRIC.test(line)) this.#richEpoch = undefined;
    if (this.#richEpoch !== undefined) {
      const text = `${bar ? '' : this.#wrapped} ${line.trim()}`;
      this.#wrapped = text.endsWith(':') ? text.slice(text.lastIndexOf(' ')) : '';
      return { text, richEpoch: this.#richEpoch };
    }
    if (line.includes(' metric') && TABLE_HEAD.test(line)) this.#isInTable = true;
    else if (!this.#isInTable) return undefined;
    else if (!TABLE_RULE.test(line)) {
      const row = /^[│ ]/.test(line) ? TABLE_ROW.exec(line) : null;
      this.#isInTable = row !== null;
      return row ? { text: `${row[1]}: ${row[2]}` } : undefined;
    }
    return { text: '' };
  }
}
