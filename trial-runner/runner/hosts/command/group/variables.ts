import { hostOf } from '../../../../protocol/pod.ts';
import type { Group } from '../../../contract.ts';
import type { Environment } from '../../../environment.ts';

export const LOOPBACK = '127.0.0.1';

/** What tells one pod's command its place in the trial. `gpus` are those of the pod. */
export function rankEnvironment(
  { addresses, port }: Group,
  rank: number,
  { framework, gpus, hostsDir }: { framework: string | undefined; gpus: number; hostsDir: string },
): Environment {
  const [master = ''] = addresses;
  const host = hostOf(master);
  const pods = String(addresses.length);
  // Hugging Face's Trainer joins the others only if this is set, and Lightning then starts no further process.
  const isOneProcess = gpus <= 1 && framework !== 'lightning';
  // Otherwise gloo and NCCL listen on the machine's outside address.
  const loopback = process.platform === 'darwin' ? 'lo0' : 'lo';
  const onLoopback = master === LOOPBACK && { GLOO_SOCKET_IFNAME: loopback, NCCL_SOCKET_IFNAME: loopback };
  return {
    env: {
      TUNELET_PODS: pods,
      // For python/tunelet/_on_ranks.py.
      TUNELET_HOSTS_DIR: hostsDir,
      PET_NNODES: pods,
      PET_NODE_RANK: String(rank),
      PET_MASTER_ADDR: host,
      PET_MASTER_PORT: String(port),
      // `--rdzv-backend=c10d` ranks the nodes by sorting their local addresses, and connects only to the first. By
      // default those are host names, which no DNS knows.
      PET_RDZV_ENDPOINT: `${host}:${port}`,
      PET_LOCAL_ADDR: rank === 0 ? master : `rank-${String(rank).padStart(2, '0')}`,
      MASTER_ADDR: master,
      MASTER_PORT: String(port),
      RANK: String(rank),
      NODE_RANK: String(rank),
      WORLD_SIZE: pods,
    },
    defaults: { PL_TRAINER_NUM_NODES: pods, ...(isOneProcess && { LOCAL_RANK: '0' }), ...onLoopback },
  };
}
