import { spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { eventually, FAMILY, familyIn, folder, isRunning, nodeHostBundle } from './fixtures/rig.ts';
import { localSpawner } from './local-spawner.ts';

function run(argv, options = {}) {
  let output = '';
  const spawner = localSpawner({ cwd: folder(), env: { GIVEN: 'given', SET: 'given' } });
  const child = spawner({ argv, env: {}, ...options, onOutput: (chunk) => (output += chunk) });
  return { ...child, output: () => output };
}

test('the environment overrides defaults, but not variables', async () => {
  const child = run(['sh', '-c', 'echo $GIVEN $SET $OTHER'], {
    env: { SET: 'set' },
    defaults: { GIVEN: 'x', OTHER: 'y' },
  });
  expect(await child.exited).toEqual({ code: 0 });
  expect(child.output()).toBe('given set y\n');
});

test('what cannot start is an exit, not an exception', async () => {
  expect(await run(['no-such-program']).exited).toEqual({ error: 'ENOENT' });
  expect((await run(['sh', 'a\0b']).exited).error).toBeDefined();
});

test('the children of a process are killed when it exits', async () => {
  const child = run([process.execPath, '-e', FAMILY]);
  const [parent, orphan] = await familyIn(child.output);
  process.kill(parent, 'SIGKILL');
  expect(await child.exited).toEqual({ signal: 'SIGKILL' });
  expect(isRunning(orphan)).toBe(false);
});

const OWNER = `
import { HostFactory, localSpawner } from ${JSON.stringify(join(import.meta.dirname, 'index.ts'))};
const dir = process.cwd();
const factory = new HostFactory({ spawn: localSpawner({ cwd: dir }), hostsDir: dir, runDir: dir });
process.on('SIGINT', () => console.log('interrupted'));
const context = { trialId: 't', seed: 0, logDir: dir, sharedDir: dir };
for (const trainable of [{ node: 'counter.mjs' }, { command: [process.execPath, 'family.cjs'] }]) {
  const host = factory.start({ experiment: { name: 'test' }, trainable, objectives: [] }, {}, {});
  host.pipe((chunk) => process.stdout.write(chunk));
  await host.call({ type: 'start', config: '{}', context, env: {}, defaults: {}, rescueDir: dir + '/rescue' });
  await host.call({ type: 'step' });
}`;
const COUNTER = `export default class {
  step() { console.log('host ' + process.pid); return { n: 1 }; }
  saveCheckpoint() { console.log('into a closed pipe'); return 1; }
}`;

test('Ctrl-C reaches no child; after kill -9 a host saves, and nothing is left', async () => {
  const family = FAMILY.replace("process.on('SIGTERM', () => {});", '');
  const dir = folder({
    'owner.mjs': OWNER,
    'counter.mjs': COUNTER,
    'family.cjs': family,
    'node-host.mjs': nodeHostBundle(),
  });
  const owner = spawn(process.execPath, ['owner.mjs'], {
    cwd: dir,
    detached: true,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => owner.kill('SIGKILL'));
  let output = '';
  owner.stdout.on('data', (chunk) => (output += chunk));
  const pids = [...(await familyIn(() => output)), /host (\d+)/.exec(output)[1]];

  process.kill(-owner.pid, 'SIGINT');
  await eventually(() => output).toContain('interrupted');
  expect(pids.filter(isRunning)).toEqual(pids);

  process.kill(-owner.pid, 'SIGKILL');
  await eventually(() => pids.filter(isRunning)).toEqual([]);
  expect(existsSync(join(dir, 'rescue/saved-value.v8'))).toBe(true);
  const marker = JSON.parse(readFileSync(join(dir, 'rescue/.tunelet-rescue.json'), 'utf8'));
  expect(marker).toMatchObject({ iteration: 1, result: { metrics: { n: 1 } } });
});
