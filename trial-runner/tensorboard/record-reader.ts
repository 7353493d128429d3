import { FOOTER_BYTES, HEADER_BYTES, maskedChecksum } from './records.ts';

/** A larger record holds a graph or images. It is skipped as it comes, and never kept in memory. */
const MAX_RECORD_BYTES = 4 * 1024 * 1024;

/** Splits an event file into its records. After damage it continues at the next header with a right checksum. */
export class RecordReader {
  readonly #onDamage: (problem: string) => void;
  #parts: Buffer[] = [];
  #length = 0;
  /** How many bytes must be there before it is worth looking again. */
  #needed = HEADER_BYTES;
  #toSkip = 0;

  constructor(onDamage: (problem: string) => void) {
    this.#onDamage = onDamage;
  }

  push(chunk: Buffer): Buffer[] {
    const skipped = Math.min(this.#toSkip, chunk.length);
    this.#toSkip -= skipped;
    if (skipped === chunk.length) return [];
    this.#parts.push(chunk.subarray(skipped));
    this.#length += chunk.length - skipped;
    return this.#length < this.#needed ? [] : this.#split(false);
  }

  /** The file is complete, so a record that is still waiting for its end will never get it. */
  flush(): Buffer[] {
    const records = this.#split(true);
    if (this.#length > 0 || this.#toSkip > 0) this.#onDamage('ends in a half-written record');
    this.reset();
    return records;
  }

  reset(): void {
    this.#parts = [];
    this.#length = this.#toSkip = 0;
    this.#needed = HEADER_BYTES;
  }

  #split(isLast: boolean): Buffer[] {
    const bytes = Buffer.concat(this.#parts);
    const records: Buffer[] = [];
    let problem: string | undefined;
    let at = 0;
    this.#needed = HEADER_BYTES;
    while (at + HEADER_BYTES <= bytes.length) {
      const isHeader =
        bytes.readUInt32LE(at + 4) === 0 && maskedChecksum(bytes.subarray(at, at + 8)) === bytes.readUInt32LE(at + 8);
      const size = HEADER_BYTES + bytes.readUInt32LE(at) + FOOTER_BYTES;
      const isCut = at + size > bytes.length;
      if (isHeader && isCut && !isLast) {
        if (size <= MAX_RECORD_BYTES) this.#needed = size;
        else [this.#toSkip, at] = [at + size - bytes.length, bytes.length];
        break;
      }
      const record = isHeader && !isCut ? bytes.subarray(at + HEADER_BYTES, at + size - FOOTER_BYTES) : undefined;
      if (record && maskedChecksum(record) === bytes.readUInt32LE(at + size - FOOTER_BYTES)) {
        records.push(record);
        at += size;
      } else {
        problem ??= isHeader && isCut ? 'has a half-written record' : 'has a damaged record';
        at++;
      }
    }
    if (problem) this.#onDamage(problem);
    this.#parts = [bytes.subarray(at)];
    this.#length = bytes.length - at;
    return records;
  }
}
