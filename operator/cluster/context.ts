import type { Logger } from 'pino';
import type { Input } from '../engine/contract.ts';
import type { SidecarConfig } from './config.ts';
import type { KubeClient } from './kube/client.ts';
import type { NodeHealth } from './nodes/node-health.ts';
import type { Owner } from './ownership.ts';
import type { PodCreator } from './pods/pod-creator.ts';

/** What it takes to read and write one experiment's objects. Aborting `signal` stops the requests of `api`. */
export interface RequestContext {
  owner: Owner;
  api: KubeClient;
  signal: AbortSignal;
  log: Logger;
  sidecar: SidecarConfig;
  pods: PodCreator;
}

/** What the parts that run one experiment's pods share. Aborting `signal` stops them too. */
export interface ExperimentContext extends RequestContext {
  /** The pods' tokens are derived from this. */
  key: Buffer;
  epoch: number;
  nodeHealth: NodeHealth;
  /** Passes an input to the experiment's engine. */
  notify(input: Input): void;
  /** Discards the state in memory, so that the experiment is loaded again. */
  fail(error: unknown): void;
}

/** The cluster has a change that the operator's state in memory does not know of. */
export class StaleState extends Error {
  override readonly name = 'StaleState';
}
