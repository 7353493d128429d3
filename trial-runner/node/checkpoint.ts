import { chmodSync, existsSync, lstatSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { types } from 'node:util';
import { DefaultDeserializer, serialize } from 'node:v8';

/** In V8's serialization format, which keeps typed arrays, maps, bigints and NaN, and which later Nodes read. */
const VALUE_FILE = 'saved-value.v8';

/**
 * Node's default deserializer gives views into the file's buffer, which breaks code that passes on an array's `buffer`.
 */
class CopyingDeserializer extends DefaultDeserializer {
  _readHostObject(): unknown {
    const inherited = DefaultDeserializer.prototype as unknown as { _readHostObject(): ArrayBufferView };
    const view = inherited._readHostObject.call(this);
    const bytes = view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength) as ArrayBuffer;
    return Buffer.isBuffer(view) ? Buffer.from(bytes) : Reflect.construct(view.constructor, [bytes]);
  }
}

/** Serialization would silently turn an instance, such as a tensor, into a plain object without its data. */
function refuseInstances(value: unknown, seen: Set<unknown>): void {
  if (typeof value !== 'object' || value === null || seen.has(value)) return;
  seen.add(value);
  if (ArrayBuffer.isView(value) || types.isAnyArrayBuffer(value) || types.isDate(value) || types.isRegExp(value))
    return;
  const prototype = Object.getPrototypeOf(value);
  const isCollection = Array.isArray(value) || value instanceof Map || value instanceof Set;
  if (!isCollection && prototype !== null && prototype !== Object.prototype) {
    throw new TypeError(
      `a checkpoint's value contains an instance of ${value.constructor.name}, which cannot be restored as one; ` +
        'give plain data and typed arrays, or write files into the folder',
    );
  }
  for (const item of isCollection ? value : Object.values(value)) refuseInstances(item, seen);
}

/** Stores what a saver returned beside what it wrote. False when there is neither. */
export function finishCheckpoint(dir: string, value: unknown): boolean {
  const isFolder = typeof value === 'string' && resolve(value) === resolve(dir);
  if (value !== undefined && value !== null && !isFolder) {
    refuseInstances(value, new Set());
    writeFileSync(join(dir, VALUE_FILE), serialize(value));
  }
  openPermissions(dir);
  return readdirSync(dir).length > 0;
}

/** The value that was returned, else the folder. */
export function readCheckpoint(dir: string): unknown {
  const file = join(dir, VALUE_FILE);
  if (!existsSync(file)) return dir;
  const reader = new CopyingDeserializer(readFileSync(file));
  reader.readHeader();
  return reader.readValue();
}

/** The sidecar, which prunes, may be another user. */
export function openPermissions(path: string): void {
  const entry = lstatSync(path);
  if (entry.isSymbolicLink()) return;
  try {
    chmodSync(path, entry.mode | (entry.isDirectory() ? 0o777 : 0o444));
  } catch {
    // It is the sidecar's own folder, or the mount has no permissions.
  }
  if (entry.isDirectory()) for (const name of readdirSync(path)) openPermissions(join(path, name));
}
