// A real Prometheus in a pod. It finds its targets as many clusters' do: by the prometheus.io annotations of pods.
import type { Cluster } from './cluster.ts';
import { image } from './images.ts';
import { until } from './until.ts';

const NAMESPACE = 'monitoring';
const SERVICE = `/api/v1/namespaces/${NAMESPACE}/services/prometheus`;
const PORT = 9090;
/** Where pods reach it. */
export const PROMETHEUS_URL = `http://prometheus.${NAMESPACE}.svc:${PORT}`;

const pod = (field: string): string => `__meta_kubernetes_pod_${field}`;
const CONFIG = {
  global: { scrape_interval: '2s', scrape_timeout: '2s', evaluation_interval: '2s' },
  scrape_configs: [
    {
      job_name: 'pods',
      honor_labels: true,
      kubernetes_sd_configs: [{ role: 'pod' }],
      relabel_configs: [
        {
          action: 'keep',
          source_labels: [pod('annotation_prometheus_io_scrape'), pod('phase')],
          regex: 'true;Running',
        },
        {
          source_labels: [pod('ip'), pod('annotation_prometheus_io_port')],
          separator: ':',
          target_label: '__address__',
        },
        { source_labels: [pod('annotation_prometheus_io_path')], regex: '(.+)', target_label: '__metrics_path__' },
        { source_labels: ['__meta_kubernetes_namespace'], target_label: 'namespace' },
        { source_labels: [pod('name')], target_label: 'pod' },
      ],
    },
  ],
};

function manifests(serverImage: string, nodeName: string): object[] {
  const name = 'prometheus';
  const metadata = { name, namespace: NAMESPACE, labels: { app: name } };
  const rbac = 'rbac.authorization.k8s.io';
  const container = {
    name,
    image: serverImage,
    args: ['--config.file=/config/prometheus.yml', '--storage.tsdb.path=/data', '--storage.tsdb.retention.time=6h'],
    readinessProbe: { httpGet: { path: '/-/ready', port: PORT }, periodSeconds: 1, failureThreshold: 60 },
    volumeMounts: ['config', 'data'].map((volume) => ({ name: volume, mountPath: `/${volume}` })),
  };
  const volumes = [
    { name: 'config', configMap: { name } },
    { name: 'data', emptyDir: {} },
  ];
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    {
      apiVersion: `${rbac}/v1`,
      kind: 'ClusterRole',
      metadata: { name },
      rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['list', 'watch'] }],
    },
    {
      apiVersion: `${rbac}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name },
      roleRef: { apiGroup: rbac, kind: 'ClusterRole', name },
      subjects: [{ kind: 'ServiceAccount', name, namespace: NAMESPACE }],
    },
    { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { 'prometheus.yml': JSON.stringify(CONFIG) } },
    { apiVersion: 'v1', kind: 'Service', metadata, spec: { selector: metadata.labels, ports: [{ port: PORT }] } },
    {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata,
      spec: { nodeName, serviceAccountName: name, containers: [container], volumes },
    },
  ];
}

export async function installPrometheus(cluster: Cluster): Promise<void> {
  await cluster.apply(manifests(await image(cluster, 'prometheus'), cluster.controlPlane.name));
  await until('Prometheus', () => query(cluster, 'vector(1)'));
}

export interface Sample {
  metric: Record<string, string>;
  value: number;
}

interface Answer {
  data: { result: { metric: Record<string, string>; value?: [number, string]; values?: [number, string][] }[] };
}

/** The value of each series now. With `since`, its last value between then and now, as a graph would show it. */
export async function query(cluster: Cluster, expression: string, since?: Date): Promise<Sample[]> {
  const range = since && { start: since.toISOString(), end: new Date().toISOString(), step: '1' };
  const search = new URLSearchParams({ query: expression, ...range });
  const { data } = await cluster.api<Answer>(`${SERVICE}:${PORT}/proxy/api/v1/query${since ? '_range' : ''}?${search}`);
  return data.result.map(({ metric, value, values }) => ({ metric, value: Number((value ?? values?.at(-1))?.[1]) }));
}
