import type { Logger } from 'pino';
import type { Input } from '../engine/contract.ts';
import type { SidecarConfig } from './config.ts';
import type { KubeClient } from './kube/client.ts';
import type { Owner } from './ownership.ts';

/** What the parts that work on one experiment share. Aborting `signal` stops them, and the requests of `api`. */
export interface ExperimentContext {
  owner: Owner;
  api: KubeClient;
  signal: AbortSignal;
  log: Logger;
  sidecar: SidecarConfig;
  /** The pods' tokens are derived from this. */
  key: Buffer;
  epoch: number;
  /** Passes an input to the experiment's engine. */
  notify(input: Input): void;
  /** Discards the state in memory, so that the experiment is loaded again. */
  fail(error: unknown): void;
}

/** The cluster has a change that the operator's state in memory does not know of. */
export class StaleState extends Error {
  override readonly name = 'StaleState';
}
