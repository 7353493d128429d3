import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { DOCUMENTED_SCRIPT } from '../runner/hosts/fixtures/documented-script.ts';
import { eventually, FAMILY, familyIn, folder, isRunning, rig } from '../runner/hosts/fixtures/rig.ts';
import { launcherSpawner } from '../runner/hosts/index.ts';
import { pythonStacks } from '../runner/hosts/python-stacks.ts';

// The launcher only ever runs in a Linux container.
describe.runIf(process.platform === 'linux')('the launcher', () => {
  let built = '';

  beforeAll(() => {
    const dir = mkdtempSync(join(tmpdir(), 'tunelet-'));
    built = join(dir, 'launcher');
    const sources = readdirSync(import.meta.dirname).filter((name) => name.endsWith('.c'));
    const flags = ['-static', '-O2', '-Wall', '-Wextra', '-Werror'];
    execFileSync('gcc', [...flags, ...sources, '-o', built], { cwd: import.meta.dirname });
    return () => rmSync(dir, { recursive: true });
  }, 120_000);

  function container(dir) {
    execFileSync(built, ['install', dir]);
    const env = { PATH: process.env.PATH, GIVEN: 'given', SET: 'given' };
    const first = spawn(join(dir, 'launcher'), ['serve', dir], { cwd: dir, env });
    onTestFinished(() => first.kill('SIGKILL'));
    const logs = { stdout: '', stderr: '' };
    for (const name of Object.keys(logs)) first[name].on('data', (chunk) => (logs[name] += chunk));
    return { first, logs, ended: once(first, 'close') };
  }

  function pod(options = {}) {
    const dir = folder();
    const started = container(dir);
    const launcher = launcherSpawner({ dir, graceSeconds: 1, ...options });
    onTestFinished(() => launcher.close());
    const run = (argv, request = {}) => {
      const seen = { stdout: '', stderr: '' };
      const child = launcher.spawn({ argv, env: {}, ...request, onOutput: (chunk, name) => (seen[name] += chunk) });
      return Object.assign(child, { seen, output: () => seen.stdout });
    };
    return { dir, launcher, run, ...started };
  }

  test("runs a program with its arguments and variables, and copies its output to the container's log", async () => {
    const cwd = folder();
    const { run, logs, launcher, ended } = pod({ cwd });
    const script = 'echo "$GIVEN $SET $OTHER $(pwd) $(umask) [$0] [$1]"; echo trouble >&2; exit 3';
    const child = run(['sh', '-c', script, '', 'a "b"\n$c'], {
      env: { SET: 'a=b' },
      defaults: { GIVEN: 'x', OTHER: 'y' },
    });
    expect(await child.exited).toEqual({ code: 3 });
    expect(child.seen).toEqual({ stdout: `given a=b y ${cwd} 0000 [] [a "b"\n$c]\n`, stderr: 'trouble\n' });
    await launcher.close();
    expect(await ended).toEqual([0, null]);
    expect(logs).toEqual(child.seen);
  });

  test('an abort gives the stack of each Python process, and ends them all', async () => {
    const script = 'import os, time\ndef child():\n print("up"); time.sleep(999)\nos.fork() or child()\nos.wait()';
    const env = { PYTHONFAULTHANDLER: '1', PYTHONUNBUFFERED: '1' };
    const child = pod().run(['sh', '-c', 'python3 -c "$0"; sleep 999', script], { env });
    await eventually(child.output).toContain('up');
    child.kill('SIGABRT');
    expect(await child.exited).toEqual({ signal: 'SIGKILL' });
    expect(pythonStacks(child.seen.stderr)).toMatch(
      /main thread.*\n.* in <module>\nAnother process:\n.*line 3 in child/,
    );
  });

  test('a program that outlives its kill makes the container count as lost', async () => {
    const { run, launcher } = pod({ unkillableSeconds: 0.05 });
    const child = run(['sh', '-c', 'echo $PPID; sleep 999']);
    await eventually(child.output).toMatch(/\d\n/);
    const supervisor = Number(child.output());
    process.kill(supervisor, 'SIGSTOP');
    child.kill('SIGKILL');
    await launcher.lost;
    expect(await child.exited).toEqual({ lost: true });
    process.kill(supervisor, 'SIGCONT');
  });

  test('says why a program did not start or how it died', async () => {
    const { run, dir } = pod();
    const programs = [['no-such-program'], [dir], ['sh', '-c', 'kill -TERM $$'], ['sh', 'a\0b']];
    expect(await Promise.all(programs.map((argv) => run(argv).exited))).toEqual([
      { error: 'ENOENT' },
      { error: 'EACCES' },
      { signal: 'SIGTERM' },
      { error: 'EINVAL' },
    ]);
  });

  test("ignores SIGTERM, and ends one program's process tree without touching another's", async () => {
    const { run, first } = pod();
    const children = [run([process.execPath, '-e', FAMILY]), run([process.execPath, '-e', FAMILY])];
    const [doomed, spared] = await Promise.all(children.map((child) => familyIn(child.output)));
    first.kill('SIGTERM');
    children[0].kill('SIGTERM');
    await eventually(children[0].output).toContain('child got SIGTERM');
    children[0].kill('SIGKILL');
    expect(await children[0].exited).toEqual({ signal: 'SIGKILL' });
    expect([...doomed, ...spared].filter(isRunning)).toEqual(spared);
    process.kill(spared[0], 'SIGKILL');
    await children[1].exited;
    expect(spared.filter(isRunning)).toEqual([]);
  });

  test('pauses one program without delaying another, and loses none of its output', async () => {
    const { run } = pod();
    const flood = run(['sh', '-c', 'echo; until [ -e go ]; do sleep 0.01; done; head -c 3999999 /dev/zero']);
    await eventually(flood.output).toBe('\n');
    flood.throttle(true);
    expect(await run(['touch', 'go']).exited).toEqual({ code: 0 });
    expect(await run(['true']).exited).toEqual({ code: 0 });
    expect(flood.output()).toBe('\n');
    flood.throttle(false);
    await flood.exited;
    expect(flood.output()).toHaveLength(4_000_000);
  });

  test('when the sidecar exits, gives a host time to save, then ends everything', async () => {
    const { run, launcher, ended, dir } = pod({ graceSeconds: 3 });
    const family = await familyIn(run([process.execPath, '-e', FAMILY]).output);
    const script = 'echo up; until [ -e launcher.closed ]; do sleep 0.01; done; sleep 0.2; echo saved > rescue';
    const host = run(['sh', '-c', script], { env: { TUNELET_SOCKET: 'unused' } });
    await eventually(host.output).toBe('up\n');
    await launcher.close();
    expect(await ended).toEqual([0, null]);
    expect(family.filter(isRunning)).toEqual([]);
    expect(readFileSync(join(dir, 'rescue'), 'utf8')).toBe('saved\n');
  });

  test('exits at once when the sidecar has finished before it started', async () => {
    const dir = folder();
    await launcherSpawner({ dir }).close();
    expect(await container(dir).ended).toEqual([0, null]);
  });

  test('is reported as lost when it dies, with all the programs that it ran', async () => {
    const { run, first, launcher } = pod();
    const child = run(['sh', '-c', 'echo up; sleep 600']);
    await eventually(child.output).toBe('up\n');
    first.kill('SIGKILL');
    await launcher.lost;
    expect([await child.exited, await run(['true']).exited]).toEqual([{ lost: true }, { lost: true }]);
  });

  test("opens a command's checkpoint to other users", async () => {
    const script = `umask 077\n${DOCUMENTED_SCRIPT}`;
    const settings = { trainable: { command: ['sh', '-c', script, 'sh', '2'] }, objectives: [{ metric: 'score' }] };
    const command = rig(settings, {}, { spawn: pod().launcher.spawn });
    await command.start();
    expect((await command.step()).metrics).toEqual({ score: 2 });
    expect(await command.save('saved')).toEqual({ type: 'saved', empty: false });
    expect(statSync(join(command.dir, 'saved/score')).mode & 0o777).toBe(0o644);
  });
});
