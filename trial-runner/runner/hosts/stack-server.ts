import type { Socket } from 'node:net';
import { listen, type SocketServer } from './socket-server.ts';

/** Longer than the thread's own waits. */
const ANSWER_MS = 25_000;
const MAX_STACK_LENGTH = 16_000;

/** The other end of trial-runner/node/stack-thread.ts. A thread sends its host's id, and its stack when it is asked. */
export class StackServer {
  readonly #server: SocketServer;
  readonly #threads = new Map<string, Socket>();

  constructor(dir: string, name: string) {
    this.#server = listen(dir, name, (socket) =>
      socket.setEncoding('utf8').once('data', (line: string) => {
        const id = line.trim();
        this.#threads.set(id, socket);
        socket.on('close', () => this.#threads.delete(id));
      }),
    );
  }

  get path(): string {
    return this.#server.path;
  }

  /** Empty if that host has no thread. */
  async stackOf(id: string): Promise<string> {
    const socket = this.#threads.get(id);
    if (!socket) return '';
    let text = '';
    socket.on('data', (chunk: string) => (text = (text + chunk).slice(0, MAX_STACK_LENGTH))).write('\n');
    const timer = setTimeout(() => socket.destroy(), ANSWER_MS);
    await new Promise((closed) => socket.once('close', closed));
    clearTimeout(timer);
    return text;
  }

  close(): Promise<void> {
    return this.#server.close();
  }
}
