import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { kubeconfig, pluginUser, startWorld } from '../../operator/cluster/kubeconfig/fixtures/world.ts';
import { fileWith, folderWith } from '../fixtures/scratch.ts';
import { connect } from '../kube-options.ts';
import { execOn } from './pod-exec.ts';

test.for([
  ['directly', undefined],
  ['through a proxy', 'proxy to 127.0.0.1'],
])('exec reaches the server %s, with the credentials of every other request', async ([, proxy]) => {
  const world = await startWorld();
  onTestFinished(world.close);
  world.upgrade = (...request) =>
    new WebSocketServer({ noServer: true }).handleUpgrade(...request, (socket) => {
      socket.send(Buffer.from('\x01output'));
      socket.send(Buffer.from('\x03{"status":"Success"}'));
    });
  const cluster = { ...world.cluster('a'), 'proxy-url': proxy && world.url('proxy', 'http') };
  const user = { ...pluginUser({ token: 'RUN' }, { env: [{ name: 'HOME', value: folderWith({}) }] }), as: 'bob' };
  const { client } = await connect({ kubeconfig: fileWith(JSON.stringify(kubeconfig('a', cluster, user))) });
  onTestFinished(() => client.close());
  await client.get('/api/v1/namespaces/team/pods');

  const output = new PassThrough();
  await execOn(client.connection).exec('team', 'pod', 'sidecar', ['pack'], output, null, null, false);
  expect(String(Buffer.concat(await output.toArray()))).toBe('output');
  const request = { server: 'a', namespace: 'team', authorization: 'Bearer run-1', 'impersonate-user': 'bob', proxy };
  expect(world.seen).toEqual([request, request]);
});
