import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import type { HostReply, HostRequest } from '../protocol/host.ts';
import { flushOutput, RequestHandler } from './request-handler.ts';
import { startStackThread } from './stack-thread.ts';
import { ContractError, failure, HOST_ENV, PROTOCOL_VERSION } from './wire.ts';

// The Node host. It runs on the user's own Node, 18 or later, so it uses only what Node 18 has.

const target = process.argv[2];
const socketPath = process.env[HOST_ENV.socket];
if (!target || !socketPath) {
  console.error('This is the host that Tunelet runs Node trainables in. Start it with `tunelet run`.');
  process.exit(2);
}
// A trainable that parses its own command line sees none.
process.argv.length = 2;
process.setSourceMapsEnabled(true);
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
// Output has nowhere to go once the runner is dead, and that must not stop the rescue save.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

const id = process.env[HOST_ENV.id] ?? '';
const stackSocket = process.env[HOST_ENV.stackSocket];
if (stackSocket) startStackThread({ socket: stackSocket, id }, HOST_ENV.timed in process.env);

const socket = connect(socketPath);
const lines = createInterface({ input: socket });
const requests = lines[Symbol.asyncIterator]();
lines.on('error', () => {});
socket.on('error', () => {}).on('close', () => lines.close());
const send = (reply: HostReply): void => void socket.write(`${JSON.stringify(reply)}\n`);

let interrupt: ((error: unknown) => void) | undefined;
const strayErrors: unknown[] = [];
process.on('uncaughtException', (error) => (interrupt ? interrupt(error) : strayErrors.push(error)));
process.on('beforeExit', () => {
  interrupt?.(new ContractError('call', 'the trainable awaits a promise that can never be settled'));
});

/** Runs the user's code. An error in one of its callbacks, or a wait that can never end, also fails the call. */
async function guarded<T>(work: () => Promise<T>): Promise<T> {
  socket.unref();
  try {
    return await new Promise<T>((resolve, reject) => {
      interrupt = reject;
      if (strayErrors.length > 0) reject(strayErrors.shift());
      else work().then(resolve, reject);
    });
  } finally {
    interrupt = undefined;
    socket.ref();
  }
}

/** Returns whether the host continues. */
async function reply(stage: 'load' | 'call', work: () => Promise<HostReply>): Promise<boolean> {
  const answer = await guarded(work).catch((error) => failure(error, stage));
  if (answer.type === 'failed') {
    console.error(answer.traceback ?? answer.message);
    process.exitCode = 1;
  }
  send(answer);
  return answer.type !== 'failed' && answer.type !== 'declined';
}

async function serve(handler: RequestHandler, target: string): Promise<void> {
  send({ type: 'hello', version: PROTOCOL_VERSION, id });
  await new Promise((connected) => socket.once('connect', connected).once('close', connected));
  let running = !socket.destroyed && (await reply('load', () => handler.load(target)));
  while (running) {
    const line = await requests.next().catch(() => undefined);
    if (!line || line.done) return guarded(() => handler.rescue());
    const request: HostRequest = JSON.parse(line.value);
    running = request.type !== 'exit' && (await reply('call', () => handler.answer(request)));
  }
}

const handler = new RequestHandler();
const logFailure = (error: unknown): void => {
  console.error(error);
  process.exitCode = 1;
};
await serve(handler, target).catch(logFailure);
await guarded(() => handler.cleanup()).catch(logFailure);
await flushOutput();
if (socket.writableLength > 0) await new Promise((done) => socket.write('', done));
process.exit();
