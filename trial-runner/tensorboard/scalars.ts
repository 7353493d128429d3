import { PbfReader } from 'pbf';

// The field numbers of TensorFlow's event.proto, summary.proto, tensor.proto and tensor_shape.proto.
const EVENT = { wallTime: 1, step: 2, summary: 5 };
const VALUE = { tag: 1, simpleValue: 2, tensor: 8, metadata: 9 };
const TENSOR = { dtype: 1, content: 4, floats: 5, doubles: 6, ints: 7, longs: 10, booleans: 11, halves: 13 };
const DTYPE = { float: 1, double: 2, int32: 3, int64: 9, bool: 10, bfloat16: 14, half: 19 };
const [SHAPE, DIMENSION, PLUGIN_DATA] = [2, 2, 1];

export interface Scalar {
  tag: string;
  value: number;
}

/** The shortest decimal that is the same 32-bit float: a logged 0.9 must reach a goal of 0.9. */
function shortest(value: number): number {
  for (let digits = 6; digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return value;
}

function fromHalf(bits: number, dtype: number): number {
  const view = new DataView(new ArrayBuffer(4));
  view.setUint16(0, bits);
  return dtype === DTYPE.half ? view.getFloat16(0) : view.getFloat32(0);
}

function fromContent(bytes: Uint8Array, dtype: number): number | undefined {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  if (dtype === DTYPE.float && bytes.length === 4) return shortest(view.getFloat32(0, true));
  if (dtype === DTYPE.double && bytes.length === 8) return view.getFloat64(0, true);
  if (dtype === DTYPE.int32 && bytes.length === 4) return view.getInt32(0, true);
  if (dtype === DTYPE.int64 && bytes.length === 8) return Number(view.getBigInt64(0, true));
  if (dtype === DTYPE.bool && bytes.length === 1) return view.getUint8(0);
  const isHalf = dtype === DTYPE.half || dtype === DTYPE.bfloat16;
  return isHalf && bytes.length === 2 ? fromHalf(view.getUint16(0, true), dtype) : undefined;
}

/** Calls `read` for each field of the message that starts here. A field that it does not read is skipped. */
const eachField = (reader: PbfReader, read: (field: number) => void): void => reader.readMessage(read, undefined);

/** Calls `read` at the first field of each inner message: a dimension's size, or a plugin's name. */
function eachInner(reader: PbfReader, inner: number, read: () => void): void {
  eachField(reader, (field) => field === inner && eachField(reader, (key) => key === 1 && read()));
}

/** Undefined unless the tensor is one number. */
function readTensor(reader: PbfReader): number | undefined {
  const values: number[] = [];
  let content: Uint8Array | undefined;
  let [dtype, size] = [0, 1];
  eachField(reader, (field) => {
    if (field === TENSOR.dtype) dtype = reader.readVarint();
    else if (field === TENSOR.content) content = reader.readBytes();
    else if (field === TENSOR.floats) reader.readPackedFloat(values);
    else if (field === TENSOR.doubles) reader.readPackedDouble(values);
    else if ([TENSOR.ints, TENSOR.longs, TENSOR.booleans, TENSOR.halves].includes(field))
      reader.readPackedVarint(values, true);
    else if (field === SHAPE) {
      // One value may stand for a whole tensor of equal ones.
      eachInner(reader, DIMENSION, () => {
        size *= reader.readVarint();
      });
    }
  });
  const [value] = values;
  if (size !== 1) return undefined;
  if (content?.length) return fromContent(content, dtype);
  if (value === undefined || values.length > 1) return undefined;
  if (dtype === DTYPE.half || dtype === DTYPE.bfloat16) return fromHalf(value, dtype);
  return dtype === DTYPE.float ? shortest(value) : value;
}

function readValue(reader: PbfReader): Scalar | undefined {
  let [tag, plugin] = ['', ''];
  let value: number | undefined;
  eachField(reader, (field) => {
    if (field === VALUE.tag) tag = reader.readString();
    else if (field === VALUE.simpleValue) value = shortest(reader.readFloat());
    else if (field === VALUE.tensor) value = readTensor(reader);
    else if (field === VALUE.metadata) {
      eachInner(reader, PLUGIN_DATA, () => {
        plugin = reader.readString();
      });
    }
  });
  return value !== undefined && tag !== '' && (plugin === '' || plugin === 'scalars') ? { tag, value } : undefined;
}

/** The scalars of one event, as simple values or as tensors. Throws if the record is not an event. */
export function scalarsOf(record: Uint8Array): { step: number; wallTime: number; scalars: Scalar[] } {
  const event = { step: 0, wallTime: 0, scalars: [] as Scalar[] };
  const reader = new PbfReader(record);
  reader.readFields((field) => {
    if (field === EVENT.wallTime) event.wallTime = reader.readDouble();
    else if (field === EVENT.step) event.step = reader.readVarint(true);
    else if (field === EVENT.summary) {
      eachField(reader, (part) => {
        const scalar = part === 1 ? readValue(reader) : undefined;
        if (scalar) event.scalars.push(scalar);
      });
    }
  }, undefined);
  return event;
}
