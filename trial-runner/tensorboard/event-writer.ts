import { randomBytes } from 'node:crypto';
import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RecordBuffer } from './records.ts';

const FLUSH_BYTES = 64 * 1024;

/**
 * Writes a TensorBoard event file of its own into `dir`. The file is created at the first flush and never reopened,
 * since object-store mounts cannot append. Events wait in memory until `flush`, `close`, or 64 KiB.
 */
export class EventWriter {
  readonly #dir: string;
  readonly #suffix: string;
  readonly #records = new RecordBuffer();
  #file: number | undefined;
  #begun = false;

  constructor(dir: string, suffix = '') {
    this.#dir = dir;
    this.#suffix = suffix;
  }

  scalar(tag: string, value: number, step: number): void {
    this.scalars([[tag, value]], step);
  }

  /** Several scalars of one step in one event, which is cheaper than one event each. */
  scalars(values: Iterable<[string, number]>, step: number): void {
    this.#begin().scalars(values, step);
    if (this.#records.length >= FLUSH_BYTES) this.flush();
  }

  image(tag: string, png: Uint8Array, height: number, width: number, step: number): void {
    this.#begin().image(tag, png, height, width, step);
    if (this.#records.length >= FLUSH_BYTES) this.flush();
  }

  flush(): void {
    if (this.#records.length === 0) return;
    const bytes = this.#records.take();
    this.#file ??= this.#create();
    writeFileSync(this.#file, bytes);
  }

  /** A later event starts a new file. */
  close(): void {
    try {
      this.flush();
    } finally {
      if (this.#file !== undefined) closeSync(this.#file);
      this.#file = undefined;
      this.#begun = false;
    }
  }

  #begin(): RecordBuffer {
    if (!this.#begun) this.#records.version();
    this.#begun = true;
    return this.#records;
  }

  #create(): number {
    // TensorBoard reads a folder's files in the order of their names, so the time comes first.
    const seconds = Math.floor(Date.now() / 1000);
    const path = join(this.#dir, `events.out.tfevents.${seconds}.${this.#suffix}.${randomBytes(4).toString('hex')}`);
    try {
      return openSync(path, 'wx', 0o644);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
      mkdirSync(this.#dir, { recursive: true });
      return openSync(path, 'wx', 0o644);
    }
  }
}
