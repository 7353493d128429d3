import crc32c from 'crc-32/crc32c.js';

// TFRecord framing around the few fields of TensorFlow's event.proto and summary.proto that we write.
// A key is (field number << 3) | wire type.
const EVENT = { wallTime: 0x09, step: 0x10, fileVersion: 0x1a, summary: 0x2a };
const SUMMARY_VALUE = 0x0a;
const VALUE = { tag: 0x0a, simpleValue: 0x15, image: 0x22 };
const IMAGE = { height: 0x08, width: 0x10, encoded: 0x22 };

export const HEADER_BYTES = 12;
export const FOOTER_BYTES = 4;

export function maskedChecksum(bytes: Uint8Array): number {
  const crc = crc32c.buf(bytes);
  return (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
}

function varintSize(value: number): number {
  let size = 1;
  for (let rest = value; rest >= 128; rest = Math.floor(rest / 128)) size++;
  return size;
}

/** The size of a field that holds `size` bytes. */
const fieldSize = (size: number): number => 1 + varintSize(size) + size;

const REMEMBERED_TAGS = 256;

/** Encodes events straight into one buffer, since this runs once for every result. */
export class RecordBuffer {
  readonly #tags = new Map<string, Buffer>();
  #bytes = Buffer.allocUnsafe(512);
  #end = 0;

  get length(): number {
    return this.#end;
  }

  /** Valid until the next event. */
  take(): Buffer {
    const taken = this.#bytes.subarray(0, this.#end);
    this.#end = 0;
    return taken;
  }

  version(): void {
    const version = 'brain.Event:2';
    this.#event(0, EVENT.fileVersion, version.length, () => this.#text(version));
  }

  scalars(values: Iterable<[string, number]>, step: number): void {
    const encoded: { tag: Buffer; value: number }[] = [];
    for (const [tag, value] of values) encoded.push({ tag: this.#encoded(tag), value });
    const size = encoded.reduce((sum, { tag }) => sum + fieldSize(fieldSize(tag.length) + 5), 0);
    this.#event(step, EVENT.summary, size, () => {
      for (const { tag, value } of encoded) {
        this.#key(SUMMARY_VALUE, fieldSize(tag.length) + 5);
        this.#key(VALUE.tag, tag.length);
        this.#bytes.set(tag, this.#end);
        this.#end += tag.length;
        this.#bytes[this.#end++] = VALUE.simpleValue;
        this.#end = this.#bytes.writeFloatLE(value, this.#end);
      }
    });
  }

  image(tag: string, png: Uint8Array, height: number, width: number, step: number): void {
    const tagSize = Buffer.byteLength(tag);
    const imageSize = 2 + varintSize(height) + varintSize(width) + fieldSize(png.length);
    const valueSize = fieldSize(tagSize) + fieldSize(imageSize);
    this.#event(step, EVENT.summary, fieldSize(valueSize), () => {
      this.#key(SUMMARY_VALUE, valueSize);
      this.#key(VALUE.tag, tagSize);
      this.#text(tag);
      this.#key(VALUE.image, imageSize);
      this.#key(IMAGE.height, height);
      this.#key(IMAGE.width, width);
      this.#key(IMAGE.encoded, png.length);
      this.#bytes.set(png, this.#end);
      this.#end += png.length;
    });
  }

  #event(step: number, key: number, size: number, writeBody: () => void): void {
    if (!Number.isSafeInteger(step) || step < 0) throw new RangeError(`a step must be a whole number, not ${step}`);
    const length = 9 + 1 + varintSize(step) + fieldSize(size);
    this.#reserve(HEADER_BYTES + length + FOOTER_BYTES);
    const bytes = this.#bytes;
    const start = this.#end;
    bytes.writeUInt32LE(length, start);
    bytes.writeUInt32LE(0, start + 4);
    const body = bytes.writeUInt32LE(maskedChecksum(bytes.subarray(start, start + 8)), start + 8);
    bytes[body] = EVENT.wallTime;
    this.#end = bytes.writeDoubleLE(Date.now() / 1000, body + 1);
    this.#key(EVENT.step, step);
    this.#key(key, size);
    writeBody();
    this.#end = bytes.writeUInt32LE(maskedChecksum(bytes.subarray(body, this.#end)), this.#end);
  }

  /** A key, then a varint: the field's value, or the size of what follows. */
  #key(key: number, value: number): void {
    this.#bytes[this.#end++] = key;
    let rest = value;
    for (; rest >= 128; rest = Math.floor(rest / 128)) this.#bytes[this.#end++] = (rest % 128) | 128;
    this.#bytes[this.#end++] = rest;
  }

  /** The same few tags come with every step. */
  #encoded(tag: string): Buffer {
    const bytes = this.#tags.get(tag) ?? Buffer.from(tag);
    if (this.#tags.size < REMEMBERED_TAGS) this.#tags.set(tag, bytes);
    return bytes;
  }

  #text(text: string): void {
    this.#end += this.#bytes.write(text, this.#end);
  }

  #reserve(size: number): void {
    if (this.#end + size <= this.#bytes.length) return;
    const larger = Buffer.allocUnsafe(2 * (this.#end + size));
    this.#bytes.copy(larger, 0, 0, this.#end);
    this.#bytes = larger;
  }
}
