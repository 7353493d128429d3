import type { Command } from 'commander';
import { messageOf } from '../operator/cluster/kube/api-error.ts';
import type { KubeClient } from '../operator/cluster/kube/client.ts';
import { type KubeOptions, selectCluster } from '../operator/cluster/kubeconfig/select.ts';
import { InputError } from './files/input-error.ts';

export type { KubeOptions };

/** Adds kubectl's options that select a cluster and a namespace. */
export function withKubeOptions(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig file (default: $KUBECONFIG, or ~/.kube/config)')
    .option('--context <name>', "the kubeconfig's context to use")
    .option('-n, --namespace <name>', "the namespace (default: the context's)");
}

/** The caller closes the client. */
export async function connect(options: KubeOptions): Promise<{ client: KubeClient; namespace: string }> {
  // Commands that need no cluster do not spend time on loading Node's HTTP code.
  const { KubeClient } = await import('../operator/cluster/kube/client.ts');
  try {
    const { endpoint, namespace } = selectCluster(options);
    return { client: KubeClient.from(endpoint), namespace };
  } catch (error) {
    throw new InputError(messageOf(error));
  }
}
