import type { Logger } from 'pino';
import type { Input } from '../../engine/contract.ts';
import type { SidecarConfig } from '../config.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Owner } from '../ownership.ts';

/** What all that works for one experiment shares. It ends with `signal`, and so do the requests of `api`. */
export interface Site {
  owner: Owner;
  api: KubeClient;
  signal: AbortSignal;
  log: Logger;
  sidecar: SidecarConfig;
  /** From which the pods' tokens are derived. */
  key: Buffer;
  epoch: number;
  tell(input: Input): void;
  /** Gives up on what is in memory, so that it is read afresh. */
  fail(error: unknown): void;
}

/** The cluster holds something that the operator did not put there. */
export class OutOfDate extends Error {
  override readonly name = 'OutOfDate';
}
