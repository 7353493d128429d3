import { chmodSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';

/** `sun_path` holds 104 bytes on macOS and 108 on Linux, and a longer path is truncated without an error. */
const MAX_PATH_BYTES = 100;

export interface SocketServer {
  path: string;
  close(): Promise<void>;
}

/** Listens in `dir`, for a peer that may be another user. When that path is too long, in a private folder of /tmp. */
export function listen(dir: string, name: string, accept: (socket: Socket) => void): SocketServer {
  mkdirSync(dir, { recursive: true });
  const shortDir = Buffer.byteLength(join(dir, name)) > MAX_PATH_BYTES ? mkdtempSync('/tmp/tunelet-') : undefined;
  const path = join(shortDir ?? dir, name);
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket);
    // A reset is followed by `close`, which is all that anyone needs to know.
    socket.on('error', () => {}).on('close', () => sockets.delete(socket));
    accept(socket);
  });
  rmSync(path, { force: true });
  // A failed bind is reported a tick later, by when the chmod has thrown.
  server.on('error', () => {}).listen(path);
  try {
    chmodSync(path, 0o666);
  } catch (cause) {
    throw new Error(`cannot create the Unix socket ${path}: its folder must be writable and on a local disk`, {
      cause,
    });
  }
  return {
    path,
    async close() {
      for (const socket of sockets) socket.destroy();
      await new Promise((closed) => server.close(closed));
      if (shortDir) rmSync(shortDir, { recursive: true, force: true });
    },
  };
}
