import type { Socket } from 'node:net';
import {
  HOST_PROTOCOL_VERSION,
  type HostReply,
  type HostRequest,
  hostReplySchema,
  MAX_AHEAD,
  MAX_RESULT_BYTES,
} from '../../protocol/host.ts';
import type { Child, Host, HostAnswer, Spawner, SpawnRequest } from '../contract.ts';
import { LineReader } from './lines.ts';
import { Output } from './output.ts';

/**
 * A host applies the limit to the result itself, and gives a better message. This leaves room for the rest of its
 * reply.
 */
const MAX_REPLY_BYTES = MAX_RESULT_BYTES + 64 * 1024;
/**
 * A host's last reply may arrive after its exit. A leftover child may keep the socket open, so the wait has a limit.
 */
const SOCKET_DRAIN_MS = 1000;

const announcesMore = (answer: HostAnswer): boolean => answer.type === 'result' && answer.more === true;

function parseReply(line: string | undefined): HostReply {
  if (line === undefined) return { type: 'failed', stage: 'result', message: 'a result is over the limit of 1 MiB' };
  try {
    return hostReplySchema.parse(JSON.parse(line));
  } catch {
    return { type: 'failed', stage: 'result', message: `the host sent an invalid reply: ${line.slice(0, 200)}` };
  }
}

/** Reads a connection's `hello`, and hands the connection to the host that it names. */
export function acceptConnection(socket: Socket, find: (id: string) => ProcessHost | undefined): void {
  const reader = new LineReader(MAX_REPLY_BYTES);
  let host: ProcessHost | undefined;
  socket.on('data', (chunk: Buffer) => {
    for (const line of reader.push(chunk)) {
      const reply = parseReply(line);
      if (host) host.receive(reply);
      else if (reply.type === 'hello') {
        host = find(reply.id);
        host?.attach(socket, reply.version);
      }
      if (!host) socket.destroy();
      if (socket.destroyed) return;
    }
  });
}

/** A Node or Python process, which answers over the socket. */
export class ProcessHost implements Host {
  readonly ready: Promise<HostAnswer>;
  readonly exited: Promise<HostAnswer>;
  readonly #output = new Output();
  readonly #child: Child;
  readonly #nodeStack: () => Promise<string>;
  #socket: Socket | undefined;
  #waiter: ((answer: HostAnswer) => void) | undefined;
  /** A failure that arrived while no request was open. */
  #pendingFailure: HostAnswer | undefined;
  /** Answers to steps that the host ran ahead. */
  readonly #early: HostReply[] = [];
  /** The latest result that was collected says that another step has begun. */
  #announced = false;
  #over = false;
  #used = false;

  constructor(spawn: Spawner, request: Omit<SpawnRequest, 'onOutput'>, nodeStack: () => Promise<string>) {
    this.#nodeStack = nodeStack;
    this.ready = new Promise((resolve) => (this.#waiter = resolve));
    this.#child = spawn({ ...request, onOutput: (chunk) => this.#output.write(chunk) });
    this.exited = this.#child.exited.then(async (exit) => {
      await this.#drainSocket();
      const answer = this.#output.exited(exit, request.argv[0]);
      this.#over = true;
      this.#answer(answer);
      return answer;
    });
  }

  attach(socket: Socket, version: number): void {
    this.#socket = socket;
    if (version === HOST_PROTOCOL_VERSION) return;
    const message = `the host speaks protocol ${version}, and the runner ${HOST_PROTOCOL_VERSION}`;
    this.#answer({ type: 'failed', stage: 'load', message });
    this.kill();
  }

  receive(reply: HostReply): void {
    if (this.#waiter) this.#answer(reply);
    else if (this.#announced && this.#early.length <= MAX_AHEAD) this.#early.push(reply);
    else if (reply.type === 'failed') this.#pendingFailure ??= reply;
  }

  async call(request: HostRequest): Promise<HostAnswer> {
    await this.ready;
    while (this.#announced) {
      const answer = await this.#collect();
      // Any other request means that the trial is over, and its last results are not wanted.
      if (request.type === 'step' || (answer.type !== 'result' && request.type !== 'exit')) return answer;
    }
    if (request.type === 'exit') {
      this.#send(request);
      return this.exited;
    }
    const failure = this.#pendingFailure;
    this.#pendingFailure = undefined;
    if (failure || this.#over) return failure ?? this.exited;
    if (request.type === 'start' && this.#used) this.#output.forgetTail();
    this.#used = true;
    const answer = await new Promise<HostAnswer>((resolve) => {
      this.#waiter = resolve;
      this.#send(request);
    });
    // The output that was flushed before this answer comes by another pipe, and belongs to the trial that ends.
    if (request.type === 'end' || answer.type === 'failed') await new Promise(setImmediate);
    return answer;
  }

  async #collect(): Promise<HostAnswer> {
    const early = this.#early.shift();
    if (early) this.#announced = announcesMore(early);
    else if (this.#over) this.#announced = false;
    const answer =
      early ?? (await (this.#over ? this.exited : new Promise<HostAnswer>((resolve) => (this.#waiter = resolve))));
    if (answer.type === 'failed') await new Promise(setImmediate);
    return answer;
  }

  kill(): void {
    this.#child.kill('SIGKILL');
  }

  async abort(): Promise<string> {
    const stack = await this.#nodeStack();
    if (!stack) return this.#output.abort(this.#child);
    this.#output.write(Buffer.from(`${stack}\n`));
    this.kill();
    return stack;
  }

  pipe(sink: ((chunk: Buffer) => void) | undefined): void {
    this.#output.pipe(sink);
  }

  #send(request: HostRequest): void {
    // JSON does not escape these two, but line readers treat them as the end of a line.
    const line = JSON.stringify(request).replace(/[\u2028\u2029]/g, (end) => `\\u${end.charCodeAt(0).toString(16)}`);
    if (this.#socket?.writable) this.#socket.write(`${line}\n`);
  }

  #answer(answer: HostAnswer): void {
    const waiter = this.#waiter;
    this.#waiter = undefined;
    if (waiter) this.#announced = announcesMore(answer);
    waiter?.(answer);
  }

  async #drainSocket(): Promise<void> {
    // One turn of the loop accepts a waiting connection, and the next reads its hello.
    for (let turn = 0; turn < 2 && !this.#socket; turn++) await new Promise(setImmediate);
    const socket = this.#socket;
    if (!socket || socket.closed) return;
    const timer = setTimeout(() => socket.destroy(), SOCKET_DRAIN_MS);
    await new Promise((closed) => socket.once('close', closed));
    clearTimeout(timer);
  }
}
