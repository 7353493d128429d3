import { inspect } from 'node:util';
import type * as protocol from '../protocol/host.ts';

// Importing the protocol's values would bundle zod into a host that starts once a trial. The compiler checks the
// copies.
export const HOST_ENV: typeof protocol.HOST_ENV = {
  socket: 'TUNELET_SOCKET',
  id: 'TUNELET_HOST_ID',
  stackSocket: 'TUNELET_STACK_SOCKET',
  timed: 'TUNELET_TIMED',
};
export const PROTOCOL_VERSION: typeof protocol.HOST_PROTOCOL_VERSION = 1;
export const RESCUE_FILE: typeof protocol.RESCUE_FILE = '.tunelet-rescue.json';
const MAX_RESULT_BYTES = 1024 * 1024;
const MAX_MESSAGE = 2000;
const MAX_TRACEBACK = 16_000;

type Failure = Extract<protocol.HostReply, { type: 'failed' }>;

/** A mistake that the host detected. Its stack would show none of the user's code. */
export class ContractError extends Error {
  readonly stage: Failure['stage'];

  constructor(stage: Failure['stage'], message: string) {
    super(message);
    this.stage = stage;
  }
}

const STRING_OR_SPECIAL_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|NaN|-?Infinity|(?<![\d.e+-])-?\d{16,}(?![\d.e])/g;

/** Reads Python's dialect of JSON. An integer that a number would round becomes a bigint. */
export function parseConfig(text: string): Record<string, unknown> {
  const tag = `number ${Math.random()}:`;
  const strict = text.replace(STRING_OR_SPECIAL_NUMBER, (token) => (token[0] === '"' ? token : `"${tag}${token}"`));
  return JSON.parse(strict, (_, value) => {
    if (typeof value !== 'string' || !value.startsWith(tag)) return value;
    const token = value.slice(tag.length);
    return String(Number(token)) === token ? Number(token) : BigInt(token);
  });
}

function toWire(_: string, value: unknown): unknown {
  if (typeof value === 'number' && !Number.isFinite(value)) {
    return { $float: Number.isNaN(value) ? 'nan' : value > 0 ? 'inf' : '-inf' };
  }
  if (typeof value === 'bigint') return Number(value);
  if (typeof value !== 'object' || value === null) return value;
  if (ArrayBuffer.isView(value)) return Array.from(value as Float64Array);
  if (value instanceof Map) return Object.fromEntries(value);
  // A TensorFlow.js tensor.
  if ('arraySync' in value && typeof value.arraySync === 'function') return toWire('', value.arraySync());
  return value;
}

/** A copy of the metrics as they are now, since a trainable may return the same object each time. */
export function snapshotMetrics(metrics: unknown, source: string): Record<string, unknown> {
  if (typeof metrics !== 'object' || metrics === null || Array.isArray(metrics) || ArrayBuffer.isView(metrics)) {
    const given = inspect(metrics, { depth: 0, breakLength: Infinity }).slice(0, 80);
    throw new ContractError('result', `${source} ${given}, not an object of metrics such as { loss: 0.5 }`);
  }
  let text: string;
  try {
    text = JSON.stringify(metrics, toWire);
  } catch (error) {
    throw new ContractError('result', `${source} metrics that cannot be written as JSON: ${error}`);
  }
  const bytes = Buffer.byteLength(text);
  if (bytes > MAX_RESULT_BYTES) {
    throw new ContractError('result', `${source} a result of ${bytes} bytes; the limit is 1 MiB`);
  }
  const copy = JSON.parse(text);
  // A tensor or a date is known not to be an object of metrics only after it has been converted.
  return typeof copy === 'object' && copy !== null && !Array.isArray(copy) ? copy : snapshotMetrics(copy, source);
}

/** A line of a stack that is Node's or the host's own. The whole host is one file. */
export function isHostFrame(line: string): boolean {
  return /^\s+at .*[^{]$/.test(line) && (/[ (]node:/.test(line) || line.includes(import.meta.url));
}

export function failure(error: unknown, stage: Failure['stage']): Failure {
  const oneLine = (text: string): string => text.replace(/\s*\n\s*/g, ' ').slice(0, MAX_MESSAGE);
  if (error instanceof ContractError) return { type: 'failed', stage: error.stage, message: oneLine(error.message) };
  if (!(error instanceof Error)) return { type: 'failed', stage, message: oneLine(`Thrown: ${inspect(error)}`) };
  const { code } = error as NodeJS.ErrnoException;
  // `inspect` adds the chain of causes to the stack.
  const lines = inspect(error, { depth: 2 }).split('\n');
  return {
    type: 'failed',
    // A package that is imported late is missing at a retry too.
    stage: String(code).endsWith('MODULE_NOT_FOUND') ? 'load' : stage,
    message: oneLine(`${error.name}: ${error.message}`),
    traceback: lines
      .filter((line) => !isHostFrame(line))
      .join('\n')
      .slice(0, MAX_TRACEBACK),
    code: typeof code === 'string' && /^E[A-Z]+$/.test(code) ? code : undefined,
  };
}
