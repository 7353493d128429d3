import { expect, test } from 'vitest';
import { readConfig } from './config.ts';

const required = { TUNELET_NAMESPACE: 'system', TUNELET_POD_NAME: 'operator-0', TUNELET_SIDECAR_IMAGE: 'sidecar:1' };

test('an empty variable is unset, and no namespaces means all', () => {
  const config = readConfig({
    ...required,
    TUNELET_WATCH_NAMESPACES: '',
    TUNELET_PROMETHEUS_URL: '',
    TUNELET_API_QPS: '',
  });
  expect(config).toMatchObject({ watched: [undefined], qps: 300, sidecar: { prometheusUrl: undefined } });
  expect(readConfig({ ...required, TUNELET_WATCH_NAMESPACES: 'a, b,a,' }).watched).toEqual(['a', 'b']);
});

test.for([
  ['TUNELET_SIDECAR_IMAGE', ''],
  ['TUNELET_SIDECAR_RESOURCES', '{cpu'],
  ['TUNELET_API_QPS', '0'],
])('%s=%s is refused by name', ([name, value]) => {
  expect(() => readConfig({ ...required, [name]: value })).toThrow(name);
});
