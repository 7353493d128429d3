// Runs in an engine's network namespace, with a listener that was opened outside it, on loopback.
// It is the only way in, and there is no way out.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { connect, type Server, type Socket } from 'node:net';

const [port, enginePid] = process.argv.slice(2).map(Number) as [number, number];

function relay(outside: Socket): void {
  const inside = connect({ host: '127.0.0.1', port, noDelay: true });
  outside.setNoDelay(true);
  inside.on('error', () => outside.destroy()).pipe(outside);
  outside.on('error', () => inside.destroy()).pipe(inside);
}

const [, listener] = await once(process, 'message');
(listener as Server).on('connection', relay);
process.disconnect?.();
setInterval(() => existsSync(`/proc/${enginePid}/ns/net`) || process.exit(), 200);
