import { mkdirSync, rmSync } from 'node:fs';
import { PassThrough, type Readable, Writable } from 'node:stream';
import type { V1Status } from '@kubernetes/client-node';
import { extract } from 'tar';
import { findReceipt, ReceiptCounter } from '../../trial-runner/protocol/receipt.ts';

const TRIES = 3;
const IDLE_TIMEOUT_MS = 120_000;
const BLOCK = 512;
/** Two blocks of zeros end a tar. */
const END_MARK = Buffer.alloc(2 * BLOCK);

export interface ExecStreams {
  stdin: Readable;
  stdout: Writable;
  stderr: Writable;
  onStatus(status: V1Status): void;
}

export interface ExecSocket {
  readonly bufferedAmount: number;
  pause(): void;
  resume(): void;
  terminate(): void;
  once(event: 'close', listener: () => void): unknown;
}

/** Starts the sidecar's `pack`. */
export type StartPack = (streams: ExecStreams) => Promise<ExecSocket>;

/** A failure that another try may not have. */
class Interrupted extends Error {}

/** Unpacks all that `pack` sends into an empty folder, or throws. Returns false when the path is not on the volume. */
export async function receive(start: StartPack, into: string): Promise<boolean> {
  for (let tries = 1; ; tries++) {
    try {
      return await receiveOnce(start, into);
    } catch (error) {
      if (!(error instanceof Interrupted)) throw error;
      if (tries === TRIES) throw new Error(`the transfer failed ${TRIES} times; the last one ${error.message}`);
      console.error(`the transfer ${error.message}; trying again`);
      rmSync(into, { recursive: true, force: true });
      mkdirSync(into);
    }
  }
}

async function receiveOnce(start: StartPack, into: string): Promise<boolean> {
  const transfer = new Transfer();
  await transfer.open(start);
  const unpacking = extract({
    input: transfer.archive,
    cwd: into,
    strict: true,
    preserveOwner: false,
    filter: isSafeToUnpack,
  });
  const failure = await unpacking.catch((error: Error) => error);
  // A system error, such as a full disk, is a problem on this machine, so another try would not help.
  if (failure && 'errno' in failure) {
    transfer.abort();
    throw failure;
  }
  await transfer.finish();

  const { stderrText, status, counter } = transfer;
  const sent = findReceipt(stderrText);
  if (!sent && status && status.status !== 'Success') {
    if (stderrText.trim().endsWith('is not on the volume')) return false;
    throw new Error(`cannot read the volume: ${stderrText.trim() || status.message}`);
  }
  // An archive with no entry is a valid result too, though tar refuses it.
  const archiveError = counter.bytes > END_MARK.length ? failure : undefined;
  // The sidecar of an older operator sends no receipt.
  const complete = sent ? counter.bytes >= sent.bytes : status !== undefined && transfer.hasEndMark && !archiveError;
  if (!complete) throw new Interrupted(`was cut short after ${counter.bytes} bytes`);
  if (sent && sent.sha256 !== counter.receipt().sha256) throw new Interrupted('arrived with a wrong checksum');
  if (archiveError) throw archiveError;
  return true;
}

/** One run of `pack`: forwards its archive as fast as it is read, and lets it exit once all has arrived. */
class Transfer {
  readonly archive = new PassThrough();
  readonly counter = new ReceiptCounter();
  readonly #stdin = new PassThrough();
  readonly #closed = Promise.withResolvers<void>();
  stderrText = '';
  status?: V1Status;
  #socket?: ExecSocket;
  #idleTimer?: NodeJS.Timeout;
  #tail = Buffer.alloc(0);

  get hasEndMark(): boolean {
    return this.counter.bytes % BLOCK === 0 && this.#tail.equals(END_MARK);
  }

  async open(start: StartPack): Promise<void> {
    const socket = await start({
      stdin: this.#stdin,
      stdout: this.#sink((chunk) => this.#onChunk(chunk)),
      stderr: this.#sink((chunk) => {
        this.stderrText += chunk;
      }),
      onStatus: (status) => {
        this.status = status;
      },
    });
    this.#socket = socket;
    this.#idleTimer = setTimeout(() => socket.terminate(), IDLE_TIMEOUT_MS);
    this.archive.on('drain', () => socket.resume());
    socket.once('close', () => {
      clearTimeout(this.#idleTimer);
      this.archive.end();
      this.#closed.resolve();
    });
  }

  /** Once the archive's reader has stopped: counts what is still to come. */
  finish(): Promise<void> {
    this.archive.destroy();
    this.#socket?.resume();
    return this.#closed.promise;
  }

  abort(): void {
    this.#socket?.terminate();
  }

  #onChunk(chunk: Buffer): void {
    this.counter.add(chunk);
    this.#tail = Buffer.concat([this.#tail, chunk.subarray(-END_MARK.length)]).subarray(-END_MARK.length);
    if (this.archive.writable) this.archive.write(chunk);
    // The library ignores back-pressure, and a checkpoint may be larger than memory.
    if (this.archive.writableNeedDrain) this.#socket?.pause();
  }

  #sink(onChunk: (chunk: Buffer) => void): Writable {
    return new Writable({
      write: (chunk, _, done) => {
        onChunk(chunk);
        this.#idleTimer?.refresh();
        const sent = findReceipt(this.stderrText);
        if (sent && this.counter.bytes >= sent.bytes) this.#stdin.end();
        done();
      },
    });
  }
}

/** A link that a trainable created would point at this machine's files once it is unpacked here. */
function isSafeToUnpack(path: string, entry: object): boolean {
  const isLink = 'type' in entry && entry.type === 'SymbolicLink';
  const target = 'linkpath' in entry ? String(entry.linkpath) : '';
  if (!isLink || !/^\/|(^|\/)\.\.(\/|$)/.test(target)) return true;
  console.error(`warning: left out ${JSON.stringify(path)}, a link that may lead out of its folder`);
  return false;
}
