import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from '../../../scripts/process.ts';
import { KUBECONFIG, STATE } from '../backend.ts';

// These addresses exist only inside the cluster's network namespace.
export const NODE_IP = '10.244.0.1';
const POD_RANGE = '10.244.0.0/24';
export const SERVICE_RANGE = '10.96.0.0/24';
export const API_PORT = 6443;
const API_SERVICE_IP = '10.96.0.1';

export const SANDBOX_IMAGE = 'localhost/tunelet/sandbox:latest';
/** Reaches the API server from inside the namespace, with no relay in between. */
export const NODE_KUBECONFIG = join(STATE, 'node.kubeconfig');
/** The API server stays down while this file exists. */
export const API_SERVER_OFF = join(STATE, 'apiserver.off');

const CNI = {
  cniVersion: '1.0.0',
  name: 'pods',
  plugins: [
    {
      type: 'bridge',
      bridge: 'cni0',
      isGateway: true,
      hairpinMode: true,
      ipam: { type: 'host-local', ranges: [[{ subnet: POD_RANGE }]], routes: [{ dst: SERVICE_RANGE }] },
    },
  ],
};

// No OOM score is lowered, here or in kubelet and kube-proxy: that takes a capability that sandboxes often lack.
const CONTAINERD = `version = 2
root = "${STATE}/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${SANDBOX_IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "${STATE}/cni"}
`;

const KUBELET = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
  cgroupDriver: 'cgroupfs',
  failSwapOn: false,
  oomScoreAdj: 0,
  resolvConf: '',
  // An image that is collected cannot be pulled again.
  imageGCHighThresholdPercent: 100,
  evictionHard: { 'memory.available': '100Mi' },
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
};

function kubeconfig(port: number, certificate: Buffer, token: string): object {
  const cluster = { server: `https://127.0.0.1:${port}`, 'certificate-authority-data': certificate.toString('base64') };
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'tunelet-test', cluster }],
    users: [{ name: 'admin', user: { token } }],
    contexts: [{ name: 'tunelet-test', context: { cluster: 'tunelet-test', user: 'admin' } }],
    'current-context': 'tunelet-test',
  };
}

/** Writes the keys and the configuration files of all the cluster's programs. */
export async function writeConfig(relayPort: number): Promise<void> {
  const names = `subjectAltName=IP:127.0.0.1,IP:${NODE_IP},IP:${API_SERVICE_IP},DNS:kubernetes.default.svc`;
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 90 -subj /CN=kubernetes -keyout tls.key -out tls.crt';
  await run(['openssl', ...request.split(' '), '-addext', names], { cwd: STATE });
  const certificate = await readFile(join(STATE, 'tls.crt'));
  const token = randomBytes(16).toString('hex');
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });

  await mkdir(join(STATE, 'cni'));
  const files = {
    [KUBECONFIG]: kubeconfig(relayPort, certificate, token),
    [NODE_KUBECONFIG]: kubeconfig(API_PORT, certificate, token),
    [join(STATE, 'tokens.csv')]: `${token},admin,1,system:masters\n`,
    [join(STATE, 'accounts.key')]: privateKey.export({ type: 'pkcs1', format: 'pem' }),
    [join(STATE, 'cni/pods.conflist')]: CNI,
    [join(STATE, 'containerd.toml')]: CONTAINERD,
    [join(STATE, 'kubelet.json')]: KUBELET,
  };
  for (const [path, contents] of Object.entries(files)) {
    await writeFile(path, typeof contents === 'string' ? contents : JSON.stringify(contents), { mode: 0o600 });
  }
}
