import type { KubeConfig } from '@kubernetes/client-node';
import { Exec } from '@kubernetes/client-node/dist/exec.js';
import type { Connection } from '../../operator/cluster/kube/connection.ts';

/** The library's `kubectl exec`, with the same server, proxy and credentials as every other request. */
export function execOn(connection: Connection): Exec {
  const config: Pick<KubeConfig, 'getCurrentCluster' | 'applyToHTTPSOptions'> = {
    getCurrentCluster: () => ({ name: '', server: connection.server, skipTLSVerify: false }),
    applyToHTTPSOptions: async (options) => void Object.assign(options, await connection.requestOptions()),
  };
  return new Exec(config as KubeConfig);
}
