import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';
import type { Group, Spawner } from '../../trial-runner/runner/contract.ts';
import { LOOPBACK } from '../../trial-runner/runner/hosts/index.ts';

/** Below the ports that a system gives out by itself, so that a port stays free between two attempts. */
const PORTS = { from: 20_000, below: 29_000 };
const TRIES = 100;

const taken = new Set<number>();

function isFree(port: number): Promise<boolean> {
  const server = createServer();
  return new Promise((resolve) =>
    server.once('error', () => resolve(false)).listen(port, LOOPBACK, () => server.close(() => resolve(true))),
  );
}

/** The ranks of one local worker: processes on this machine, with a port to themselves. */
export class LoopbackGroup implements Group {
  readonly addresses: string[];
  readonly peers: Spawner[];
  /** `port` is set. */
  readonly started: Promise<void>;
  port = 0;

  /** `peers` start the ranks from 1 on. */
  constructor(peers: Spawner[]) {
    this.peers = peers;
    this.addresses = [LOOPBACK, ...peers.map(() => LOOPBACK)];
    this.started = this.#takePort();
  }

  close(): void {
    taken.delete(this.port);
  }

  /** Where none can be had, the command meets that fault and names it. */
  async #takePort(): Promise<void> {
    for (let tries = 0; tries < TRIES; tries++) {
      this.port = randomInt(PORTS.from, PORTS.below);
      if ((await isFree(this.port)) && !taken.has(this.port)) break;
    }
    taken.add(this.port);
  }
}
