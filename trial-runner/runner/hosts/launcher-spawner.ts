import { writeFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { constants } from 'node:os';
import { join } from 'node:path';
import type { Exit, KillSignal, SpawnRequest } from '../contract.ts';
import { type ManagedChild, UNKILLABLE_SECONDS } from './child.ts';
import { listen } from './socket-server.ts';

// The other end of trial-runner/launcher/launcher.h, which describes the frames.

const SOCKET_NAME = 'launcher.sock';
const CLOSED_NAME = 'launcher.closed';
const SUPERVISOR_LOSS_MS = 500;
const HEADER_BYTES = 5;
const MAX_PAYLOAD_BYTES = 1024 * 1024;
const LOST: Exit = { lost: true };
const KILL_FRAMES = { SIGTERM: 'T', SIGKILL: 'K', SIGABRT: 'A' };

export interface LauncherOptions {
  /** The folder that `launcher serve` was given. */
  dir: string;
  /** Where programs start. By default the container's working directory. */
  cwd?: string;
  /** How long hosts have for their rescue save when the sidecar is gone. */
  graceSeconds?: number;
  /** The container counts as lost when a killed program has not ended in this time. */
  unkillableSeconds?: number;
}

export interface Launcher {
  /** Requests wait until the launcher has connected. */
  spawn(request: SpawnRequest): ManagedChild;
  connected: Promise<void>;
  /** The trainable's container has gone. This resolves before the children's `exited`, and never after `close`. */
  lost: Promise<void>;
  /** Ends the trainable's container, even if it has not started yet. */
  close(): Promise<void>;
}

function frame(type: string, text = ''): Buffer {
  const buffer = Buffer.concat([Buffer.alloc(HEADER_BYTES), Buffer.from(text)]);
  buffer.write(type);
  buffer.writeUInt32BE(buffer.length - HEADER_BYTES, 1);
  return buffer;
}

function readFrames(socket: Socket, receive: (type: string, payload: Buffer) => void): void {
  let rest: Buffer = Buffer.alloc(0);
  socket.on('data', (chunk: Buffer) => {
    rest = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    while (rest.length >= HEADER_BYTES && !socket.destroyed) {
      const end = HEADER_BYTES + rest.readUInt32BE(1);
      if (end > MAX_PAYLOAD_BYTES) socket.destroy();
      if (end > rest.length) return;
      receive(rest.toString('latin1', 0, 1), rest.subarray(HEADER_BYTES, end));
      rest = rest.subarray(end);
    }
  });
}

function parseExit(text: string): Exit {
  const [kind, number, oomKills] = text.split(' ');
  const nameIn = (table: object): string => Object.entries(table).find(([, n]) => n === Number(number))?.[0] ?? text;
  if (kind === 'error') return { error: nameIn(constants.errno) };
  const exit = kind === 'code' ? { code: Number(number) } : { signal: nameIn(constants.signals) };
  return Number(oomKills) > 0 ? { ...exit, outOfMemory: true } : exit;
}

/** A program in the trainable's container, with a connection of its own to its supervisor process. */
class RemoteChild implements ManagedChild {
  readonly #ended = Promise.withResolvers<Exit>();
  readonly exited = this.#ended.promise;
  readonly #request: SpawnRequest;
  readonly #fields: string[];
  readonly #startGiveUp: () => NodeJS.Timeout;
  #giveUp: NodeJS.Timeout | undefined;
  #socket: Socket | undefined;
  #killed = false;
  #shared: (() => void) | undefined;
  #over = false;

  constructor(request: SpawnRequest, cwd: string | undefined, startGiveUp: () => NodeJS.Timeout) {
    const variables = (tag: string, values = {}): string[] => Object.entries(values).map(([k, v]) => `${tag}${k}=${v}`);
    this.#request = request;
    this.#startGiveUp = startGiveUp;
    this.#fields = [
      ...(cwd === undefined ? [] : [`c${cwd}`]),
      ...variables('d', request.defaults),
      ...variables('e', request.env),
      ...variables('p', request.prefixes),
      ...request.argv.map((argument) => `a${argument}`),
    ];
    if (request.argv.length === 0 || this.#fields.some((field) => field.includes('\0'))) this.end({ error: 'EINVAL' });
  }

  get over(): boolean {
    return this.#over;
  }

  attach(socket: Socket): void {
    this.#socket = socket;
    socket.write(frame('R', this.#fields.map((field) => `${field}\0`).join('')));
  }

  receive(type: string, payload: Buffer): void {
    if (type === 'O' || type === 'E') this.#request.onOutput(payload, type === 'O' ? 'stdout' : 'stderr');
    else if (type === 'P') this.#shared?.();
    else if (type === 'X') this.end(parseExit(payload.toString()));
  }

  end(exit: Exit): void {
    this.#over = true;
    clearTimeout(this.#giveUp);
    this.#socket?.destroy();
    this.#shared?.();
    this.#ended.resolve(exit);
  }

  kill(signal: KillSignal): void {
    this.#killed = true;
    if (!this.#socket) this.end({ signal });
    else if (!this.over) this.#socket.resume().write(frame(KILL_FRAMES[signal]));
    if (!this.over && signal !== 'SIGTERM') this.#giveUp ??= this.#startGiveUp();
  }

  throttle(paused: boolean): void {
    if (paused && !this.#killed) this.#socket?.pause();
    else this.#socket?.resume();
  }

  async share(dir: string): Promise<void> {
    if (this.over || !this.#socket) return;
    this.#socket.resume().write(frame('P', dir));
    await new Promise<void>((resolve) => (this.#shared = resolve));
  }
}

/** Starts programs in the pod's other container, through the launcher that is its first process. */
export function launcherSpawner(options: LauncherOptions): Launcher {
  const { dir, cwd, graceSeconds = 30, unkillableSeconds = UNKILLABLE_SECONDS } = options;
  const connected = Promise.withResolvers<void>();
  const lost = Promise.withResolvers<void>();
  const children = new Set<RemoteChild>();
  const awaitingSupervisor: RemoteChild[] = [];
  let control: Socket | undefined;
  let over = false;

  const endAll = (): void => {
    over = true;
    for (const child of children) child.end(LOST);
  };
  const onLost = (): void => {
    if (!over) lost.resolve();
    endAll();
  };
  const onLauncherHello = (socket: Socket): void => {
    control = socket;
    socket.write(frame('G', String(Math.ceil(graceSeconds))));
    for (const _ of awaitingSupervisor) socket.write(frame('F'));
    socket.on('close', onLost);
    connected.resolve();
  };
  const onSupervisorHello = (socket: Socket): RemoteChild | undefined => {
    const child = awaitingSupervisor.shift();
    if (!child || child.over) return undefined;
    child.attach(socket);
    // When the whole container dies, the launcher's connection should be the first to say so.
    socket.on('close', () => child.over || setTimeout(() => child.end({ signal: 'SIGKILL' }), SUPERVISOR_LOSS_MS));
    return child;
  };
  const server = listen(dir, SOCKET_NAME, (socket) => {
    let child: RemoteChild | undefined;
    readFrames(socket, (type, payload) => {
      if (child) return child.receive(type, payload);
      if (type === 'L' && !control) return onLauncherHello(socket);
      if (type === 'N' && socket === control) return awaitingSupervisor.shift()?.end(parseExit(payload.toString()));
      if (type === 'H') child = onSupervisorHello(socket);
      if (!child) socket.destroy();
    });
  });

  return {
    connected: connected.promise,
    lost: lost.promise,
    spawn(request) {
      const child = new RemoteChild(request, cwd, () => setTimeout(onLost, 1000 * unkillableSeconds));
      if (over) child.end(LOST);
      if (child.over) return child;
      children.add(child);
      void child.exited.then(() => children.delete(child));
      awaitingSupervisor.push(child);
      control?.write(frame('F'));
      return child;
    },
    async close() {
      endAll();
      await server.close();
      writeFileSync(join(dir, CLOSED_NAME), '');
    },
  };
}
