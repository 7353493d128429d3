import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { listen } from '../../operator/cluster/fixtures/loopback.ts';
import { owner, specWith } from '../../operator/cluster/fixtures/pods.ts';
import { certificate } from '../../operator/cluster/kubeconfig/fixtures/certificates.ts';
import { ROOT } from '../../scripts/paths.ts';
import { scratch } from '../../trial-runner/runner/fixtures/rig.ts';
import { launchChromium } from './browser.ts';
import { openPage } from './fixtures/page.ts';

// A real API server lets no token expire in less than ten minutes.
test('watch and the page say when the token has expired or the connection is lost, and continue with a new token', async () => {
  const trials = { pending: 0, running: 0, paused: 0, succeeded: 0, stopped: 0, failed: 0 };
  const status = { observedGeneration: 1, phase: 'Running', conditions: [], trials, created: 0 };
  const experiment = { metadata: { ...owner, generation: 1, resourceVersion: '1' }, spec: specWith(), status };
  const state = { token: 'first', reachable: true, watches: [] };
  const server = createServer(certificate('server'), (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://server');
    const kind = pathname.split('/').at(-1);
    if (!state.reachable) return request.socket.destroy();
    if (request.headers.authorization !== `Bearer ${state.token}`) return response.writeHead(401).end('{}');
    if (searchParams.has('watch')) {
      state.watches.push({ kind, response });
      return response.writeHead(200).flushHeaders();
    }
    const list = { items: kind === 'experiments' ? [experiment] : [], metadata: { resourceVersion: '1' } };
    response.end(JSON.stringify(kind === 'run' ? experiment : list));
  });
  const cluster = { server: `https://127.0.0.1:${await listen(server)}`, 'insecure-skip-tls-verify': true };
  const file = join(scratch(), 'kubeconfig');
  const logIn = (token) => {
    const contexts = [{ name: 'test', context: { cluster: 'test', user: 'test' } }];
    const users = [{ name: 'test', user: { token } }];
    writeFileSync(
      file,
      JSON.stringify({ clusters: [{ name: 'test', cluster }], users, contexts, 'current-context': 'test' }),
    );
  };
  logIn('first');
  const child = spawn(process.execPath, [join(ROOT, 'dist/cli.js'), 'watch', 'run', '--kubeconfig', file]);
  onTestFinished(() => child.kill());
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
  const printed = (pattern) => vi.waitFor(() => expect(output).toMatch(pattern), 60_000);
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const ui = await openPage(browser, ['--kubeconfig', file]);
  await ui.page.getByRole('link', { name: 'run' }).click();
  await vi.waitFor(() => expect(state.watches).toHaveLength(4), 240_000);

  state.reachable = false;
  server.closeAllConnections();
  await printed(/not updated since .*cannot reach the API server/);
  await ui.shows('[role=alert]', /Not updated since.*cannot reach the API server/);
  Object.assign(state, { reachable: true, token: 'second', watches: [] });
  await printed(/not updated since .*log in again/);
  await ui.shows('[role=alert]', /Not updated since.*log in again/);
  logIn('second');
  await printed(/Updating again/);
  await ui.counts('[role=alert]', 0);

  const metadata = { ...experiment.metadata, resourceVersion: '2' };
  const object = { ...experiment, metadata, status: { ...status, phase: 'Succeeded' } };
  for (const { response } of state.watches.filter(({ kind }) => kind === 'experiments'))
    response.write(`${JSON.stringify({ type: 'MODIFIED', object })}\n`);
  expect(await once(child, 'exit')).toEqual([0, null]);
  await ui.shows('header .phase', 'Succeeded');
});
