import { ADMISSION_PLUGINS } from '../backend.ts';

export const KUBERNETES_VERSION = 'v1.34.0';
export const API_PORT = 6443;
export const POD_RANGE = '10.244.0.0/16';

/** The settings that kind gives kubeadm for a single node, with `host` among the API server's names. */
export function kubeadmConfig(nodeIp: string, host: string): object[] {
  const apiVersion = 'kubeadm.k8s.io/v1beta4';
  return [
    {
      apiVersion,
      kind: 'InitConfiguration',
      localAPIEndpoint: { advertiseAddress: nodeIp, bindPort: API_PORT },
      nodeRegistration: {
        criSocket: 'unix:///run/containerd/containerd.sock',
        kubeletExtraArgs: [{ name: 'node-ip', value: nodeIp }],
        taints: [],
      },
    },
    {
      apiVersion,
      kind: 'ClusterConfiguration',
      kubernetesVersion: KUBERNETES_VERSION,
      networking: { podSubnet: POD_RANGE, serviceSubnet: '10.96.0.0/16' },
      apiServer: {
        certSANs: [...new Set(['localhost', '127.0.0.1', host])],
        extraArgs: [{ name: 'enable-admission-plugins', value: `NodeRestriction,${ADMISSION_PLUGINS}` }],
      },
      // Without an election these two survive a restart of the API server, where they would otherwise exit.
      controllerManager: {
        extraArgs: [
          { name: 'leader-elect', value: 'false' },
          { name: 'pvclaimbinder-sync-period', value: '1s' },
        ],
      },
      scheduler: { extraArgs: [{ name: 'leader-elect', value: 'false' }] },
    },
    {
      apiVersion: 'kubelet.config.k8s.io/v1beta1',
      kind: 'KubeletConfiguration',
      cgroupDriver: 'systemd',
      cgroupRoot: '/kubelet',
      failSwapOn: false,
      imageGCHighThresholdPercent: 100,
      evictionHard: { 'nodefs.available': '0%', 'nodefs.inodesFree': '0%', 'imagefs.available': '0%' },
    },
    {
      apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
      kind: 'KubeProxyConfiguration',
      mode: 'iptables',
      conntrack: { maxPerCore: 0 },
    },
  ];
}
