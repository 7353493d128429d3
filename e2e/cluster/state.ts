import { join, relative } from 'node:path';
import { TOOLS } from '../../scripts/paths.ts';
import type { Engines } from './docker/engines.ts';

/** The cluster's own folder. A checkout has one cluster at a time. */
export const STATE = join(TOOLS, 'cluster');
/** Reaches the API server from this machine. */
export const KUBECONFIG = join(STATE, 'kubeconfig');

/** Where every node sees a path inside the cluster's folder. */
export const pathOnNodes = (path: string): string => join('/cluster', relative(STATE, path));

/** What a later process needs to find a cluster, and to stop it. */
export interface Handle {
  /** The name of its Docker network, and the prefix of its containers' names. */
  name: string;
  nodeCount: number;
  engines: Engines;
  /** Build arguments that replace base images, where those cannot be pulled. */
  baseImages: Record<string, string>;
  /** The folder of kubectl and helm, when they are not on PATH. */
  programs?: string;
}
