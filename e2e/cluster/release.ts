import { join } from 'node:path';
import type { V1Lease, V1Pod } from '@kubernetes/client-node';
import { ROOT } from '../../scripts/paths.ts';
import { run, say } from '../../scripts/process.ts';
import type { Cluster } from './cluster.ts';
import { forgetImages, image } from './images.ts';
import { PROMETHEUS_URL } from './prometheus.ts';
import { until } from './until.ts';
import { restrictedNamespace } from './workspace.ts';

export const OPERATOR_NAMESPACE = 'tunelet-system';
export const RELEASE = 'tunelet';
export const CHART = join(ROOT, 'charts/tunelet');

/** Installs or upgrades Tunelet with `values` over the tests' defaults, and waits until the new operator leads. */
export async function installChart(cluster: Cluster, values: object = {}, chart = CHART): Promise<void> {
  const defaults = {
    operator: {
      image: await image(cluster, 'operator'),
      nodeSelector: { 'kubernetes.io/hostname': cluster.controlPlane.name },
    },
    sidecar: { image: await image(cluster, 'sidecar') },
    prometheus: { url: PROMETHEUS_URL },
  };
  const flags = Object.entries(defaults).flatMap(([group, settings]) =>
    Object.entries({ ...settings, ...(values as Record<string, object>)[group] }).map(
      ([name, value]) => `--set-json=${group}.${name}=${JSON.stringify(value)}`,
    ),
  );
  await cluster.apply(restrictedNamespace(OPERATOR_NAMESPACE));
  const install = ['upgrade', '--install', '--reset-values', '--history-max=2', `--namespace=${OPERATOR_NAMESPACE}`];
  await cluster.helm([...install, RELEASE, chart, '--values=-', ...flags], { input: JSON.stringify(values) });
  await cluster.kubectl(['rollout', 'status', `deployment/${RELEASE}`, '-n', OPERATOR_NAMESPACE, '--timeout=180s']);
  await until('a leading operator', async () => (await operatorPods(cluster)).length === 0 || leader(cluster));
}

export async function uninstallChart(cluster: Cluster): Promise<void> {
  await cluster.helm(['uninstall', RELEASE, `--namespace=${OPERATOR_NAMESPACE}`, '--wait', '--timeout=180s']);
}

/** Brings the cluster up to date with the checkout. */
export async function deploy(cluster: Cluster): Promise<void> {
  say('Building the images and installing the chart');
  await run([process.execPath, join(ROOT, 'scripts/build.ts')]);
  await forgetImages();
  await Promise.all((['operator', 'sidecar', 'node'] as const).map((name) => image(cluster, name)));
  await installChart(cluster);
}

export async function scaleOperator(cluster: Cluster, replicas: number): Promise<void> {
  await cluster.kubectl(['scale', `deployment/${RELEASE}`, '-n', OPERATOR_NAMESPACE, `--replicas=${replicas}`]);
}

export async function stopOperator(cluster: Cluster): Promise<void> {
  await scaleOperator(cluster, 0);
  await until('the operator to stop', async () => (await allOperatorPods(cluster)).length === 0);
}

async function allOperatorPods(cluster: Cluster): Promise<V1Pod[]> {
  const selector = 'labelSelector=app.kubernetes.io/component%3Doperator';
  const { items } = await cluster.api<{ items: V1Pod[] }>(`/api/v1/namespaces/${OPERATOR_NAMESPACE}/pods?${selector}`);
  return items;
}

/** The operator's pods, except those that are terminating. */
export async function operatorPods(cluster: Cluster): Promise<V1Pod[]> {
  return (await allOperatorPods(cluster)).filter((pod) => !pod.metadata?.deletionTimestamp);
}

/** The name of the running pod that holds the Lease, if one does. */
export async function leader(cluster: Cluster): Promise<string | undefined> {
  const path = `/apis/coordination.k8s.io/v1/namespaces/${OPERATOR_NAMESPACE}/leases/${RELEASE}`;
  const holder = (await cluster.api<V1Lease>(path)).spec?.holderIdentity;
  const names = (await operatorPods(cluster)).map((pod) => pod.metadata?.name);
  return names.find((name) => name && holder?.startsWith(name));
}
