import { once } from 'node:events';
import { type MessagePort, parentPort, Worker, workerData } from 'node:worker_threads';
import type { Notice } from '../protocol/notices.ts';
import type { Order } from '../protocol/orders.ts';
import { errorText } from '../runner/outcomes.ts';
import type { SidecarConfig } from './config.ts';
import type { Backend, Server } from './server.ts';

// The runner's file operations are synchronous, and a mount over a network can block one for minutes. There the server
// has a thread of its own, so that it still answers the operator's pings.

type Call = { type: 'order'; order: Order } | { type: 'running' | 'beat' };
/** Each connection has a number, since the runner may still be sending to the one before. */
type ToMain = (Call & { id: number }) | { type: 'connection'; connection?: number } | { type: 'listening' | 'closed' };
type ToThread =
  | { type: 'answer'; id: number; value?: unknown; error?: string }
  | { type: 'notice'; connection: number; notice: Notice }
  | { type: 'log'; level: 'info' | 'warn'; fields: object; message: string }
  | { type: 'close' };

/** The thread runs this same program, whose entry point then calls `runServerThread`. */
export async function startServerThread(config: SidecarConfig, backend: Backend): Promise<Server> {
  const thread = new Worker(process.argv[1] as string, { workerData: { ...config, boot: undefined } });
  const post = (message: ToThread): void => thread.postMessage(message);
  const closed = Promise.withResolvers<void>();
  let connected = false;
  const answer = (call: Call): unknown => {
    if (call.type === 'order') return backend.handle(call.order);
    return call.type === 'running' ? backend.running() : undefined;
  };
  thread.on('message', (message: ToMain) => {
    if (message.type === 'closed') closed.resolve();
    if (message.type === 'connection') {
      const { connection } = message;
      connected = connection !== undefined;
      backend.connect(connection === undefined ? undefined : (notice) => post({ type: 'notice', connection, notice }));
    }
    if (!('id' in message)) return;
    try {
      post({ type: 'answer', id: message.id, value: answer(message) });
    } catch (error) {
      post({ type: 'answer', id: message.id, error: errorText(error) });
    }
  });
  await once(thread, 'message');
  return {
    isConnected: () => connected,
    log: (level, fields, message) => post({ type: 'log', level, fields, message }),
    closeStream() {
      post({ type: 'close' });
      return closed.promise;
    },
  };
}

export async function runServerThread(): Promise<void> {
  const config: SidecarConfig = workerData;
  const port = parentPort as MessagePort;
  const post = (message: ToMain): void => port.postMessage(message);
  const calls = new Map<number, PromiseWithResolvers<unknown>>();
  let ids = 0;
  let current: { connection: number; send(notice: Notice): void; hasHello?: true } | undefined;
  const call = <T>(request: Call): Promise<T> => {
    const answer = Promise.withResolvers<unknown>();
    calls.set(++ids, answer);
    post({ ...request, id: ids });
    return answer.promise as Promise<T>;
  };

  const { startServer } = await import('./server.ts');
  const server = await startServer(config, {
    handle: (order) => call({ type: 'order', order }),
    running: () => call({ type: 'running' }),
    connect(send) {
      current = send && { connection: ++ids, send };
      post({ type: 'connection', connection: current?.connection });
    },
  });
  port.on('message', (message: ToThread) => {
    if (message.type === 'log') server.log(message.level, message.fields, message.message);
    else if (message.type === 'close') void server.closeStream().then(() => post({ type: 'closed' }));
    else if (message.type === 'answer') {
      if (message.error === undefined) calls.get(message.id)?.resolve(message.value);
      else calls.get(message.id)?.reject(new Error(message.error));
      calls.delete(message.id);
    } else if (message.connection === current?.connection) {
      current.hasHello = true;
      current.send(message.notice);
    }
  });
  post({ type: 'listening' });

  const { warn, giveUp } = config.blockedSeconds;
  let blocked = 0;
  setInterval(() => {
    if (blocked++ === 0) void call({ type: 'beat' }).then(() => (blocked = 0));
    if (blocked === warn && current?.hasHello) {
      const message = `The sidecar of pod ${config.podName} has been blocked for ${warn} s, probably by its volume.`;
      current.send({ type: 'warning', reason: 'VolumeSlow', message });
    }
    // A new connection gets no hello either, so the operator replaces the pod.
    if (blocked === giveUp) void server.closeStream();
  }, 1000);
}
