import type { KubeConfig } from '@kubernetes/client-node';
import type { Command } from 'commander';
import { messageOf } from '../operator/cluster/kube/api-error.ts';
import { KubeClient } from '../operator/cluster/kube/client.ts';
import { InputError } from './files/input-error.ts';

export interface KubeOptions {
  kubeconfig?: string;
  context?: string;
  namespace?: string;
}

/** Adds kubectl's options that select a cluster and a namespace. */
export function withKubeOptions(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig file (default: $KUBECONFIG, or ~/.kube/config)')
    .option('--context <name>', "the kubeconfig's context to use")
    .option('-n, --namespace <name>', "the namespace (default: the context's)");
}

/** The caller closes the client. */
export async function connect(
  options: KubeOptions,
): Promise<{ client: KubeClient; config: KubeConfig; namespace: string }> {
  // Commands that need no cluster do not spend time on loading this.
  const library = await import('./kube-library.ts');
  const config = new library.KubeConfig();
  try {
    if (options.kubeconfig === undefined) config.loadFromDefault();
    else config.loadFromFile(options.kubeconfig);
  } catch (error) {
    throw new InputError(`cannot read the kubeconfig: ${messageOf(error)}`);
  }
  const name = options.context ?? config.getCurrentContext();
  // With no kubeconfig at all, the library invents a context for a server on this machine.
  if (name === 'loaded-context' && config.getCurrentCluster()?.server === 'http://localhost:8080') {
    throw new InputError('no kubeconfig was found: set KUBECONFIG, or give --kubeconfig');
  }
  const context = config.getContextObject(name);
  if (!context) {
    const problem = name ? `has no context "${name}"` : 'has no current context';
    const known = config.getContexts().map((other) => other.name);
    throw new InputError(`the kubeconfig ${problem}; with --context, pick one of: ${known.join(', ') || '(none)'}`);
  }
  config.setCurrentContext(name);
  return { client: KubeClient.from(config), config, namespace: options.namespace ?? context.namespace ?? 'default' };
}
