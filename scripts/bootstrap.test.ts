import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { attempt } from './process.ts';

const lock = (version) =>
  JSON.stringify({ packages: { '': {}, 'node_modules/a': { version }, 'node_modules/b': { optional: true } } });

/** A checkout whose `npm` fills node_modules as `npm ci` would, without the network. */
function checkout(script) {
  const root = mkdtempSync(join(tmpdir(), 'tunelet-bootstrap-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const write = (path, text) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { mode: 0o755 });
  };
  write('scripts/task.ts', script);
  write('package-lock.json', lock('1.0.0'));
  write(
    'bin/npm',
    `#!/bin/sh -e
     echo "npm $1"; test ! -e offline
     mkdir -p node_modules/node/bin; ln -sf '${process.execPath}' node_modules/node/bin/node
     sed 's/,"node_modules.b":{[^}]*}//' package-lock.json >node_modules/.package-lock.json`,
  );
  copyFileSync(join(import.meta.dirname, 'bootstrap.mjs'), join(root, 'scripts/bootstrap.mjs'));
  const args = ['scripts/bootstrap.mjs', 'scripts/task.ts', '--two words'];
  const options = { cwd: root, env: { PATH: `${root}/bin:${process.env.PATH}` } };
  return { write, args, options, start: () => attempt([process.execPath, ...args], options) };
}

test('installs at first and after the lock file changed, and passes arguments and the exit code', async () => {
  const { start, write } = checkout('console.log(process.argv[2] as string); process.exitCode = 7;');
  expect(await start()).toMatchObject({ code: 7, stdout: '--two words\n', stderr: expect.stringContaining('npm ci') });
  expect((await start()).stderr).not.toContain('npm ci');
  write('package-lock.json', lock('1.0.1'));
  expect((await start()).stderr).toContain('npm ci');
});

test('does not run the script after a failed install', async () => {
  const { start, write } = checkout('console.log("ran")');
  write('offline', '');
  expect(await start()).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('npm ci failed') });
});

test.each(['SIGTERM', 'SIGINT'])('lets the script clean up on %s', async (signal) => {
  const { args, options } = checkout(
    `process.on('${signal}', () => process.exit(5)); console.log('ready'); setTimeout(() => {}, 100_000);`,
  );
  const child = spawn(process.execPath, args, options);
  await once(child.stdout, 'data');
  child.kill(signal);
  expect(await once(child, 'exit')).toEqual([5, null]);
});
