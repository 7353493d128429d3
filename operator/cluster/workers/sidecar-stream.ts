import { WebSocket } from 'ws';
import { type Notice, noticeSchema } from '../../../trial-runner/protocol/notices.ts';
import type { Order } from '../../../trial-runner/protocol/orders.ts';
import {
  CONTROL_PATH,
  HEADERS,
  MAX_FRAME_BYTES,
  sidecarUrl,
  streamHeaders,
} from '../../../trial-runner/protocol/pod.ts';
import { messageOf } from '../kube/api-error.ts';
import { TokenBucket } from '../kube/token-bucket.ts';

/** The limit on one sidecar's traffic. Above it, the socket is not read, so nothing is lost and the sidecar waits. */
const BYTES_PER_SECOND = 2 * 1024 * 1024;
const BYTES_PER_FRAME = 1024;
const MAX_UNSENT_BYTES = 16 * 1024 * 1024;
const PING_TICKS = 5;
const SILENT_TICKS = 20;
/** A new sidecar starts listening very soon, and its GPU may be idle until then, so the first tries are fast. */
const FAST_TRIES = 100;

export interface StreamTarget {
  address: string;
  port: number;
  podUid: string;
  token: string;
  epoch: number;
}

export interface StreamListener {
  /** The first on each connection is a `hello`. */
  notice(notice: Notice): void;
  /** Only after a `hello`. */
  disconnected(): void;
  violation(problem: string): void;
}

/** The control stream to one sidecar. It reconnects until it is closed. */
export class SidecarStream {
  /** Why the latest try failed. */
  problem = 'no answer yet';
  readonly #target: StreamTarget;
  readonly #listener: StreamListener;
  readonly #budget = new TokenBucket(BYTES_PER_SECOND, 2 * MAX_FRAME_BYTES);
  #socket?: WebSocket;
  #timer?: NodeJS.Timeout;
  #helloReceived = false;
  #tries = 0;
  #silentTicks = 0;

  constructor(target: StreamTarget, listener: StreamListener) {
    this.#target = target;
    this.#listener = listener;
    this.#connect();
  }

  get connected(): boolean {
    return this.#helloReceived;
  }

  /** It is connected, and no answer to a ping is overdue. */
  get answers(): boolean {
    return this.#helloReceived && this.#silentTicks <= PING_TICKS;
  }

  send(order: Order): void {
    if (!this.#helloReceived || !this.#socket) return;
    if (this.#socket.bufferedAmount > MAX_UNSENT_BYTES) this.#drop('it does not read its orders');
    else this.#socket.send(JSON.stringify(order));
  }

  /** Once a second. Silence is counted in ticks, so a frozen operator does not time out the sidecar. */
  tick(): void {
    if (this.#socket?.readyState !== WebSocket.OPEN) return;
    if (++this.#silentTicks >= SILENT_TICKS) this.#drop(`it was silent for ${SILENT_TICKS} s`);
    else if (this.#silentTicks % PING_TICKS === 0) this.#socket.ping();
  }

  close(): void {
    const socket = this.#socket;
    clearTimeout(this.#timer);
    this.#socket = undefined;
    this.#helloReceived = false;
    socket?.terminate();
  }

  #connect(): void {
    const { address, port, epoch } = this.#target;
    const socket = new WebSocket(sidecarUrl(address, port, CONTROL_PATH), {
      headers: { ...streamHeaders(this.#target), [HEADERS.epoch]: `${epoch}` },
      maxPayload: MAX_FRAME_BYTES,
      perMessageDeflate: false,
      // One frame for each turn of the event loop, so that a flood of frames does not block other work.
      allowSynchronousEvents: false,
    });
    this.#socket = socket;
    this.#silentTicks = 0;
    this.#timer = setTimeout(() => this.#drop('the handshake had no answer'), 5000);
    const current =
      <A extends unknown[]>(handler: (...values: A) => void) =>
      (...values: A): void => {
        if (this.#socket === socket) handler(...values);
      };
    const charge = current((data: Buffer) => this.#charge(socket, data.length));
    socket.on(
      'open',
      current(() => clearTimeout(this.#timer)),
    );
    socket.on('ping', charge).on('pong', charge).on('message', charge);
    socket.on(
      'message',
      current((data: Buffer) => this.#receive(data)),
    );
    socket.on(
      'error',
      current((error: Error) => this.#drop(messageOf(error))),
    );
    socket.on(
      'close',
      current(() => this.#drop('it closed the stream')),
    );
  }

  #charge(socket: WebSocket, bytes: number): void {
    this.#silentTicks = 0;
    this.#budget.spend(BYTES_PER_FRAME + bytes);
    const delay = this.#budget.delay();
    if (delay === 0) return;
    socket.pause();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => socket.resume(), delay);
  }

  #receive(data: Buffer): void {
    const notice = parseNotice(data, this.#helloReceived);
    if (typeof notice === 'string') {
      this.#tries = FAST_TRIES;
      this.#drop(notice);
      this.#listener.violation(notice);
      return;
    }
    this.#helloReceived = true;
    this.#listener.notice(notice);
  }

  #drop(problem: string): void {
    const helloReceived = this.#helloReceived;
    this.close();
    this.problem = problem;
    const delay = ++this.#tries < FAST_TRIES ? 25 + this.#tries : 1000;
    this.#timer = setTimeout(() => this.#connect(), Math.max(delay, this.#budget.delay()));
    if (helloReceived) this.#listener.disconnected();
  }
}

/** The notice, or what is wrong with it. */
function parseNotice(data: Buffer, helloReceived: boolean): Notice | string {
  try {
    const parsed = noticeSchema.safeParse(JSON.parse(data.toString()));
    const issue = parsed.error?.issues[0];
    if (!parsed.success)
      return `it sent an invalid notice (${`${issue?.path.join('.')}: ${issue?.message}`.slice(0, 200)})`;
    return helloReceived || parsed.data.type === 'hello' ? parsed.data : 'it did not begin with a hello';
  } catch {
    return 'it sent a frame that is not JSON';
  }
}
