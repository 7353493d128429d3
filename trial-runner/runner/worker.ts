import type { Notice } from '../protocol/notices.ts';
import type { Settings } from '../protocol/orders.ts';
import type { RunnerOptions } from './contract.ts';
import type { HostPool } from './host-pool.ts';
import type { VolumeKind } from './volume.ts';

/** What a runner's attempts and tasks share. */
export interface Worker {
  readonly options: RunnerOptions;
  readonly pool: HostPool;
  /** The latest, so read them anew after each wait. */
  readonly settings: Settings;
  readonly connected: boolean;
  /** `options.started` has settled. */
  readonly started: boolean;
  /** Makes the shared folder, once. */
  openVolume(): VolumeKind;
  /** Whether an attempt here has loaded that checkpoint, and has none of its own yet. */
  uses(dir: string): boolean;
  send(notice: Notice): void;
  /** Says it once for each `key`, which is by default the message. */
  warn(warning: { trial?: number; reason: string; message: string }, key?: string): void;
}
