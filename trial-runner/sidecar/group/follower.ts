import type { WebSocket } from 'ws';
import type { Notice } from '../../protocol/notices.ts';
import { type PeerNotice, type PeerOrder, peerOrderSchema, STREAMS } from '../../protocol/peer.ts';
import type { Launcher } from '../../runner/hosts/index.ts';
import { parseJson } from '../../runner/volume.ts';
import type { GroupConfig, SidecarConfig } from '../config.ts';
import type { Backend } from '../server.ts';
import { AddressFile } from './address-file.ts';
import { FollowerCommand } from './follower-command.ts';

const CONGESTED_BYTES = 1024 * 1024;

/** A pod of a group other than its first. It runs what rank 0 tells it to, and tells the operator only that it is there. */
export class Follower implements Backend {
  readonly #released = Promise.withResolvers<void>();
  /** Rank 0 has closed its connection, or will never need this pod. */
  readonly released = this.#released.promise;
  readonly addressFile: AddressFile;
  readonly #config: SidecarConfig;
  readonly #launcher: Launcher;
  #lead: WebSocket | undefined;
  #command: FollowerCommand | undefined;

  constructor(config: SidecarConfig, group: GroupConfig, launcher: Launcher) {
    this.addressFile = new AddressFile(config, group);
    this.#config = config;
    this.#launcher = launcher;
  }

  get peerToken(): string {
    return this.addressFile.token;
  }

  get busy(): boolean {
    return this.#lead !== undefined;
  }

  handle(): void {
    throw new Error('only the pod of rank 0 takes orders');
  }

  connect(send: ((notice: Notice) => void) | undefined): void {
    send?.({ type: 'hello', reports: [], draining: false });
  }

  running(): [] {
    return [];
  }

  onPeer(socket: WebSocket): void {
    if (this.#lead) return void socket.terminate();
    this.#lead = socket;
    void this.addressFile.remove();
    socket.on('message', (data: Buffer) => {
      const order = parseJson(data.toString(), peerOrderSchema);
      if (order) this.#onOrder(order);
      else socket.terminate();
    });
    socket.on('close', () => {
      // The other ranks are gone, so it can neither step nor save.
      this.#command?.kill('SIGKILL');
      this.#released.resolve();
    });
  }

  /** Rank 0 then saves the trial at its next step, and closes the connection. */
  drain(): void {
    if (this.#lead) this.#send({ type: 'draining' });
    else this.#released.resolve();
  }

  #onOrder(order: PeerOrder): void {
    const command = this.#command;
    if (order.type === 'start') this.#start(order);
    else if (order.type === 'answer') command?.answer(order.number, order.dir);
    else if (order.type === 'kill') command?.kill(order.signal);
    else
      void command
        ?.filesIn(order.dir)
        .then((files) => this.#command === command && this.#send({ type: 'files', files }));
  }

  #start(order: Extract<PeerOrder, { type: 'start' }>): void {
    const lead = this.#lead as WebSocket;
    const adjust = (): void => command.throttle(lead.bufferedAmount > CONGESTED_BYTES);
    const command = new FollowerCommand(this.#config, this.#launcher, order, (chunk, stream) => {
      lead.send(Buffer.concat([Buffer.of(STREAMS.indexOf(stream)), chunk]), adjust);
      adjust();
    });
    this.#command = command;
    void command.exited.then((exit) => {
      this.#command = undefined;
      // A lost container ends this pod, and rank 0 learns of that when the connection closes.
      if (!exit.lost) this.#send({ type: 'exited', exit });
    });
  }

  #send(notice: PeerNotice): void {
    this.#lead?.send(JSON.stringify(notice));
  }
}
