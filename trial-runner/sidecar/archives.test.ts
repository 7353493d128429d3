import { execFileSync, spawn } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import {
  appendFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { gzipSync } from 'node:zlib';
import { Header } from 'tar';
import { describe, expect, it } from 'vitest';
import { findReceipt } from '../protocol/receipt.ts';
import { scratch } from '../runner/fixtures/rig.ts';
import { unpackCode } from './handover.ts';
import { pack } from './pack.ts';

describe('pack', () => {
  function volumeWithModel() {
    const volume = scratch();
    mkdirSync(join(volume, '@model/deep'), { recursive: true });
    writeFileSync(join(volume, '@model/deep/weights'), Buffer.alloc(3_000_000, 7));
    const outside = scratch();
    writeFileSync(join(outside, 'secret'), 'hidden words');
    symlinkSync(outside, join(volume, '@model/link'));
    execFileSync('mkfifo', [join(volume, '@model/pipe')]);
    return { volume, outside };
  }

  async function packed(volume, path, only) {
    const output = new PassThrough();
    const bytes = buffer(output);
    await pack(volume, path, output, only).finally(() => output.end());
    return bytes;
  }

  it('writes a folder or a file as a tar, with links as links', async () => {
    const { volume, outside } = volumeWithModel();
    const target = scratch();
    for (const path of ['@model', '@model/deep/weights']) {
      const input = await packed(volume, join(volume, path));
      expect(input.includes('hidden words')).toBe(false);
      execFileSync('tar', ['-x', '-C', target], { input });
    }
    for (const path of ['@model/deep/weights', 'weights']) {
      expect(readFileSync(join(target, path)).equals(Buffer.alloc(3_000_000, 7))).toBe(true);
    }
    expect(readlinkSync(join(target, '@model/link'))).toBe(outside);
  });

  it("takes only the attempts' files of one name, or none", async () => {
    const volume = scratch();
    const wanted = ['demo/trials/0/attempt-0/output.log', 'demo/trials/12/attempt-3/output.log'];
    const others = [
      'shared/attempt-0/output.log',
      'trials/0/logs/output.log',
      'trials/0/attempt-0/checkpoint-1/output.log',
    ];
    for (const path of [...wanted, ...others.map((other) => `demo/${other}`)]) {
      mkdirSync(dirname(join(volume, path)), { recursive: true });
      writeFileSync(join(volume, path), '');
    }
    const listing = async (...request) =>
      execFileSync('tar', ['-t'], { input: await packed(volume, ...request), encoding: 'utf8' });
    expect(await listing('demo', 'output.log')).toBe(`${wanted.join('\n')}\n`);
    expect(await listing('demo', 'results.jsonl')).toBe('');
    expect(await listing('demo/trials/5', 'output.log')).toBe('');
  });

  it('takes a growing file as it was', async () => {
    const { volume } = volumeWithModel();
    const path = join(volume, '@model/deep/weights');
    const chunks = [];
    const output = new PassThrough().on('data', (chunk) => chunks.push(chunk) && appendFileSync(path, 'more'));
    await pack(volume, path, output);
    expect(execFileSync('tar', ['-xO'], { input: Buffer.concat(chunks), maxBuffer: 2 ** 23 }).length).toBe(3_000_000);
  });

  it('ends with a receipt, and stays until its reader has it', async () => {
    const child = spawn(process.execPath, [join(import.meta.dirname, 'main.ts'), 'pack', 'absent', 'output.log']);
    const [archive, exit] = [buffer(child.stdout), once(child, 'exit')];
    const [receipt] = await once(child.stderr, 'data');
    // More than a pipe holds, so this fails unless the process is still there to read it.
    await pipeline([Buffer.alloc(8_000_000)], child.stdin);
    expect(await exit).toEqual([0, null]);
    const bytes = await archive;
    expect(findReceipt(String(receipt))).toEqual({ bytes: bytes.length, sha256: hash('sha256', bytes) });
  });

  it.each([
    ['..', 'is not under'],
    ['@model/link', 'symbolic link'],
    ['@model/link/secret', 'symbolic link'],
    ['@model/pipe', 'neither a file nor a folder'],
    ['nothing', 'is not on the volume'],
  ])('refuses %s', async (path, message) => {
    await expect(packed(volumeWithModel().volume, path)).rejects.toThrow(message);
  });
});

describe('code', () => {
  function entry(fields) {
    const header = new Header({ type: 'File', size: 0, mode: 0o600, ...fields });
    header.encode();
    return header.block;
  }
  const archive = (...entries) => gzipSync(Buffer.concat([...entries.map(entry), Buffer.alloc(1024)]));

  it.each([
    ['a path that leaves the folder', archive({ path: '../escaped' })],
    ['a link that leaves it', archive({ path: 'up', type: 'SymbolicLink', linkpath: '..' }, { path: 'up/escaped' })],
    ['a pipe', archive({ path: 'pipe', type: 'FIFO' })],
    ['a huge file', archive({ path: 'huge', size: 2 ** 30 })],
    ['no archive', Buffer.from('train.py')],
  ])('with %s is refused', async (_, bytes) => {
    const dir = scratch();
    writeFileSync(join(dir, 'code.tar.gz'), bytes);
    await expect(unpackCode(join(dir, 'code.tar.gz'), join(dir, 'code'))).rejects.toThrow('spec.code');
    expect(readdirSync(dir, { recursive: true }).sort()).toEqual(['code', 'code.tar.gz']);
  });

  it('is readable by a trainable of any user', async () => {
    const dir = scratch();
    writeFileSync(join(dir, 'code.tar.gz'), archive({ path: 'private.py' }, { path: 'run.sh', mode: 0o700 }));
    await unpackCode(join(dir, 'code.tar.gz'), join(dir, 'code'));
    const modes = ['private.py', 'run.sh'].map((name) => statSync(join(dir, 'code', name)).mode & 0o777);
    expect(modes).toEqual([0o666, 0o777].map((mode) => mode & ~process.umask()));
  });
});
