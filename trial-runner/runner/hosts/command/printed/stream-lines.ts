import { LineReader } from '../../lines.ts';

const LINE_FEED = 10;
const CARRIAGE_RETURN = 13;

export interface Line {
  text: string;
  /** A carriage return begins or ends it, so it may be a progress bar. */
  isRedrawn?: boolean;
  /** A line feed ends it. */
  endsLine?: boolean;
}

/** Splits a stream into lines, and notes which of them a terminal would draw over another. */
export class StreamLines {
  readonly #reader: LineReader;
  #isAfterReturn = false;

  constructor(limit: number) {
    this.#reader = new LineReader(limit);
  }

  push(chunk: Buffer): Line[] {
    const lines: Line[] = [];
    this.#reader.split(chunk, (text, end) => {
      const isReturn = chunk[end] === CARRIAGE_RETURN;
      const endsLine = !isReturn || chunk[end + 1] === LINE_FEED;
      if (text) lines.push({ text, isRedrawn: this.#isAfterReturn || !endsLine, endsLine });
      this.#isAfterReturn = isReturn;
    });
    return lines;
  }

  flush(): Line[] {
    return this.#reader.flush().map((text) => ({ text, isRedrawn: this.#isAfterReturn }));
  }
}
