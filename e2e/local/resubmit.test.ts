import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { temporaryFolder, tunelet } from './harness.ts';

// The scenarios repeat this against a real API server, which also checks what may change.

/** Stores what it is sent, by path. Returns the objects, and a `submit` that talks to it from `cwd`. */
async function storeFor(cwd) {
  const objects = new Map();
  async function answer(request) {
    const { pathname, searchParams } = new URL(request.url, 'http://server');
    const key = pathname.replace(/.*\/namespaces\/default\//, '');
    const items = [...objects].flatMap(([path, object]) => (path.startsWith(`${key}/`) ? [object] : []));
    if (request.method === 'GET') return key.includes('/') ? objects.get(key) : { items, metadata: {} };
    const body = await json(request);
    if (searchParams.has('dryRun')) return {};
    if (request.method === 'POST') objects.set(`${key}/${body.metadata.name}`, body);
    if (Array.isArray(body)) objects.get(key).spec = body[0].value;
    return objects.get(key) ?? body;
  }
  const server = createServer(async (request, response) => {
    const body = await answer(request);
    response.writeHead(body ? 200 : 404).end(JSON.stringify(body ?? {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const cluster = { server: `http://127.0.0.1:${server.address().port}`, 'insecure-skip-tls-verify': true };
  const kubeconfig = {
    clusters: [{ name: 'a', cluster }],
    users: [{ name: 'a', user: {} }],
    contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
    'current-context': 'a',
  };
  const env = { KUBECONFIG: join(temporaryFolder({ config: JSON.stringify(kubeconfig) }), 'config') };
  return { objects, submit: (...args) => tunelet(['submit', ...args], { cwd, env }) };
}

const experiment = (trainable, trials, mode = 'min') => `
apiVersion: tunelet.dev/v1alpha1
kind: Experiment
metadata: {name: sweep}
spec:
  trainable: ${trainable}
  objectives: [{metric: loss, mode: ${mode}, goal: 0.0}]
  parameters: [{name: lr, choice: [0.5, 1.0, 2.0]}]
  metrics: {patterns: ['(?<name>loss) (?<value>.+)']}
  budget: {trials: ${trials}}
  template: {spec: {containers: [{name: trainable, image: train}]}}
`;
const COMMAND = '{command: [python3, train.py, "--lr={{lr}}"]}';

test('a file of the first release gets the name that it got then', async () => {
  const home = temporaryFolder({ 'train.py': 'print(1)\n', 'a.yaml': experiment(COMMAND, 3) });
  const { submit } = await storeFor(home);
  expect(await submit('a.yaml', '--code', '.')).toMatchObject({ code: 0, stdout: 'sweep-1819a8\n' });
});

test('a new experiment names the files that differ, and the command that it prints continues the old one', async () => {
  const file = (...settings) => experiment('{python: "../train.py:f"}', ...settings).replace(/ {2}metrics.*\n/, '');
  const home = temporaryFolder({ 'train.py': '1', 'old.txt': '', 'same.py': 'same', 'tuning/a.yaml': file(3) });
  const { objects, submit } = await storeFor(home);
  const first = await submit('tuning/a.yaml', '--code', '.');
  expect(first.stderr).not.toContain('warning');
  const name = first.stdout.trim();
  const { spec } = objects.get(`experiments/${name}`);

  for (const [path, text] of Object.entries({ 'results.csv': 'a', 'train.py': '2', 'tuning/a.yaml': file(9) })) {
    writeFileSync(join(home, path), text);
  }
  rmSync(join(home, 'old.txt'));
  const { stderr } = await submit('tuning/a.yaml', '--code', '.');
  expect(stderr).toContain(`${name} (changed: train.py; added: results.csv; removed: old.txt)`);

  const advice = /^ {2}tunelet submit (.*)/m.exec(stderr)[1].split(' ');
  expect(await submit(...advice)).toMatchObject({ code: 0, stdout: `${name}\n` });
  expect(objects.get(`experiments/${name}`).spec).toEqual({ ...spec, budget: { ...spec.budget, trials: 9 } });

  writeFileSync(join(home, 'tuning/a.yaml'), file(9, 'max'));
  expect(await submit(...advice)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('spec.objectives: cannot'),
  });
  expect((await submit('tuning/a.yaml', '--continue', 'other')).stderr).toContain('there is no experiment other');
});

test('submit warns of an unused parameter, or tells the operator that the script reads it', async () => {
  const home = temporaryFolder({ 'train.py': '', 'a.yaml': experiment('{command: [python3, train.py]}', 3) });
  const { objects, submit } = await storeFor(home);
  expect((await submit('a.yaml', '--code', '.', '--name', 'unused')).stderr).toContain('uses "lr"');
  writeFileSync(join(home, 'train.py'), 'open(os.environ["TUNELET_CONFIG"])');
  expect((await submit('a.yaml', '--code', '.', '--name', 'reads')).stderr).not.toContain('warning');
  expect(['unused', 'reads'].map((name) => objects.get(`experiments/${name}`).metadata.annotations)).toEqual([
    undefined,
    { 'tunelet.dev/ignore-warnings': 'UnusedParameter' },
  ]);
});
