import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { fileWith, folderWith } from '../../../cli/fixtures/scratch.ts';
import { KubeClient } from '../kube/client.ts';
import { base64, certificate } from './fixtures/certificates.ts';
import { expectLikeKubectl } from './fixtures/compare.ts';
import { kubeconfig, startWorld } from './fixtures/world.ts';
import { selectCluster } from './select.ts';

const world = await startWorld();
afterAll(world.close);

const a = kubeconfig('a', world.cluster('a'));
const b = kubeconfig('b', world.cluster('b'), undefined, { namespace: 'team' });
const A = { server: 'a', authorization: 'Bearer a' };
const B = { server: 'b', authorization: 'Bearer b', namespace: 'team' };
const listed = (KUBECONFIG, files = {}, options = {}) => ({ files: { a, b, ...files }, env: { KUBECONFIG }, options });
const withCluster = (cluster) => ({ files: { a: kubeconfig('a', cluster) } });
const changed = (fields) => withCluster({ ...world.cluster('a'), ...fields });
const HANDWRITTEN = `
preferences: {}
shared: &shared {insecure-skip-tls-verify: yes}
clusters:
- name: a
  cluster: {<<: *shared, server: "${world.url('a')}", proxy-url: "", extensions: null}
users: [{name: a, user: {token: old, token: a}}]
contexts: [{name: a, context: {cluster: a, user: a, namespace: 2024-01-01}}]
current-context: a
---
current-context: b`;

describe('as in kubectl', () => {
  test.for([
    ['the first file gives the context', listed('a:b'), A],
    ['also in the other order', listed('b:a'), B],
    ['a file with no current context is skipped', listed('c:b:a', { c: { 'current-context': '' } }), B],
    ['a file may have only the current context', listed('c:a:b', { c: 'current-context: b' }), B],
    [
      'a repeated name is taken whole from the first file',
      listed('a:c', { c: kubeconfig('a', world.cluster('b'), { token: 'c', as: 'c' }, { namespace: 'c' }) }),
      A,
    ],
    [
      'a context may use entries of other files',
      listed('c:a:b', { c: { ...a, contexts: [{ name: 'a', context: { cluster: 'b', user: 'a' } }] } }),
      { ...A, server: 'b' },
    ],
    [
      'missing, empty and repeated files and empty entries are skipped',
      listed(':none:c::d:b:b:a:', { c: '', d: 'users: null' }),
      B,
    ],
    ['without KUBECONFIG the home folder has it', listed('', { '.kube/config': b }), B],
    [
      'KUBECONFIG hides the home folder',
      listed('none', { '.kube/config': b }),
      /no kubeconfig was found \(looked for none\)/,
    ],
    ['--kubeconfig hides KUBECONFIG', listed('a', {}, { kubeconfig: 'b' }), B],
    ['--kubeconfig is not merged', listed('a', {}, { kubeconfig: 'b', context: 'a' }), /no context "a".*one of: b$/],
    ['--kubeconfig must exist', listed('a', {}, { kubeconfig: 'none' }), /cannot read the kubeconfig none: ENOENT/],
    ['--kubeconfig is not a list', listed('a', {}, { kubeconfig: 'a:b' }), /cannot read the kubeconfig a:b/],
    ['--context picks from any file', listed('a:b', {}, { context: 'b' }), B],
    ['--namespace wins', listed('b', {}, { namespace: 'mine' }), { ...B, namespace: 'mine' }],
    ['empty options are not set', listed('b:a', {}, { kubeconfig: '', context: '', namespace: '' }), B],
    ['YAML is read as kubectl reads it', listed('c:b', { c: HANDWRITTEN }), { ...A, namespace: '2024-01-01' }],
    ['a context that is gone is not replaced', listed('c:a', { c: 'current-context: gone' }), /no context "gone"/],
    ['the only context is not a default', listed('c', { c: { ...a, 'current-context': '' } }), /no current context/],
    [
      'a missing cluster is refused',
      listed('c:b', { c: { ...a, clusters: [] } }),
      /no cluster "a", which the context "a"/,
    ],
    ['a missing user is refused', listed('c:b', { c: { ...a, users: [] } }), /no user "a", which the context "a"/],
    [
      'a broken file is refused, and not quoted',
      listed('a:c', { c: 'kind: Config\ntoken: "secret' }),
      /kubeconfig c: line 2 is not valid YAML$/,
    ],
    ['another kind of file is refused', listed('c:a', { c: { apiVersion: 'v1', kind: 'Pod' } }), /kubeconfig c: kind/],
    ['a folder is refused', listed('c:a', { 'c/d': '' }), /kubeconfig c: EISDIR/],
    [
      'a name twice in one file is refused',
      listed('c', { c: { ...a, users: [...a.users, ...a.users] } }),
      /two of its users have the name "a"/,
    ],
    ['a server keeps its path', changed({ server: `${world.url('a')}/k8s/c-1/?x=1` }), { ...A, prefix: '/k8s/c-1' }],
    ['plain HTTP gets no credentials', withCluster({ server: world.url('plain', 'http') }), { server: 'plain' }],
    [
      'nor when verifying is off',
      withCluster({ server: world.url('plain', 'http'), 'insecure-skip-tls-verify': true }),
      { server: 'plain' },
    ],
    ['a server with no scheme is HTTP', withCluster({ server: `127.0.0.1:${world.ports.plain}` }), { server: 'plain' }],
    [
      'a URL may have a password',
      withCluster({ server: world.url('plain', 'http', 'me:a%40b@127.0.0.1') }),
      { server: 'plain', authorization: `Basic ${base64('me:a@b')}` },
    ],
    [
      'which wins over a token',
      changed({ server: world.url('a', 'https', 'me:word@127.0.0.1') }),
      { ...A, authorization: `Basic ${base64('me:word')}` },
    ],
    ['tls-server-name is sent', changed({ 'tls-server-name': 'api.test' }), { ...A, serverName: 'api.test' }],
    ['tls-server-name is checked', changed({ 'tls-server-name': 'wrong.test' }), /wrong.test. is not in the cert/],
    ['tls-server-name may be an address', changed({ 'tls-server-name': '127.0.0.9' }), /127.0.0.9 is not in the cert/],
    [
      'another authority is refused',
      changed({ 'certificate-authority-data': base64(certificate('other').cert) }),
      /self-signed/,
    ],
    ['no authority is refused', withCluster({ server: world.url('a') }), /self-signed/],
    [
      'an authority must be PEM',
      changed({ 'certificate-authority-data': base64('text') }),
      /cluster "a": .* is not PEM/,
    ],
    [
      'an authority excludes insecure',
      changed({ 'insecure-skip-tls-verify': true }),
      /both a certificate-authority and/,
    ],
    ['an authority is given once', changed({ 'certificate-authority': 'a' }), /both certificate-authority and/],
  ])('%s', ([, setting, expected]) => expectLikeKubectl(world, setting, expected));

  test('a relative path starts at the file that has it', () => {
    const alice = certificate('alice');
    const user = { 'client-certificate': 'tls/cert', 'client-key': '../key', tokenFile: 'token' };
    const files = {
      'one/config': {
        ...a,
        users: [],
        clusters: [{ name: 'a', cluster: { server: world.url('a'), 'certificate-authority': 'ca' } }],
      },
      'one/ca': world.pair.cert,
      'one/token': 'wrong',
      'two/config': { users: [{ name: 'a', user }] },
      'two/tls/cert': alice.cert,
      'two/token': 'a\n',
      key: alice.key,
    };
    return expectLikeKubectl(world, listed('one/config:two/config', files), { ...A, client: 'alice' });
  });
});

// kubectl looks for a service account at a fixed path, which a test cannot fill.
test('in a pod, the service account fills in what the kubeconfig lacks', async () => {
  const account = folderWith({ token: 'pod\n', 'ca.crt': world.pair.cert, namespace: 'own' });
  const env = { HOME: account, KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: `${world.ports.b}` };
  async function request(options, more = {}) {
    const { endpoint, namespace } = selectCluster(options, { ...env, ...more }, account);
    const client = KubeClient.from(endpoint);
    await client.get(`/api/v1/namespaces/${namespace}/pods`).finally(() => client.close());
    return world.seen.at(-1);
  }
  expect(await request({})).toEqual({ server: 'b', authorization: 'Bearer pod', namespace: 'own' });
  expect(await request({}, { POD_NAMESPACE: 'set' })).toMatchObject({ namespace: 'set' });
  expect(await request({ kubeconfig: fileWith(JSON.stringify(a)) })).toEqual({ ...A, namespace: 'own' });
  expect(await request({ kubeconfig: fileWith(JSON.stringify(b)) })).toEqual(B);
  await expect(request({ context: 'a' })).rejects.toThrow('no kubeconfig was found');
  await expect(request({ kubeconfig: join(account, 'none') })).rejects.toThrow('cannot read the kubeconfig');
});
