import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { poorLink } from '../cluster/link.ts';
import { Scenario } from '../cluster/scenario.ts';
import { CLI, temporaryFolder } from '../local/harness.ts';

const trainable = `
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
export default class {
  setup() {}
  step() { return { score: 1 }; }
  saveCheckpoint(dir) { writeFileSync(dir + '/weights', randomBytes(20e6)); }
  loadCheckpoint() {}
}`;
const digest = (folder) =>
  createHash('sha256')
    .update(readFileSync(join(folder, 'weights')))
    .digest('hex');

let s: Scenario;
let stored: string;

beforeAll(async () => {
  s = await Scenario.open();
  const spec = {
    trainable: { node: './train.mjs' },
    objectives: [{ metric: 'score', mode: 'max' }],
    budget: { trials: 1, iterations: 1 },
  };
  await s.submit('big', spec, { 'train.mjs': trainable });
  stored = digest(s.volumePath((await s.waitFor('big', 'Complete')).status.best.checkpoint));
});
afterAll(() => s.close());

async function over(faults) {
  const kubeconfig = join(temporaryFolder(), 'kubeconfig');
  onTestFinished(await poorLink(s.cluster, kubeconfig, faults));
  return kubeconfig;
}

async function download(kubeconfig) {
  const home = temporaryFolder();
  const to = join(home, 'best');
  return { home, to, ...(await s.tunelet('download', 'big', '--kubeconfig', kubeconfig, '--to', to)) };
}

test('a connection slower than the volume delivers every byte at the first try', async () => {
  const { code, stderr, to } = await download(await over({ bytesPerSecond: 1.5e6 }));
  expect(code, stderr).toBe(0);
  expect(stderr).not.toContain('trying again');
  expect(digest(to)).toBe(stored);
});

test('a dropped connection is tried again', async () => {
  let cuts = 0;
  const { code, stderr, to } = await download(await over({ cut: (bytes) => bytes > 5e6 && cuts++ === 0 }));
  expect(code, stderr).toBe(0);
  expect(stderr).toContain('trying again');
  expect(digest(to)).toBe(stored);
});

test('a connection that always drops is an error, and leaves no part of a download', async () => {
  const { code, stderr, home } = await download(await over({ cut: (bytes) => bytes > 5e6 }));
  expect(code).toBe(1);
  expect(stderr).toMatch(/the transfer failed 3 times; the last one was cut short after \d+ bytes/);
  expect(readdirSync(home)).toEqual([]);
});

test('Ctrl-C leaves no part of a download, and no pod', async () => {
  const home = temporaryFolder();
  const cut = (bytes) => void (bytes > 1e6 && !child.killed && child.kill('SIGINT'));
  const flags = [
    '-n',
    s.namespace,
    '--to',
    join(home, 'best'),
    '--kubeconfig',
    await over({ bytesPerSecond: 1e6, cut }),
  ];
  const child = spawn(process.execPath, [CLI, 'download', 'big', ...flags], { stdio: 'ignore' });
  expect((await once(child, 'exit'))[0]).toBe(130);
  expect(readdirSync(home)).toEqual([]);
  await s.until('the helper pods to go', async () => (await s.list('pods')).length === 0);
});

test('the permissions that the manual lists are enough, and a missing one is named', async () => {
  await s.kubectl('create', 'serviceaccount', 'reader');
  const config = parse(readFileSync(s.cluster.kubeconfig, 'utf8'));
  config.users[0].user = { token: (await s.kubectl('create', 'token', 'reader')).trim() };
  const kubeconfig = join(temporaryFolder(), 'kubeconfig');
  writeFileSync(kubeconfig, stringify(config));
  const grant = async (name, verbs, resource) => {
    await s.kubectl('create', 'role', name, `--verb=${verbs}`, `--resource=${resource}`);
    await s.kubectl('create', 'rolebinding', name, `--role=${name}`, `--serviceaccount=${s.namespace}:reader`);
  };
  await grant('view', 'get,list', 'experiments,trials');
  await grant('pods', 'create,get,delete', 'pods');
  expect(await download(kubeconfig)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('needs "get" and "create" on pods/exec'),
  });

  await grant('exec', 'get,create', 'pods/exec');
  const { code, stderr, to } = await download(kubeconfig);
  expect(code, stderr).toBe(0);
  expect(digest(to)).toBe(stored);
});
