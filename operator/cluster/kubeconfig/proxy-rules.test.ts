import { afterAll, describe, expect, test } from 'vitest';
import { expectLikeKubectl } from './fixtures/compare.ts';
import { kubeconfig, NOT_LOOPBACK, startWorld } from './fixtures/world.ts';
import { proxyFromEnvironment } from './proxy-rules.ts';

const world = await startWorld();
afterAll(world.close);

const [proxy, other] = [world.url('proxy', 'http'), world.url('other', 'http')];
const through = (name) => ({ proxy: `${name} to ${NOT_LOOPBACK}` });
const except = (NO_PROXY) => ({ HTTPS_PROXY: proxy, NO_PROXY });
const at = (host, fields) => ({ ...world.cluster('a', host), ...fields });
const named = (label) => ({ proxy: `${label} to api.test`, serverName: 'api.test' });

describe('as in kubectl', () => {
  test.for([
    ['HTTPS_PROXY wins over https_proxy', { HTTPS_PROXY: proxy, https_proxy: other }, {}, through('proxy')],
    ['unless it is empty', { HTTPS_PROXY: '', https_proxy: other }, {}, through('other')],
    ['HTTP_PROXY and ALL_PROXY are not for HTTPS', { HTTP_PROXY: proxy, ALL_PROXY: proxy }, {}, {}],
    ['a proxy needs no scheme', { HTTPS_PROXY: proxy.replace('http://', '') }, {}, through('proxy')],
    [
      'a proxy may have a password',
      { HTTPS_PROXY: proxy.replace('//', '//me:a%40b@') },
      {},
      { proxy: `proxy to ${NOT_LOOPBACK} as me:a@b` },
    ],
    ['a proxy may use TLS', { HTTPS_PROXY: world.url('secure') }, {}, through('secure')],
    ['loopback is reached directly', { HTTPS_PROXY: proxy }, at('127.0.0.1'), {}],
    ['NO_PROXY has all', except('*'), {}, {}],
    ['NO_PROXY has the address', except(`x.test, ${NOT_LOOPBACK} `), {}, {}],
    ['NO_PROXY has the range', except(`${NOT_LOOPBACK}/8`), {}, {}],
    ['NO_PROXY has the port', except(`${NOT_LOOPBACK}:${world.ports.a}`), {}, {}],
    ['NO_PROXY has another port and range', except(`${NOT_LOOPBACK}:1,10.0.0.0/8,::/0,.0`), {}, through('proxy')],
    ['NO_PROXY wins over no_proxy', { ...except('x.test'), no_proxy: '*' }, {}, through('proxy')],
    ['no_proxy counts too', { HTTPS_PROXY: proxy, no_proxy: '*' }, {}, {}],
    ['proxy-url wins over both', except('*'), { 'proxy-url': other }, through('other')],
    ['proxy-url is for loopback too', {}, at('127.0.0.1', { 'proxy-url': other }), { proxy: 'other to 127.0.0.1' }],
    ['the proxy looks up the name', {}, at('api.test', { 'proxy-url': proxy }), named('proxy')],
    ['a SOCKS proxy does too', {}, at('api.test', { 'proxy-url': world.url('socks', 'socks5') }), named('socks')],
    [
      'an IPv6 address keeps its brackets',
      {},
      at('[::1]', { 'proxy-url': proxy, 'tls-server-name': 'api.test' }),
      { proxy: 'proxy to [::1]', serverName: 'api.test' },
    ],
    [
      'the certificate is still checked',
      {},
      at('wrong.test', { 'proxy-url': proxy }),
      /wrong.test. is not in the cert/,
    ],
    [
      'a proxy may refuse',
      {},
      at('forbidden.test', { 'proxy-url': proxy }),
      /through the proxy 127.*: the proxy answered 403/,
    ],
    [
      'proxy-url needs a known scheme',
      {},
      { 'proxy-url': world.url('proxy', 'ftp') },
      /its proxy-url is not a URL that/,
    ],
  ])('%s', ([, env, cluster, expected]) => {
    const setting = { files: { a: kubeconfig('a', at(NOT_LOOPBACK, cluster)) }, env: { KUBECONFIG: 'a', ...env } };
    const request = expected instanceof RegExp ? expected : { server: 'a', authorization: 'Bearer a', ...expected };
    return expectLikeKubectl(world, setting, request);
  });
});

// Without its proxy kubectl would look these hosts up, so they are not compared with it.
test.for([
  ['api.corp.test', 'corp.test', true],
  ['corp.test', 'CORP.test', true],
  ['api.corp.test', '.corp.test', true],
  ['api.corp.test', '*.corp.test', true],
  ['corp.test', '.corp.test,*.corp.test', false],
  ['mycorp.test', 'corp.test,*corp.test,my*', false],
  ['corp.test', 'corp.test:443', true],
  ['corp.test:6443', 'corp.test:443', false],
  ['corp.test', 'https://corp.test,:443,.,x.test corp.test', false],
  ['bücher.test', 'bücher.test', true],
  ['10.1.2.3', '10.0.0.0/8', true],
  ['10.1.2.3', '10.0.0.0/16,10.*,10.1.2.3/40', false],
  ['[fd00::1]', 'fd00:0::1', true],
  ['[fd00::1]:6443', '[fd00::1]:6443', true],
  ['[fd00::1]', 'fd00::/8', true],
  ['[fd00::1]', '0.0.0.0/0,fd00::2', false],
  ['localhost', '', true],
  ['127.1.2.3', '', true],
  ['[::1]', '', true],
])('%s with NO_PROXY=%s is reached directly: %s', ([host, list, direct]) => {
  expect(proxyFromEnvironment(new URL(`https://${host}`), except(list))?.origin).toBe(direct ? undefined : proxy);
});

test('plain HTTP takes HTTP_PROXY', () => {
  const env = { HTTPS_PROXY: proxy, http_proxy: other };
  expect(proxyFromEnvironment(new URL('http://api.test'), env)?.origin).toBe(other);
});
