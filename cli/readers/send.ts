import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Status } from '@kubernetes/client-node';
import { create } from 'tar';
import { type Receipt, ReceiptCounter } from '../../trial-runner/protocol/receipt.ts';
import type { ExecSocket, ExecStreams } from './transfer.ts';

const BUFFERED_BYTES = 4 * 1024 * 1024;

/** The same files give the same bytes, so the archive is made twice and never stored. */
const archiveOf = (folder: string): AsyncIterable<Uint8Array> =>
  create({ cwd: folder, follow: true, portable: true, noMtime: true }, readdirSync(folder).sort());

/** Sends a folder's contents to the sidecar's `unpack`, which `start` runs for an archive of that size and digest. */
export async function sendFolder(
  folder: string,
  start: (receipt: Receipt, streams: ExecStreams) => Promise<ExecSocket>,
): Promise<void> {
  const counter = new ReceiptCounter();
  for await (const chunk of archiveOf(folder)) counter.add(chunk);
  const [stdin, output] = [new PassThrough(), new PassThrough({ encoding: 'utf8' })];
  const result: { status?: V1Status; text: string; closed?: true } = { text: '' };
  output.on('data', (text: string) => {
    result.text += text;
  });
  const onStatus = (status: V1Status): void => void Object.assign(result, { status });
  const socket = await start(counter.receipt(), {
    stdin,
    stdout: new PassThrough().resume(),
    stderr: output,
    onStatus,
  });
  const closed = new Promise<void>((done) => socket.once('close', done)).then(() =>
    Object.assign(result, { closed: true }),
  );
  for await (const chunk of archiveOf(folder)) {
    // The library ignores back-pressure, and the data may be larger than memory.
    while (socket.bufferedAmount > BUFFERED_BYTES && !result.closed) await sleep(5);
    if (result.closed) break;
    if (!stdin.write(chunk)) await once(stdin, 'drain');
  }
  await closed;
  if (result.status?.status !== 'Success')
    throw new Error(
      `cannot write to the volume: ${result.text.trim() || result.status?.message || 'the connection was lost'}`,
    );
}
