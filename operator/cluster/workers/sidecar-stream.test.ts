import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocketServer } from 'ws';
import { MAX_FRAME_BYTES } from '../../../trial-runner/protocol/pod.ts';
import { listen } from '../fixtures/loopback.ts';
import { SidecarStream } from './sidecar-stream.ts';

const HELLO = JSON.stringify({ type: 'hello', reports: [], draining: false });
const eventually = (check) => vi.waitFor(check, { timeout: 60_000 });

async function connect(options = {}) {
  const server = createServer();
  const sockets = new WebSocketServer({ server, ...options });
  const received = [];
  const stream = new SidecarStream(
    { address: '127.0.0.1', port: await listen(server), podUid: 'uid', token: 'token', epoch: 7 },
    {
      notice: ({ type }) => received.push(type),
      disconnected: () => received.push('disconnected'),
      violation: (problem) => received.push(problem),
    },
  );
  onTestFinished(() => stream.close());
  const [socket, request] = await once(sockets, 'connection');
  return { stream, received, socket, request, sockets };
}

test('it authenticates, and reconnects after a refusal or a lost connection', async () => {
  let tries = 0;
  const { stream, received, socket, request, sockets } = await connect({ verifyClient: () => ++tries > 2 });
  expect(stream.problem).toContain('401');
  expect(request.headers).toMatchObject({
    authorization: 'Bearer token',
    'x-tunelet-pod-uid': 'uid',
    'x-tunelet-epoch': '7',
  });
  socket.send(HELLO);
  socket.close();
  (await once(sockets, 'connection'))[0].send(HELLO);
  await eventually(() => expect(received).toEqual(['hello', 'disconnected', 'hello']));
});

test.for([
  [['{"type":"draining"}'], ['it did not begin with a hello']],
  [
    [HELLO, 'garbage', HELLO],
    ['hello', 'disconnected', 'it sent a frame that is not JSON'],
  ],
  [
    [HELLO, '{"type":"warning","reason":"a b","message":""}'],
    ['hello', 'disconnected', expect.stringContaining('(reason: ')],
  ],
  [
    [HELLO, 'x'.repeat(MAX_FRAME_BYTES + 1)],
    ['hello', 'disconnected'],
  ],
])('what is outside the protocol ends the connection (%#)', async ([frames, expected]) => {
  const { received, socket } = await connect();
  for (const frame of frames) socket.send(frame);
  await once(socket, 'close');
  expect(received).toEqual(expected);
});

test('a silent sidecar is dropped after a number of ticks, however much time has passed', async () => {
  const { stream, received, socket } = await connect({ autoPong: false });
  socket.send(HELLO);
  await eventually(() => expect(stream.connected).toBe(true));
  for (let tick = 0; tick < 19; tick++) stream.tick();
  await once(socket, 'ping');
  expect(received).toEqual(['hello']);
  stream.tick();
  expect(received).toEqual(['hello', 'disconnected']);
});

test('a flood is read no faster than its allowance, and none of it is lost', async () => {
  let now = performance.now();
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const pause = vi.spyOn((await import('ws')).WebSocket.prototype, 'pause');
  const { received, socket } = await connect();
  socket.send(HELLO);
  for (let frame = 0; frame < 12; frame++) socket.send(`${' '.repeat(2 ** 20)}{"type":"draining"}`);
  await eventually(() => expect(pause).toHaveBeenCalled());
  expect(received.length).toBeGreaterThanOrEqual(8);
  now += 60_000;
  await eventually(() => expect(received).toEqual(['hello', ...Array(12).fill('draining')]));
});
