const LINE_FEED = 10;
const CARRIAGE_RETURN = 13;

/** Splits bytes into lines at LF and CR. A line over the limit is dropped as it comes, and shows as `undefined`. */
export class LineReader {
  readonly #limit: number;
  #parts: Buffer[] = [];
  #length = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  push(chunk: Buffer): (string | undefined)[] {
    const lines: (string | undefined)[] = [];
    let start = 0;
    for (let end = 0; end < chunk.length; end++) {
      if (chunk[end] !== LINE_FEED && chunk[end] !== CARRIAGE_RETURN) continue;
      this.#keep(chunk.subarray(start, end), lines);
      lines.push(...this.flush());
      start = end + 1;
    }
    this.#keep(chunk.subarray(start), lines);
    return lines;
  }

  /** The last line, which had no line ending. */
  flush(): string[] {
    const parts = this.#parts;
    this.#parts = [];
    this.#length = 0;
    return parts.length === 0 ? [] : [(parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts)).toString()];
  }

  #keep(part: Buffer, lines: (string | undefined)[]): void {
    if (part.length === 0 || this.#length > this.#limit) return;
    this.#length += part.length;
    this.#parts.push(part);
    if (this.#length <= this.#limit) return;
    this.#parts = [];
    lines.push(undefined);
  }
}
