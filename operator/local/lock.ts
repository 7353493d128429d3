import { once } from 'node:events';
import { linkSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { RunRefused } from './run-refused.ts';

export const LOCK_FILE = 'run.lock';

interface Holder {
  pid: number;
  host: string;
  /** The holder listens here. Unlike a process id, a listening socket ends with its process and is never reused. */
  socket: string;
}

function isListening(path: string): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = connect(path, () => {
      probe.destroy();
      resolve(true);
    });
    // Another user's run may be alive in a folder that this user cannot enter.
    probe.on('error', (error: NodeJS.ErrnoException) => resolve(error.code === 'EACCES'));
  });
}

function readHolder(path: string): Holder | undefined {
  try {
    return JSON.parse(readFileSync(path, 'utf8')) as Holder;
  } catch {
    return undefined;
  }
}

/** Creates the file with its content in one step if the file system has links, so that no other run reads it empty. */
function tryCreate(path: string, holder: Holder): boolean {
  const draft = `${path}.${holder.pid}`;
  writeFileSync(draft, JSON.stringify(holder));
  try {
    try {
      linkSync(draft, path);
    } catch {
      writeFileSync(path, JSON.stringify(holder), { flag: 'wx' });
    }
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  } finally {
    rmSync(draft);
  }
}

async function removeIfStale(path: string, dir: string): Promise<void> {
  const holder = readHolder(path);
  if (holder && holder.host !== hostname()) {
    throw new RunRefused(
      `${dir} is in use by process ${holder.pid} on ${holder.host}. If that has ended, delete ${path}.`,
    );
  }
  if (holder && (await isListening(holder.socket))) {
    throw new RunRefused(
      `${dir} is in use by another run, process ${holder.pid}. Wait for it, or choose another folder.`,
    );
  }
  if (readHolder(path)?.socket === holder?.socket) rmSync(path, { force: true });
}

/** The process on this machine that is running in the folder now. */
export async function liveHolder(dir: string): Promise<Holder | undefined> {
  const holder = readHolder(join(dir, LOCK_FILE));
  return holder?.host === hostname() && (await isListening(holder.socket)) ? holder : undefined;
}

export async function lockHolder(dir: string): Promise<number | undefined> {
  return (await liveHolder(dir))?.pid;
}

/** Locks the folder for this process, and returns a function that unlocks it. A killed run's lock is taken over. */
export async function lockFolder(dir: string, socket: string, onPeer: (peer: Socket) => void): Promise<() => void> {
  const path = join(dir, LOCK_FILE);
  const server = createServer({ allowHalfOpen: true }, onPeer).unref();
  await once(server.listen(socket), 'listening');
  try {
    while (!tryCreate(path, { pid: process.pid, host: hostname(), socket })) await removeIfStale(path, dir);
  } catch (error) {
    server.close();
    throw error;
  }
  return () => {
    rmSync(path, { force: true });
    server.close();
  };
}
