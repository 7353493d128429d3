import { readFile, writeFile } from 'node:fs/promises';
import * as z from 'zod';

// The format: a little-endian 64-bit length, a JSON header of that length, then the tensors' bytes.

const ARRAYS = { F32: Float32Array, I32: Int32Array, U8: Uint8Array } as const;
type DataType = keyof typeof ARRAYS;

export interface Values {
  shape: number[];
  data: Float32Array | Int32Array | Uint8Array;
}
export type NamedValues = Map<string, Values>;

const entrySchema = z.object({
  dtype: z.string(),
  shape: z.array(z.int().min(0)),
  data_offsets: z.tuple([z.int().min(0), z.int().min(0)]),
});

export const elementCount = (shape: number[]): number => shape.reduce((product, size) => product * size, 1);

export async function writeSafetensors(path: string, tensors: NamedValues): Promise<void> {
  // Wide types come first, so that each tensor starts at a multiple of its element's size.
  const sorted = [...tensors].sort(([, a], [, b]) => b.data.BYTES_PER_ELEMENT - a.data.BYTES_PER_ELEMENT);
  let offset = 0;
  const entries = sorted.map(([name, { shape, data }]) => {
    if (elementCount(shape) !== data.length) {
      throw new Error(`${name} has ${data.length} values, but its shape is [${shape}]`);
    }
    const dtype = data instanceof Float32Array ? 'F32' : data instanceof Int32Array ? 'I32' : 'U8';
    offset += data.byteLength;
    return [name, { dtype, shape, data_offsets: [offset - data.byteLength, offset] }];
  });
  const json = Buffer.from(JSON.stringify(Object.fromEntries(entries)));
  const header = Buffer.alloc(8 + Math.ceil(json.length / 8) * 8, ' ');
  header.writeBigUInt64LE(BigInt(header.length - 8));
  json.copy(header, 8);
  const bodies = sorted.map(([, { data }]) => new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
  await writeFile(path, [header, ...bodies]);
}

export async function readSafetensors(path: string): Promise<NamedValues> {
  const file = await readFile(path);
  try {
    return decode(file);
  } catch (error) {
    throw new Error(`Cannot read ${path} as safetensors: ${(error as Error).message}`, { cause: error });
  }
}

function decode(file: Buffer): NamedValues {
  const start = file.length < 8 ? Number.POSITIVE_INFINITY : 8 + Number(file.readBigUInt64LE());
  if (start > file.length) throw new Error('its header is truncated');
  const { __metadata__, ...header } = JSON.parse(file.toString('utf8', 8, start));
  const tensors: NamedValues = new Map();
  for (const [name, entry] of Object.entries(header)) {
    const parsed = entrySchema.safeParse(entry);
    if (!parsed.success) throw new Error(`the header's entry for ${name} is malformed`);
    const { dtype, shape, data_offsets: offsets } = parsed.data;
    if (!Object.hasOwn(ARRAYS, dtype)) {
      throw new Error(`${name} is ${dtype}; convert it to one of ${Object.keys(ARRAYS).join(', ')}`);
    }
    const data = new ARRAYS[dtype as DataType](elementCount(shape));
    if (offsets[1] - offsets[0] !== data.byteLength) throw new Error(`the size of ${name} does not fit its shape`);
    if (start + offsets[1] > file.length) throw new Error(`${name} is truncated`);
    file.copy(new Uint8Array(data.buffer), 0, start + offsets[0], start + offsets[1]);
    tensors.set(name, { shape, data });
  }
  return tensors;
}
