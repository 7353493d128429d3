import { join } from 'node:path';
import { TOOLS } from '../../scripts/paths.ts';

/** The cluster's own folder. Its node sees it at the same path. A checkout has one cluster at a time. */
export const STATE = join(TOOLS, 'cluster');
/** Reaches the API server from this machine. */
export const KUBECONFIG = join(STATE, 'kubeconfig');

/** What a later process needs to find a running cluster. */
export interface Handle {
  backend: 'kind' | 'native';
  /** The container of the node, or the process that holds its namespaces. */
  id: string;
  /** The folder of kubectl and helm, when they are not on PATH. */
  programs?: string;
}

/** One way to run a one-node Kubernetes. Everything else is built on these calls, and is the same for both backends. */
export interface Backend {
  /** Why it cannot run on this machine, if it cannot. */
  whyUnavailable(): Promise<string | undefined>;
  /** Installs the programs that it needs. */
  install(): Promise<void>;
  /** Starts the node and writes `KUBECONFIG`. The cluster outlives this process. */
  start(): Promise<Handle>;
  isRunning(handle: Handle): Promise<boolean>;
  /** The command line that runs `argv` on the node, where pods' addresses are reachable and `kubectl` works. */
  onNode(handle: Handle, argv: string[]): string[];
  setApiServer(handle: Handle, running: boolean): Promise<void>;
  stop(handle: Handle): Promise<void>;
  builder: Builder;
}

export interface Builder {
  /** Builds with the usual `build` arguments. */
  build(args: string[]): Promise<void>;
  /** Writes an image into a tar file under the given name. */
  save(id: string, name: string, archive: string): Promise<void>;
}

/** Stricter than the default, as on OpenShift, so that the tests prove the chart's roles there too. */
export const ADMISSION_PLUGINS = 'OwnerReferencesPermissionEnforcement';
