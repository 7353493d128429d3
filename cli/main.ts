#!/usr/bin/env node
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import module from 'node:module';
import { constants } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

// Only this file has to run on an older Node.

const REQUIRED_VERSION = 24;
/** A clone has Node 24 among its development dependencies. */
const OWN_NODE = fileURLToPath(new URL('../node_modules/node/bin/node', import.meta.url));

function rerunWithOwnNode(): void {
  const child = spawn(OWN_NODE, [fileURLToPath(import.meta.url), ...process.argv.slice(2)], { stdio: 'inherit' });
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(name, () => child.kill(name));
  child.on('exit', (code, signal) => process.exit(code ?? 128 + constants.signals[signal ?? 'SIGKILL']));
}

/** Node's default folder is under /tmp, where another user could put code of their own. */
function cacheCompiledCode(): void {
  const { XDG_CACHE_HOME, HOME } = process.env;
  const caches = XDG_CACHE_HOME || (HOME && join(HOME, '.cache'));
  if (caches) module.enableCompileCache(join(caches, 'tunelet'));
}

if (Number.parseInt(process.versions.node, 10) >= REQUIRED_VERSION) {
  cacheCompiledCode();
  await import('./program.ts');
} else if (existsSync(OWN_NODE) && process.execPath !== OWN_NODE) rerunWithOwnNode();
else {
  console.error(`tunelet: needs Node ${REQUIRED_VERSION} or later, and this is Node ${process.versions.node}`);
  process.exitCode = 1;
}
