import { closeSync, constants, fstatSync, openSync, readSync, type Stats } from 'node:fs';

const READ_BYTES = 64 * 1024;
const FINGERPRINT_BYTES = 256;

function readAt(file: number, position: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, readSync(file, buffer, 0, length, position));
}

/** Follows a file that a script appends to or rewrites. */
export class GrowingFile {
  readonly path: string;
  #offset = 0;
  /** The bytes before the offset. When they change, the file has been rewritten. */
  #fingerprint: Buffer = Buffer.alloc(0);

  constructor(path: string) {
    this.path = path;
  }

  get modifiedAt(): number | undefined {
    return this.#withFile((_, { mtimeMs }) => mtimeMs);
  }

  skipToEnd(): void {
    this.#withFile((file, { size }) => this.#moveTo(file, size));
  }

  rewind(): void {
    this.#offset = 0;
    this.#fingerprint = Buffer.alloc(0);
  }

  /** The next bytes, or undefined when nothing new is there. After a rewrite they are the file's first. */
  read(): { bytes: Buffer; isRewritten: boolean; hasMore: boolean } | undefined {
    return this.#withFile((file, { size }) => {
      const { length } = this.#fingerprint;
      const isRewritten = size < this.#offset || !readAt(file, this.#offset - length, length).equals(this.#fingerprint);
      if (isRewritten) this.rewind();
      const bytes = readAt(file, this.#offset, Math.min(READ_BYTES, size - this.#offset));
      if (bytes.length === 0 && !isRewritten) return undefined;
      // From the bytes in hand, since the file may be rewritten again at any moment.
      this.#fingerprint = Buffer.concat([this.#fingerprint, bytes.subarray(-FINGERPRINT_BYTES)]).subarray(
        -FINGERPRINT_BYTES,
      );
      this.#offset += bytes.length;
      return { bytes, isRewritten, hasMore: this.#offset < size };
    });
  }

  #moveTo(file: number, offset: number): void {
    const length = Math.min(FINGERPRINT_BYTES, offset);
    this.#offset = offset;
    this.#fingerprint = readAt(file, offset - length, length);
  }

  /** Opened each time, since NFS shows another client's writes only then. */
  #withFile<T>(use: (file: number, stats: Stats) => T): T | undefined {
    let file: number | undefined;
    try {
      file = openSync(this.path, constants.O_RDONLY | constants.O_NONBLOCK);
      const stats = fstatSync(file);
      return stats.isFile() ? use(file, stats) : undefined;
    } catch {
      // It is not there yet. If it never appears, the trial fails because its objective is missing.
      return undefined;
    } finally {
      if (file !== undefined) closeSync(file);
    }
  }
}
