// Turns containers into a Kubernetes cluster.
import { randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { parse, stringify } from 'yaml';
import type { Cluster } from '../cluster.ts';
import { docker } from '../docker/docker.ts';
import { reachPort } from '../docker/engines.ts';
import { copyToNodesEngine, loadImages } from '../docker/transfer.ts';
import { KUBECONFIG } from '../state.ts';
import { API_PORT, NODE_RANGE } from './addresses.ts';
import type { NodeImage } from './image.ts';
import { COREFILE, initConfig, joinConfig, PATCHES, podNetwork, WITHOUT_PROBES } from './kubeadm.ts';
import { ADMIN_CONFIG, type Node } from './node.ts';

const CONTROL_PLANE = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

async function kubeadm(node: Node, verb: 'init' | 'join', config: object[]): Promise<void> {
  await node.write('/etc/kubernetes/kubeadm.yaml', config.map((document) => stringify(document)).join('---\n'));
  await node.run(['kubeadm', verb, '--config=/etc/kubernetes/kubeadm.yaml', '--skip-phases=preflight']);
}

async function initialize(cluster: Cluster, image: NodeImage, token: string): Promise<void> {
  const { controlPlane: node, handle } = cluster;
  for (const name of CONTROL_PLANE) {
    const container = { name, ...Object.fromEntries(WITHOUT_PROBES.map((probe) => [probe, null])) };
    await node.write(`${PATCHES}/${name}.json`, JSON.stringify({ spec: { containers: [container] } }));
  }
  const version = (await node.run(['kubeadm', 'version', '--output=short'])).trim();
  await kubeadm(node, 'init', initConfig(node, image, version, token));

  const published = await docker(handle.engines.nodes, ['port', node.container, String(API_PORT)]);
  const port = await reachPort(handle.engines.nodes, Number(published.split(':').at(-1)));
  const config = parse(await node.run(['cat', ADMIN_CONFIG]));
  config.clusters[0].cluster.server = `https://127.0.0.1:${port}`;
  await writeFile(KUBECONFIG, stringify(config), { mode: 0o600 });
}

/** One server, on the node that no scenario takes away. */
async function setUpDns(cluster: Cluster): Promise<void> {
  const patch = (kind: string, change: object): Promise<string> =>
    cluster.kubectl(['patch', kind, 'coredns', '--namespace=kube-system', '--patch', JSON.stringify(change)]);
  await patch('configmap', { data: { Corefile: COREFILE } });
  const nodeSelector = { 'kubernetes.io/hostname': cluster.controlPlane.name };
  const containers = [{ name: 'coredns', livenessProbe: null, readinessProbe: null }];
  await patch('deployment', { spec: { replicas: 1, template: { spec: { nodeSelector, containers } } } });
}

/** Starts the nodes, joins them and writes `KUBECONFIG`. The cluster outlives this process. */
export async function startNodes(cluster: Cluster, image: NodeImage): Promise<void> {
  const { handle, nodes, controlPlane } = cluster;
  await copyToNodesEngine(handle.engines, image.name);
  const noNat = '--opt=com.docker.network.bridge.enable_ip_masquerade=false';
  await docker(handle.engines.nodes, ['network', 'create', `--subnet=${NODE_RANGE}`, noNat, handle.name]);
  // Imported here, since testcontainers takes a second to load and each scenario's file would pay for it.
  const { startContainers } = await import('./container.ts');
  await startContainers(handle, nodes, image.name);
  await Promise.all(nodes.map((node) => node.boot()));
  for (const node of nodes) await node.write('/etc/cni/net.d/10-pods.conflist', JSON.stringify(podNetwork(node)));
  await loadImages(cluster, image.extraImages.everyNode);
  await loadImages(cluster, image.extraImages.controlPlane, [controlPlane]);

  const token = `${randomBytes(3).toString('hex')}.${randomBytes(8).toString('hex')}`;
  await initialize(cluster, image, token);
  await setUpDns(cluster);
  await Promise.all(nodes.slice(1).map((node) => kubeadm(node, 'join', joinConfig(node, token))));
  await Promise.all(nodes.map((node) => node.ready()));
}
