// Runs a TypeScript script of this package under the package's own Node 24, after `npm ci` if that is needed.
// This file has to run on whichever Node the machine has, from 20 on, and before any package is installed.
import { spawn, spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { isatty } from 'node:tty';
import { fileURLToPath } from 'node:url';

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const node = join(root, 'node_modules/node/bin/node');

function packagesIn(lockFile) {
  const path = join(root, lockFile);
  return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')).packages : {};
}

/** npm records what it has installed in a lock file of its own. Optional packages may be for another platform. */
function isInstalled() {
  const installed = packagesIn('node_modules/.package-lock.json');
  const wanted = Object.entries(packagesIn('package-lock.json')).filter(([path, { optional }]) => path && !optional);
  return existsSync(node) && wanted.every(([path, { version }]) => installed[path]?.version === version);
}

function fail(message) {
  console.error(message);
  process.exit(1);
}

if (!isInstalled()) {
  console.error('==> Installing the npm packages, Node 24 among them, into node_modules');
  // The warnings would be about the machine's Node being older than the one that is being installed.
  const args = ['ci', '--include=dev', '--no-audit', '--no-fund', '--loglevel=error'];
  const { status, error } = spawnSync('npm', args, { cwd: root, stdio: ['ignore', 2, 2] });
  if (status !== 0) fail(`npm ci failed${error ? `: ${error.message}` : ''}`);
  if (!existsSync(node)) fail("The package `node` did not install its program. Turn npm's ignore-scripts setting off.");
}

const PATH = [join(root, 'node_modules/.bin'), process.env.PATH].join(delimiter);
const child = spawn(node, process.argv.slice(2), { stdio: 'inherit', env: { ...process.env, PATH } });
for (const signal of ['SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
// A terminal sends Ctrl-C to the child too, which would take a second one for "stop at once".
process.on('SIGINT', () => isatty(0) || child.kill('SIGINT'));
child.on('exit', (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
