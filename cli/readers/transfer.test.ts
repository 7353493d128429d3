import { EventEmitter } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { finished } from 'node:stream/promises';
import { setImmediate as tick } from 'node:timers/promises';
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { receiptLine } from '../../trial-runner/protocol/receipt.ts';
import { scratch } from '../../trial-runner/runner/fixtures/rig.ts';
import { pack } from '../../trial-runner/sidecar/pack.ts';
import { receive } from './transfer.ts';

const FILES = { a: Buffer.alloc(512, 1), b: Buffer.alloc(300_000), c: Buffer.alloc(300_000, 3) };

async function packed(only) {
  const volume = scratch();
  mkdirSync(join(volume, 'model'));
  for (const [name, bytes] of Object.entries(FILES)) writeFileSync(join(volume, 'model', name), bytes);
  const output = new PassThrough();
  const bytes = buffer(output);
  const receipt = await pack(volume, 'model', output, only).finally(() => output.end());
  return { bytes: await bytes, receipt };
}

/** Each try of an exec whose transport may fail. Like `pack`, one with a receipt waits to exit, unless it is `lost`. */
function execs(...tries) {
  return async ({ stdin, stdout, stderr, onStatus }) => {
    const { bytes, receipt, lost, silent } = tries.length > 1 ? tries.shift() : tries[0];
    const socket = Object.assign(new EventEmitter(), {
      pause() {},
      resume() {},
      terminate: () => socket.emit('close'),
    });
    void (async () => {
      await tick();
      if (receipt) stderr.write(receiptLine(receipt));
      for (let at = 0; at < bytes.length; at += 32_768) stdout.write(bytes.subarray(at, at + 32_768));
      if (silent) return void vi.advanceTimersByTime(120_000);
      if (receipt && !lost) await finished(stdin.resume());
      if (!lost) onStatus({ status: 'Success' });
      socket.emit('close');
    })();
    return socket;
  };
}

const contents = (into) =>
  Object.fromEntries(
    readdirSync(join(into, 'model')).map((name) => [name, readFileSync(join(into, 'model', name), 'hex')]),
  );
const WHOLE = Object.fromEntries(Object.entries(FILES).map(([name, bytes]) => [name, bytes.toString('hex')]));

beforeEach(() => void vi.spyOn(console, 'error').mockImplementation(() => {}));
afterEach(() => void vi.restoreAllMocks());

describe.each([
  ['a sidecar', true],
  ['a sidecar that sends no receipt, and reports success for a cut stream', false],
])('from %s', (_, hasReceipt) => {
  const sent = async (only) => {
    const { bytes, receipt } = await packed(only);
    return { bytes, receipt: hasReceipt ? receipt : undefined };
  };

  it.each([
    ['before it starts', 0],
    ['inside a header', 600],
    ['between two files', 1536],
    ['inside a file of zeros', 102_400],
    ['inside the last file', -2000],
    ['before its last byte', -1],
  ])('an archive cut %s is fetched again, and never accepted as complete', async (_, end) => {
    const whole = await sent();
    const cut = { ...whole, bytes: whole.bytes.subarray(0, end), lost: hasReceipt };
    const into = scratch();
    expect(await receive(execs(cut, whole), into)).toBe(true);
    expect(contents(into)).toEqual(WHOLE);
    await expect(receive(execs(cut), scratch())).rejects.toThrow(`cut short after ${cut.bytes.length} bytes`);
  });

  it('an archive with no entry is a valid result', async () => {
    const into = scratch();
    expect(await receive(execs(await sent('absent')), into)).toBe(true);
    expect(readdirSync(into)).toEqual([]);
  });
});

it.each([
  ['a header', 520],
  ['a file', 400_000],
])('a changed byte in %s is noticed', async (_, at) => {
  const changed = await packed();
  changed.bytes[at] ^= 1;
  await expect(receive(execs(changed), scratch())).rejects.toThrow('wrong checksum');
});

it('a connection that stays idle is replaced', async () => {
  const whole = await packed();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const into = scratch();
  await receive(execs({ bytes: whole.bytes.subarray(0, 5000), silent: true }, whole), into);
  expect(contents(into)).toEqual(WHOLE);
});

it("an error of this machine's disk is reported as it is, with no second try", async () => {
  const into = scratch();
  mkdirSync(join(into, 'model/a/full'), { recursive: true });
  const start = vi.fn(execs(await packed()));
  await expect(receive(start, into)).rejects.toThrow(/EISDIR|ENOTEMPTY/);
  expect(start).toHaveBeenCalledOnce();
});
