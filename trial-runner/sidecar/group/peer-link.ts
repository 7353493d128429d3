import { WebSocket } from 'ws';
import type { PeerAddress } from '../../protocol/orders.ts';
import { MAX_FILES, type PeerOrder, peerNoticeSchema, STREAMS } from '../../protocol/peer.ts';
import { MAX_FRAME_BYTES, PEER_PATH, sidecarUrl, streamHeaders } from '../../protocol/pod.ts';
import type { Exit, Files, PeerChild, SpawnRequest, Surroundings } from '../../runner/contract.ts';
import { errorText } from '../../runner/outcomes.ts';
import { parseJson } from '../../runner/volume.ts';
import type { SidecarConfig } from '../config.ts';

const RETRY_MS = 50;
const HANDSHAKE_MS = 3000;

export interface LinkListener {
  onDraining(): void;
  onUnreachable(problem: string): void;
  /** Once, and before the command's `exited`. Never after `close`. */
  onLost(problem: string): void;
}

interface Running {
  request: SpawnRequest;
  ended: PromiseWithResolvers<Exit>;
  listed?: (files: Files) => void;
}

/** Rank 0's connection to one other pod. It is made once: a command cannot continue across a gap. */
export class PeerLink {
  readonly #connected = Promise.withResolvers<void>();
  readonly connected = this.#connected.promise;
  readonly #peer: PeerAddress;
  readonly #config: Pick<SidecarConfig, 'peerSeconds'>;
  readonly #listener: LinkListener;
  readonly #ticker = setInterval(() => this.#tick(), 1000);
  #socket: WebSocket | undefined;
  #state: 'connecting' | 'open' | 'over' = 'connecting';
  #problem = 'no answer yet';
  #silentTicks = 0;
  #running: Running | undefined;

  constructor(peer: PeerAddress, config: Pick<SidecarConfig, 'peerSeconds'>, listener: LinkListener) {
    this.#peer = peer;
    this.#config = config;
    this.#listener = listener;
    this.#connect();
  }

  start(request: SpawnRequest, { checkpoint, ...rest }: Surroundings): PeerChild {
    const running: Running = { request, ended: Promise.withResolvers() };
    const send = (order: PeerOrder): boolean => {
      if (this.#running === running) this.#socket?.send(JSON.stringify(order));
      return this.#running === running;
    };
    this.#running = running;
    if (this.#state !== 'open') this.#end({ lost: true });
    const few = checkpoint && { ...checkpoint, files: checkpoint.files.slice(0, MAX_FILES) };
    send({ type: 'start', request, surroundings: { ...rest, checkpoint: few } });
    return {
      exited: running.ended.promise,
      kill: (signal) => send({ type: 'kill', signal }),
      answer: (number, dir) => send({ type: 'answer', number, dir }),
      filesIn: (dir) =>
        new Promise((resolve) => {
          running.listed = resolve;
          if (!send({ type: 'list', dir })) resolve([]);
        }),
    };
  }

  /** The other pod then ends too. */
  close(): void {
    this.#state = 'over';
    clearInterval(this.#ticker);
    this.#socket?.terminate();
    // Whoever hears of a loss acts on it first, so that the attempt does not end by what follows from it.
    setImmediate(() => this.#end({ lost: true }));
  }

  #connect(): void {
    if (this.#state !== 'connecting') return;
    const socket = new WebSocket(sidecarUrl(this.#peer.address, this.#peer.port, PEER_PATH), {
      headers: streamHeaders(this.#peer),
      maxPayload: MAX_FRAME_BYTES,
      perMessageDeflate: false,
      handshakeTimeout: HANDSHAKE_MS,
    });
    this.#socket = socket;
    socket.on('open', () => {
      this.#state = 'open';
      this.#silentTicks = 0;
      this.#connected.resolve();
    });
    socket.on('pong', () => (this.#silentTicks = 0));
    socket.on('message', (data: Buffer, isBinary) => this.#receive(data, isBinary));
    socket.on('error', (error) => (this.#problem = errorText(error)));
    socket.on('close', () => {
      if (this.#state === 'connecting') setTimeout(() => this.#connect(), RETRY_MS);
      else this.#lose('it closed the connection');
    });
  }

  /** Silence is counted in ticks, so that a pause of this sidecar does not time out the other. */
  #tick(): void {
    const { warn, connect, silence } = this.#config.peerSeconds;
    const ticks = ++this.#silentTicks;
    if (this.#state === 'open') {
      if (ticks > silence) this.#lose(`it was silent for ${silence} s`);
      else this.#socket?.ping();
    } else if (ticks >= connect) this.#lose(this.#problem);
    else if (ticks === warn) this.#listener.onUnreachable(this.#problem);
  }

  #receive(data: Buffer, isBinary: boolean): void {
    this.#silentTicks = 0;
    if (isBinary) return void this.#running?.request.onOutput(data.subarray(1), STREAMS[data[0] ?? 0] ?? 'stderr');
    const notice = parseJson(data.toString(), peerNoticeSchema);
    if (!notice) this.#lose('it sent an invalid notice');
    else if (notice.type === 'exited') this.#end(notice.exit);
    else if (notice.type === 'files') this.#running?.listed?.(notice.files);
    else this.#listener.onDraining();
  }

  #lose(problem: string): void {
    if (this.#state === 'over') return;
    this.close();
    this.#listener.onLost(problem);
  }

  #end(exit: Exit): void {
    this.#running?.ended.resolve(exit);
    this.#running?.listed?.([]);
    this.#running = undefined;
  }
}
