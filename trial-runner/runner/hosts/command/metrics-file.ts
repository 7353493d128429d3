import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { MAX_RESULT_BYTES } from '../../../protocol/host.ts';
import { LineReader } from '../lines.ts';

const READ_BYTES = 64 * 1024;
const FINGERPRINT_BYTES = 256;

function readAt(file: number, position: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, readSync(file, buffer, 0, length, position));
}

/** Follows `metrics.file`, which a script may append to or rewrite. What an earlier attempt wrote is skipped. */
export class MetricsFile {
  readonly #path: string;
  #reader = new LineReader(MAX_RESULT_BYTES);
  #offset = 0;
  /** The bytes before the offset. When they change, the file has been rewritten. */
  #fingerprint: Buffer = Buffer.alloc(0);
  /** The lines so far of an object that is spread over several, as `json.dump(indent=2)` writes it. */
  #multiline: string | undefined;

  constructor(path: string) {
    this.#path = path;
    this.#withFile((file, size) => this.#moveTo(file, size));
  }

  /** The next lines, or undefined when nothing new is there. */
  read(): string[] | undefined {
    return this.#withFile((file, size) => {
      const { length } = this.#fingerprint;
      const before: string[] = [];
      if (size < this.#offset || !readAt(file, this.#offset - length, length).equals(this.#fingerprint)) {
        before.push(...this.flush());
        this.#moveTo(file, 0);
      }
      const chunk = readAt(file, this.#offset, Math.min(READ_BYTES, size - this.#offset));
      if (chunk.length === 0) return before.length > 0 ? before : undefined;
      this.#moveTo(file, this.#offset + chunk.length);
      return [...before, ...this.#join(this.#reader.push(chunk))];
    });
  }

  /** The last line, which had no line ending. */
  flush(): string[] {
    const lines = this.#join(this.#reader.flush());
    this.#multiline = undefined;
    return lines;
  }

  #join(lines: (string | undefined)[]): string[] {
    return lines.flatMap((line = '') => {
      if (line === '{') this.#multiline = '';
      if (this.#multiline === undefined) return [line];
      const joined = this.#multiline + line;
      // Only the object's first and last lines are not indented.
      const continues = (line === '{' || /^\s/.test(line)) && joined.length < MAX_RESULT_BYTES;
      this.#multiline = continues ? joined : undefined;
      return continues ? [] : [line === '}' ? joined : line];
    });
  }

  #moveTo(file: number, offset: number): void {
    const length = Math.min(FINGERPRINT_BYTES, offset);
    this.#offset = offset;
    this.#fingerprint = readAt(file, offset - length, length);
  }

  /** Opened each time, since NFS shows another client's writes only then. */
  #withFile<T>(use: (file: number, size: number) => T): T | undefined {
    let file: number | undefined;
    try {
      file = openSync(this.#path, constants.O_RDONLY | constants.O_NONBLOCK);
      const stats = fstatSync(file);
      return stats.isFile() ? use(file, stats.size) : undefined;
    } catch {
      // It is not there yet. If it never appears, the trial fails because its objective is missing.
      return undefined;
    } finally {
      if (file !== undefined) closeSync(file);
    }
  }
}
