// The nodes' image: kind's, or a stand-in for it.
import { join } from 'node:path';
import { condaPrograms } from '../../../scripts/packages.ts';
import { run } from '../../../scripts/process.ts';
import { dockerSucceeds, type Engine, hasImage } from '../docker/docker.ts';
import { buildStage, derive } from '../docker/stand-ins.ts';

export interface NodeImage {
  name: string;
  /** The builder's images that the nodes need, where the node's image does not hold them. */
  extraImages: { controlPlane: string[]; everyNode: string[] };
  /** What differs from kubeadm's defaults, in its ClusterConfiguration and in its KubeletConfiguration. */
  etcd: { imageTag?: string };
  dns: { imageTag?: string };
  kubelet: object;
}

const KINDEST: NodeImage = {
  name: 'kindest/node:v1.34.0',
  extraImages: { controlPlane: [], everyNode: [] },
  etcd: {},
  dns: {},
  kubelet: { cgroupDriver: 'systemd', cgroupRoot: '/kubelet' },
};

export async function pullNodeImage(builder: Engine): Promise<NodeImage | undefined> {
  const found = (await hasImage(builder, KINDEST.name)) || (await dockerSucceeds(builder, ['pull', KINDEST.name]));
  return found ? KINDEST : undefined;
}

const [ETCD, COREDNS] = ['3.4.16', '1.8.4'];
const PACKAGES = ['kubernetes-server=1.34', 'kubernetes-node=1.34', `etcd=${ETCD}`, `coredns=${COREDNS}`];

export const installKubernetes = (): Promise<string> => condaPrograms('kubernetes', [...PACKAGES, 'kubernetes-client']);

/** Builds the stand-in, and the images of Kubernetes' own pods under the names that kubeadm expects. */
export async function makeNodeImage(builder: Engine): Promise<NodeImage> {
  const programs = await installKubernetes();
  const version = (await run([join(programs, 'kubeadm'), 'version', '--output=short'])).trim();
  const files = (...names: string[]): Record<string, string> =>
    Object.fromEntries(names.map((name) => [`/usr/local/bin/${name}`, join(programs, name)]));
  const imageOf = (program: string, name = `${program}:${version}`, from?: string): Promise<string> =>
    derive(builder, `registry.k8s.io/${name}`, { from, files: files(program), changes: [`ENTRYPOINT ["${program}"]`] });

  const node = async (): Promise<string> => {
    const from = await buildStage(builder, 'kubernetes-node');
    const name = `localhost/stand-in/kubernetes-node:${version}-${from.slice(-12)}`;
    return derive(builder, name, { from, files: files('kubelet', 'kubeadm', 'kubectl') });
  };
  const [name, controlPlane, everyNode] = await Promise.all([
    node(),
    Promise.all([
      ...['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'].map((program) => imageOf(program)),
      imageOf('etcd', `etcd:${ETCD}-0`),
      imageOf('coredns', `coredns/coredns:v${COREDNS}`),
    ]),
    Promise.all([
      derive(builder, 'localhost/stand-in/pause:1', { changes: ['ENTRYPOINT ["sleep"]', 'CMD ["infinity"]'] }),
      buildStage(builder, 'iptables').then((from) => imageOf('kube-proxy', undefined, from)),
    ]),
  ]);
  return {
    name,
    extraImages: { controlPlane, everyNode },
    etcd: { imageTag: `${ETCD}-0` },
    dns: { imageTag: `v${COREDNS}` },
    kubelet: { cgroupDriver: 'cgroupfs' },
  };
}
