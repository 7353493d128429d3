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

  /** The lines that are not empty. */
  push(chunk: Buffer): (string | undefined)[] {
    const lines: (string | undefined)[] = [];
    this.split(chunk, (line) => {
      if (line !== '') lines.push(line);
    });
    return lines;
  }

  /** Calls `onLine` at each line ending, with its place in the chunk, and when a line passes the limit. */
  split(chunk: Buffer, onLine: (line: string | undefined, end: number) => void): void {
    let start = 0;
    let feed = chunk.indexOf(LINE_FEED);
    let carriageReturn = chunk.indexOf(CARRIAGE_RETURN);
    while (feed >= 0 || carriageReturn >= 0) {
      const end = feed < 0 || (carriageReturn >= 0 && carriageReturn < feed) ? carriageReturn : feed;
      if (this.#length === 0 && end - start <= this.#limit) {
        onLine(chunk.toString('utf8', start, end), end);
      } else {
        if (this.#overflowsWith(chunk.subarray(start, end))) onLine(undefined, end);
        onLine(this.flush()[0] ?? '', end);
      }
      start = end + 1;
      if (end === feed) feed = chunk.indexOf(LINE_FEED, start);
      else carriageReturn = chunk.indexOf(CARRIAGE_RETURN, start);
    }
    if (this.#overflowsWith(chunk.subarray(start))) onLine(undefined, chunk.length);
  }

  /** The last line, which had no line ending. */
  flush(): string[] {
    const parts = this.#parts;
    this.#parts = [];
    this.#length = 0;
    return parts.length === 0 ? [] : [(parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts)).toString()];
  }

  /** Keeps the part, and returns whether it takes the line over the limit. */
  #overflowsWith(part: Buffer): boolean {
    if (part.length === 0 || this.#length > this.#limit) return false;
    this.#length += part.length;
    this.#parts.push(part);
    if (this.#length <= this.#limit) return false;
    this.#parts = [];
    return true;
  }
}
