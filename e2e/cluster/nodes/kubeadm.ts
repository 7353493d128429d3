// What kubeadm and the nodes are told. It is the same for kind's image and for the stand-in.
import { API_PORT, nodeAddress, POD_RANGE, podRange, SERVICE_RANGE } from './addresses.ts';
import type { NodeImage } from './image.ts';
import type { Node } from './node.ts';

const apiVersion = 'kubeadm.k8s.io/v1beta4';
export const PATCHES = '/etc/kubernetes/patches';
/** Stricter than the default, as on OpenShift, so that the tests prove the chart's roles there too. */
const ADMISSION_PLUGINS = 'NodeRestriction,OwnerReferencesPermissionEnforcement';

const flags = (values: Record<string, string>): object[] =>
  Object.entries(values).map(([name, value]) => ({ name, value }));

const registration = ({ address }: Node): object => ({
  criSocket: 'unix:///run/containerd/containerd.sock',
  kubeletExtraArgs: flags({ 'node-ip': address }),
  taints: [],
});

export function initConfig(node: Node, image: NodeImage, kubernetesVersion: string, token: string): object[] {
  return [
    {
      apiVersion,
      kind: 'InitConfiguration',
      bootstrapTokens: [{ token }],
      localAPIEndpoint: { advertiseAddress: node.address, bindPort: API_PORT },
      nodeRegistration: registration(node),
      patches: { directory: PATCHES },
    },
    {
      apiVersion,
      kind: 'ClusterConfiguration',
      kubernetesVersion,
      networking: { podSubnet: POD_RANGE, serviceSubnet: SERVICE_RANGE },
      // /tmp is in memory.
      etcd: { local: { ...image.etcd, dataDir: '/tmp/etcd' } },
      dns: image.dns,
      apiServer: { certSANs: ['127.0.0.1'], extraArgs: flags({ 'enable-admission-plugins': ADMISSION_PLUGINS }) },
      // Without an election these two survive a restart of the API server, where they would otherwise exit.
      controllerManager: { extraArgs: flags({ 'leader-elect': 'false', 'pvclaimbinder-sync-period': '1s' }) },
      scheduler: { extraArgs: flags({ 'leader-elect': 'false' }) },
    },
    {
      apiVersion: 'kubelet.config.k8s.io/v1beta1',
      kind: 'KubeletConfiguration',
      ...image.kubelet,
      failSwapOn: false,
      // Lowering an OOM score, here or in kube-proxy, takes a capability that sandboxes often lack.
      oomScoreAdj: 0,
      resolvConf: '',
      // An image that is collected cannot be pulled again.
      imageGCHighThresholdPercent: 100,
      evictionHard: { 'nodefs.available': '0%', 'nodefs.inodesFree': '0%', 'imagefs.available': '0%' },
    },
    {
      apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
      kind: 'KubeProxyConfiguration',
      mode: 'iptables',
      oomScoreAdj: 0,
      // Zero leaves the machine's own settings alone.
      conntrack: { maxPerCore: 0, tcpEstablishedTimeout: '0s', tcpCloseWaitTimeout: '0s' },
    },
  ];
}

export function joinConfig(node: Node, token: string): object[] {
  const bootstrapToken = { apiServerEndpoint: `${nodeAddress(0)}:${API_PORT}`, token, unsafeSkipCAVerification: true };
  return [
    { apiVersion, kind: 'JoinConfiguration', discovery: { bootstrapToken }, nodeRegistration: registration(node) },
  ];
}

/** A busy machine would fail the probes, and etcd 3.4 lacks their paths. */
export const WITHOUT_PROBES = ['livenessProbe', 'startupProbe', 'readinessProbe'];

/** Each node has its own range for pods, and the others have a route to it. */
export function podNetwork({ index }: Node): object {
  const ipam = { type: 'host-local', dataDir: '/run/cni', subnet: podRange(index), routes: [{ dst: '0.0.0.0/0' }] };
  return { cniVersion: '1.0.0', name: 'pods', plugins: [{ type: 'ptp', ipam }] };
}

/** It answers for the cluster's names, and asks nobody about any other. */
export const COREFILE = `.:53 {
  errors
  health
  ready
  kubernetes cluster.local in-addr.arpa ip6.arpa
}
`;
