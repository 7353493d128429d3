import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { folderWith } from '../../../cli/fixtures/scratch.ts';
import { KubeClient } from '../kube/client.ts';
import { base64, certificate } from './fixtures/certificates.ts';
import { expectLikeKubectl } from './fixtures/compare.ts';
import { idToken, kubeconfig, PLUGIN, pluginUser, startWorld, V1 } from './fixtures/world.ts';
import { selectCluster } from './select.ts';

const world = await startWorld();
afterAll(world.close);

const alice = certificate('alice');
const inline = { 'client-certificate-data': base64(alice.cert), 'client-key-data': base64(alice.key) };
const granted = { token: 'granted' };
const bearer = (token) => ({ authorization: `Bearer ${token}` });
const issued = ({ cert, key }) => ({ clientCertificateData: cert, clientKeyData: key });
const answering = (value) => pluginUser({}, { env: [{ name: 'ANSWER', value }] });
const oidc = (settings) => {
  const issuer = { 'idp-issuer-url': world.url('issuer'), 'idp-certificate-authority-data': base64(world.pair.cert) };
  return {
    'auth-provider': { name: 'oidc', config: { ...issuer, 'client-id': 'id', 'client-secret': 'word', ...settings } },
  };
};

function compare(user, expected, cluster = {}) {
  const files = {
    'kube/config': kubeconfig('a', { ...world.cluster('a'), ...cluster }, user),
    'kube/token': ' filed\n',
    'kube/empty': '\n',
    'kube/bin/login': readFileSync(PLUGIN, 'utf8'),
  };
  const setting = { files, env: { KUBECONFIG: 'kube/config' } };
  return expectLikeKubectl(world, setting, expected instanceof RegExp ? expected : { server: 'a', ...expected });
}

describe('as in kubectl', () => {
  test.for([
    ['a token file', { tokenFile: 'token' }, bearer('filed')],
    ['a token file wins over a token', { tokenFile: 'token', token: 'old' }, bearer('filed')],
    ['unless it is missing', { tokenFile: 'none', token: 'old' }, bearer('old')],
    ['a missing token file', { tokenFile: 'none' }, /user "a": cannot read its tokenFile: ENOENT/],
    ['an empty token file', { tokenFile: 'empty' }, /tokenFile .* is empty/],
    ['a password', { username: 'zoë', password: 'a:b' }, { authorization: `Basic ${base64('zoë:a:b')}` }],
    ['a token with a line break', { token: 'a\n' }, /token has a line break/],
    ['a password and a token', { username: 'u', token: 't' }, /both a token and a username/],
    ['a certificate', inline, { client: 'alice' }],
    ['a certificate with no key', { ...inline, 'client-key-data': '' }, /no client-key/],
    [
      'a certificate with a wrong key',
      { ...inline, 'client-key-data': base64(world.pair.key) },
      /user "a": its client certificate/,
    ],
    [
      'impersonation',
      { token: 't', as: 'zoë', 'as-uid': '7', 'as-groups': ['x', 'y'], 'as-user-extra': { 'a.test/b c': ['1', '2'] } },
      {
        ...bearer('t'),
        'impersonate-user': 'zoë',
        'impersonate-uid': '7',
        'impersonate-group': 'x|y',
        'impersonate-extra-a.test%2fb%20c': '1|2',
      },
    ],
    ['groups with no user', { token: 't', 'as-groups': ['x'] }, /without as/],
    ["a plugin's token", pluginUser(granted, { args: ['get', 'a b'] }), bearer('granted')],
    ["a plugin's certificate", pluginUser(issued(alice)), { client: 'alice' }],
    ['a plugin beside its kubeconfig', pluginUser(granted, { command: 'bin/login' }), bearer('granted')],
    ['a plugin on PATH', pluginUser(granted, { command: 'sh', args: [PLUGIN] }), bearer('granted')],
    [
      'a plugin of v1beta1',
      pluginUser(granted, { apiVersion: `${V1}beta1`, interactiveMode: null }),
      bearer('granted'),
    ],
    [
      'a plugin with impersonation',
      { ...pluginUser(granted), as: 'bob' },
      { ...bearer('granted'), 'impersonate-user': 'bob' },
    ],
    ['a token wins over a plugin', { ...pluginUser(granted), token: 't' }, bearer('t')],
    ['a certificate wins over a plugin', { ...pluginUser(granted), ...inline }, { client: 'alice' }],
    ['v1 needs interactiveMode', pluginUser(granted, { interactiveMode: null }), /interactiveMode must be one of/],
    ['Always needs a terminal', pluginUser(granted, { interactiveMode: 'Always' }), /standard input is not a terminal/],
    ['v1alpha1 is gone', pluginUser(granted, { apiVersion: `${V1}alpha1` }), /exec.apiVersion must be/],
    [
      'a missing plugin',
      pluginUser(granted, { command: 'no-such-login', installHint: 'Install it.' }),
      /no-such-login was not found\nInstall it./,
    ],
    ['a failing plugin', pluginUser(granted, { env: [{ name: 'CODE', value: '3' }] }), /plugin.sh exited with 3/],
    ['a plugin that prints text', answering('secret'), /did not print an ExecCredential$/],
    ['a plugin that grants nothing', pluginUser({}), /neither a token nor a certificate/],
    [
      'a plugin with a bad expiry',
      pluginUser({ ...granted, expirationTimestamp: 'soon' }),
      /status.expirationTimestamp/,
    ],
    [
      'a plugin of another version',
      answering(JSON.stringify({ apiVersion: `${V1}beta1`, kind: 'ExecCredential', status: granted })),
      /answered with .*v1beta1/,
    ],
    ['an ID token', oidc({ 'id-token': idToken(5e9) }), bearer(idToken(5e9))],
    ['an expired ID token', oidc({ 'id-token': idToken(1) }), /has expired.*log in again/],
    ['a refused refresh token', oidc({ 'refresh-token': 'used' }), /cannot renew its id-token .*invalid_grant/],
    [
      'a removed auth-provider',
      { 'auth-provider': { name: 'gcp', config: { 'access-token': 't' } } },
      /no auth-provider "gcp"/,
    ],
  ])('%s', ([, user, expected]) => compare(user, expected));

  test('a plugin is told about the cluster', async () => {
    const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'x', none: null } }];
    const user = pluginUser(granted, { provideClusterInfo: true });
    const expected = { ...bearer('granted'), serverName: 'api.test' };
    const { ours } = await compare(user, expected, { extensions, 'tls-server-name': 'api.test' });
    expect(ours.plugin.spec).toMatchObject({ interactive: false, cluster: { config: { audience: 'x' } } });
    await compare(user, bearer('granted'));
  });

  test('an expired ID token is renewed, and the new tokens are stored', async () => {
    const { ours, theirs } = await compare(
      oidc({ 'id-token': idToken(1), 'refresh-token': 'first' }),
      bearer(idToken(4e9)),
    );
    const stored = ({ home }) => parse(readFileSync(join(home, 'kube/config'), 'utf8')).users;
    expect(stored(ours)).toEqual(stored(theirs));
    expect(stored(ours)[0].user['auth-provider'].config['refresh-token']).toBe('second');
  });
});

describe('a client that keeps running', () => {
  function clientOf(user) {
    const home = folderWith({ token: 'first' });
    const write = (name, text) => writeFileSync(join(home, name), text);
    const logIn = (user, server = 'a') => write('config', JSON.stringify(kubeconfig('a', world.cluster(server), user)));
    logIn(user);
    const env = { PATH: process.env.PATH, HOME: home };
    const client = KubeClient.from(selectCluster({ kubeconfig: join(home, 'config') }, env).endpoint);
    world.seen.length = 0;
    onTestFinished(() => {
      client.close();
      world.refuses = () => false;
      vi.useRealTimers();
    });
    return { write, logIn, send: () => client.create('/api/v1/namespaces/x/pods', {}) };
  }
  const tokens = () => world.seen.map(({ authorization }) => authorization.replace('Bearer ', ''));
  const refuse = (token) => (world.refuses = ({ authorization }) => authorization === `Bearer ${token}`);
  const after = (minutes) => vi.setSystemTime(Date.now() + minutes * 60_000);

  test('runs its plugin once for all requests, and again when the token expires', async () => {
    const { send } = clientOf(
      pluginUser({ token: 'RUN', expirationTimestamp: new Date(Date.now() + 36e5).toISOString() }),
    );
    await Promise.all([send(), send()]);
    after(30);
    await send();
    after(31);
    await send();
    expect(tokens()).toEqual(['run-1', 'run-1', 'run-1', 'run-2']);
  });

  test('runs its plugin once more after a 401, and repeats the requests', async () => {
    const { send } = clientOf(pluginUser({ token: 'RUN' }));
    refuse('run-1');
    await Promise.all([send(), send(), send()]);
    expect(tokens().sort()).toEqual(['run-1', 'run-1', 'run-1', 'run-2', 'run-2', 'run-2']);
  });

  test('gives up when the new token is refused too', async () => {
    const { send } = clientOf(pluginUser({ token: 'RUN' }));
    world.refuses = () => true;
    await expect(send()).rejects.toMatchObject({ code: 401 });
    expect(tokens()).toEqual(['run-1', 'run-2']);
  });

  test('shows a renewed certificate on a new connection', async () => {
    const { send, logIn } = clientOf(pluginUser(issued(alice)));
    await send();
    logIn(pluginUser(issued(certificate('bob'))));
    world.refuses = ({ client }) => client === 'alice';
    await send();
    expect(world.seen.map(({ client }) => client)).toEqual(['alice', 'alice', 'bob']);
  });

  test('reads a token file again after a minute, and after a 401', async () => {
    const { send, write } = clientOf({ tokenFile: 'token' });
    await send();
    write('token', 'second');
    after(2);
    await send();
    write('token', 'third');
    refuse('second');
    await send();
    expect(tokens()).toEqual(['first', 'second', 'second', 'third']);
  });

  test('takes a new login from the kubeconfig, but not one for another server', async () => {
    const { send, logIn } = clientOf({ token: 'first' });
    refuse('first');
    logIn({ token: 'other' }, 'b');
    await expect(send()).rejects.toMatchObject({ code: 401 });
    logIn({ token: 'second' });
    await send();
    expect(tokens()).toEqual(['first', 'first', 'second']);
  });
});
