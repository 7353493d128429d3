import { timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { FastifyBaseLogger } from 'fastify';
import type { WebSocket } from 'ws';
import type { Notice } from '../protocol/notices.ts';
import { type Order, readOrder } from '../protocol/orders.ts';
import { HEADERS, PROTOCOL_VERSION, tokenDigest } from '../protocol/pod.ts';
import type { Runner } from '../runner/contract.ts';
import { errorText } from '../runner/outcomes.ts';
import type { SidecarConfig } from './config.ts';

const SILENT_PINGS = 4;
const CONGESTED_BYTES = 256 * 1024;
const CLOSE = { goingAway: 1001, invalid: 1008 };

export interface Receiver extends Pick<Runner, 'connect'> {
  handle(order: Order): void | Promise<void>;
}

export interface Refusal {
  status: number;
  message: string;
}

const epochOf = (headers: IncomingHttpHeaders): number =>
  /^\d{1,15}$/.test(String(headers[HEADERS.epoch])) ? Number(headers[HEADERS.epoch]) : Number.NaN;

/** Sends in order. If the operator reads slowly, a new report replaces the unsent older report of the same attempt. */
function outbox(socket: WebSocket): (notice: Notice) => void {
  const waiting = new Map<unknown, Notice>();
  const flush = (): void => {
    for (const [key, notice] of waiting) {
      if (socket.readyState !== socket.OPEN || socket.bufferedAmount > CONGESTED_BYTES) return;
      waiting.delete(key);
      socket.send(JSON.stringify(notice), flush);
    }
  };
  return (notice) => {
    const key = notice.type === 'report' ? `${notice.report.trial}/${notice.report.attempt}` : notice;
    waiting.delete(key);
    waiting.set(key, notice);
    flush();
  };
}

/** Whether the caller knows this pod. The token is checked first, so that a caller without it learns nothing else. */
export function identityRefusal(config: SidecarConfig, headers: IncomingHttpHeaders): Refusal | undefined {
  const token = /^Bearer (\S+)$/.exec(headers.authorization ?? '')?.[1];
  if (!token || !timingSafeEqual(Buffer.from(tokenDigest(token)), Buffer.from(config.tokenDigest))) {
    return { status: 401, message: "this needs the operator's token" };
  }
  if (headers[HEADERS.podUid] !== config.podUid) return { status: 421, message: 'this is a different pod' };
  if (headers[HEADERS.version] !== String(PROTOCOL_VERSION)) {
    return { status: 426, message: `this sidecar speaks protocol ${PROTOCOL_VERSION}` };
  }
  return undefined;
}

/** The one connection over which the operator gives orders. */
export class ControlStream {
  readonly #config: SidecarConfig;
  readonly #runner: Receiver;
  readonly #log: FastifyBaseLogger;
  #socket: WebSocket | undefined;
  #epoch = 0;

  constructor(config: SidecarConfig, runner: Receiver, log: FastifyBaseLogger) {
    this.#config = config;
    this.#runner = runner;
    this.#log = log;
  }

  get connected(): boolean {
    return this.#socket !== undefined;
  }

  refusal(headers: IncomingHttpHeaders): Refusal | undefined {
    const refusal = identityRefusal(this.#config, headers);
    if (refusal) return refusal;
    const epoch = epochOf(headers);
    if (Number.isNaN(epoch)) return { status: 400, message: `${HEADERS.epoch} must be a whole number` };
    return epoch < this.#epoch
      ? { status: 409, message: `a leader of epoch ${this.#epoch} has taken over` }
      : undefined;
  }

  accept(socket: WebSocket, headers: IncomingHttpHeaders): void {
    // A newer leader may have connected between this request's check and its upgrade.
    if (this.refusal(headers)) {
      socket.terminate();
      return;
    }
    this.#epoch = epochOf(headers);
    this.#socket?.terminate();
    this.#socket = socket;

    // Silence is counted in pings and not in seconds, so a pause of the sidecar itself does not close the connection.
    let silent = 0;
    const pinger = setInterval(
      () => (++silent > SILENT_PINGS ? socket.terminate() : socket.ping()),
      1000 * this.#config.pingSeconds,
    );
    socket.on('pong', () => (silent = 0));
    socket.on('message', (data: Buffer) => {
      silent = 0;
      if (this.#socket === socket && socket.readyState === socket.OPEN) void this.#onOrder(socket, data);
    });
    socket.on('close', () => {
      clearInterval(pinger);
      if (this.#socket !== socket) return;
      this.#socket = undefined;
      this.#runner.connect(undefined);
      this.#log.info('the operator has disconnected');
    });
    this.#log.info({ epoch: this.#epoch }, 'the operator has connected');
    this.#runner.connect(outbox(socket));
  }

  /** Resolves when the operator has read all that was sent. */
  async close(): Promise<void> {
    const socket = this.#socket;
    if (socket) await new Promise((closed) => socket.once('close', closed).close(CLOSE.goingAway));
  }

  async #onOrder(socket: WebSocket, data: Buffer): Promise<void> {
    try {
      await this.#runner.handle(readOrder(data.toString()));
    } catch (error) {
      this.#log.error(`an order was refused: ${errorText(error)}`);
      socket.close(CLOSE.invalid, 'invalid order');
    }
  }
}
