import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { clientPrograms } from '../e2e/cluster/clients.ts';
import { readConfig } from '../operator/cluster/config.ts';
import manifest from '../package.json' with { type: 'json' };
import { onPath, run } from '../scripts/process.ts';
import { SIDECAR_PORT } from '../trial-runner/protocol/pod.ts';

const CHART = join(import.meta.dirname, 'tunelet');
let helm = '';
beforeAll(async () => {
  helm = join((await clientPrograms()) ?? '', 'helm');
}, 600_000);

async function render(values = {}, ...flags) {
  const input = JSON.stringify({ images: { registry: 'registry.example/ml/' }, ...values });
  const text = await run(
    [helm, 'template', 'tunelet', CHART, '-n', 'ops', '--kube-version=1.34.0', '-f', '-', ...flags],
    { input },
  );
  const objects = parseAllDocuments(text).map((document) => document.toJS());
  return (...kinds) => objects.filter((object) => kinds.includes(object?.kind));
}

test("the chart has the package's version", () => {
  const chart = parse(readFileSync(join(CHART, 'Chart.yaml'), 'utf8'));
  expect([chart.version, chart.appVersion]).toEqual([manifest.version, manifest.version]);
});

test('the operator reads the values from the environment that the chart gives it', async () => {
  const all = await render({
    watchNamespaces: ['a', 'b'],
    operator: { apiQps: 50 },
    prometheus: { url: 'https://querier:9091', sendToken: true },
    monitoring: { annotations: false },
  });
  const [{ image, env }] = all('Deployment')[0].spec.template.spec.containers;
  expect(image).toBe(`registry.example/ml/tunelet-operator:${manifest.version}`);
  const config = readConfig(Object.fromEntries(env.map(({ name, value }) => [name, value ?? 'from-the-pod'])));
  expect(config).toMatchObject({
    watched: ['a', 'b'],
    qps: 50,
    leaseName: 'tunelet',
    keySecret: 'tunelet-key',
    sidecar: {
      image: `registry.example/ml/tunelet-sidecar:${manifest.version}`,
      resources: { limits: { memory: '512Mi' } },
      prometheusSendToken: true,
      scrapeAnnotations: false,
    },
  });
});

test.each([
  [{ images: {} }, 'Set images.registry'],
  [{ operator: { replica: 2 } }, 'replica'],
  [{ operator: { logLevel: 'loud' } }, 'logLevel'],
  [{ prometheus: { url: 'http://plain', sendToken: true } }, 'https://'],
  [{ watchNamespaces: ['a,b'] }, 'watchNamespaces'],
])('%j is refused by name', async (values, words) => {
  await expect(render(values)).rejects.toThrow(words);
});

test('the CRDs are the generated ones, and outlive an uninstall and pruning by Argo CD or Flux', async () => {
  const definitions = (await render())('CustomResourceDefinition');
  expect(definitions).toHaveLength(2);
  for (const { metadata, spec } of definitions) {
    const text = readFileSync(join(CHART, `../../crds/${spec.names.plural}.yaml`), 'utf8');
    const source = parse(text, { version: '1.1' });
    expect(spec).toEqual(source.spec);
    expect(source.metadata.annotations).toEqual({
      'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
      'kustomize.toolkit.fluxcd.io/prune': 'disabled',
    });
    expect(metadata.annotations).toEqual({ ...source.metadata.annotations, 'helm.sh/resource-policy': 'keep' });
  }
});

test('with a list of namespaces, nothing but the nodes and their Leases is granted across the cluster', async () => {
  const all = await render({ watchNamespaces: ['a', '123'], rbac: { aggregate: false } });
  expect(all('ClusterRole').map(({ rules }) => rules)).toEqual([
    [
      { apiGroups: [''], resources: ['nodes'], verbs: ['list'] },
      { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['get'] },
    ],
  ]);
  const grantsPods = all('Role').filter(({ rules }) => rules.some(({ resources }) => resources.includes('pods')));
  expect(grantsPods.map(({ metadata }) => metadata.namespace)).toEqual(['a', '123']);
});

test('the network policies admit only the operator and the scrapers', async () => {
  const all = await render({ watchNamespaces: ['a'], networkPolicy: { enabled: true, scrapers: [] } });
  const [operator, trials] = all('NetworkPolicy');
  expect(operator.spec).toEqual({ podSelector: all('Deployment')[0].spec.selector, policyTypes: ['Ingress'] });
  expect(trials.metadata.namespace).toBe('a');
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': 'ops' } };
  expect(trials.spec.ingress).toEqual([
    {
      ports: [{ port: SIDECAR_PORT, protocol: 'TCP' }],
      from: [{ namespaceSelector, podSelector: operator.spec.podSelector }],
    },
  ]);
});

test("the monitors keep the series' own labels, and the rules and dashboards arrive unchanged", async () => {
  const on = { enabled: true, labels: { release: 'stack' } };
  const all = await render({ monitoring: { serviceMonitor: on, podMonitor: on, prometheusRule: on } });
  const [service] = all('Service');
  const [{ spec: serviceMonitor }] = all('ServiceMonitor');
  expect(service.metadata.labels).toMatchObject(serviceMonitor.selector.matchLabels);
  expect(serviceMonitor.endpoints).toMatchObject([{ port: service.spec.ports[0].name, honorLabels: true }]);
  expect(all('PodMonitor')).toMatchObject([
    {
      metadata: { labels: on.labels },
      spec: { namespaceSelector: { any: true }, podMetricsEndpoints: [{ honorLabels: true }] },
    },
  ]);
  expect(all('PrometheusRule')[0].spec).toEqual(parse(readFileSync(join(CHART, 'alerts.yaml'), 'utf8')));
  expect(all('ConfigMap')).toHaveLength(3);
  for (const { metadata, data } of all('ConfigMap')) {
    const [[name, text]] = Object.entries(data);
    expect(metadata.labels.grafana_dashboard).toBe('1');
    expect(text.trim()).toBe(readFileSync(join(CHART, 'dashboards', name.replace('tunelet-', '')), 'utf8').trim());
  }
});

const OPENSHIFT = '--api-versions=security.openshift.io/v1';
test.each([
  { watched: ['a', 'b'], namespaces: [], flags: [], expected: { ops: ['a', 'b'] } },
  { watched: ['a', '123'], namespaces: [], flags: [OPENSHIFT], expected: { a: ['a'], 123: ['123'] } },
  { watched: [], namespaces: ['c'], flags: [], expected: { c: ['c'] } },
])('PodMonitors go where Prometheus follows them: %j', async ({ watched, namespaces, flags, expected }) => {
  const values = { watchNamespaces: watched, monitoring: { podMonitor: { enabled: true, namespaces } } };
  const monitors = (await render(values, ...flags))('PodMonitor');
  const found = monitors.map(({ metadata, spec }) => [metadata.namespace, spec.namespaceSelector.matchNames]);
  expect(Object.fromEntries(found)).toEqual(expected);
});

test.runIf(onPath('promtool'))('each alert fires when it should, and only then (needs promtool on PATH)', async () => {
  const cases = join(import.meta.dirname, 'fixtures/alert-cases.yaml');
  expect(await run(['promtool', 'test', 'rules', cases])).toContain('SUCCESS');
  const alerts = (file) => new Set(readFileSync(file, 'utf8').match(/(?<=alert(name)?: )\w+/g));
  expect(alerts(cases)).toEqual(alerts(join(CHART, 'alerts.yaml')));
});
