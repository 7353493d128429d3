import type { Settings } from '../protocol/orders.ts';
import type { RunnerOptions } from './contract.ts';
import type { HostPool } from './host-pool.ts';
import type { Notifier } from './notifier.ts';
import type { VolumeKind } from './volume.ts';

/** What a runner's attempts and tasks share. */
export interface RunnerContext {
  readonly options: RunnerOptions;
  readonly pool: HostPool;
  readonly notifier: Notifier;
  /** The latest settings. They can change, so read them again after each wait. */
  readonly settings: Settings;
  /** `options.started` has resolved. */
  readonly started: boolean;
  /** Creates the shared folder on the first call. */
  openVolume(): VolumeKind;
  /** Whether an attempt here may still be reading that checkpoint. */
  uses(dir: string): boolean;
}
