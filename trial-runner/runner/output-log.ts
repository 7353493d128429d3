import { closeSync, constants, openSync, writeFileSync } from 'node:fs';
import { FILE_MODE } from './volume.ts';

export const OUTPUT_HEAD_BYTES = 32 * 1024 * 1024;
export const OUTPUT_TAIL_BYTES = 256 * 1024;
const FLAGS = constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC | constants.O_NOFOLLOW | constants.O_NONBLOCK;

/** What a process prints: the start is written at once, and the end when the log is closed. It never fails a trial. */
export class OutputLog {
  readonly #path: string;
  #file: number | undefined;
  #room = OUTPUT_HEAD_BYTES;
  #overflow = 0;
  #tail = Buffer.alloc(0);
  #open = true;

  constructor(path: string) {
    this.#path = path;
  }

  readonly write = (chunk: Buffer): void => {
    const head = chunk.subarray(0, this.#room);
    this.#room -= head.length;
    this.#put(head);
    if (head.length === chunk.length) return;
    this.#overflow += chunk.length - head.length;
    this.#tail = Buffer.concat([this.#tail, chunk.subarray(head.length)]).subarray(-OUTPUT_TAIL_BYTES);
  };

  close(): void {
    const lost = this.#overflow - this.#tail.length;
    if (lost > 0) this.#put(Buffer.from(`\n[tunelet: ${lost} bytes of output are left out here]\n`));
    this.#put(this.#tail);
    this.#open = false;
    try {
      if (this.#file !== undefined) closeSync(this.#file);
    } catch {
      // As in #put.
    }
    this.#file = undefined;
  }

  #put(bytes: Buffer): void {
    if (!this.#open || bytes.length === 0) return;
    try {
      this.#file ??= openSync(this.#path, FLAGS, FILE_MODE);
      writeFileSync(this.#file, bytes);
    } catch {
      // The next result will hit the same full or broken volume, and report it.
      this.#open = false;
    }
  }
}
