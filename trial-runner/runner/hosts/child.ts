import type { Child } from '../contract.ts';

/** A process that is stuck in a driver or a file system outlives SIGKILL. After this long it is left behind. */
export const UNKILLABLE_SECONDS = 60;

/** What the children of both spawners can do in addition to `Child`. */
export interface ManagedChild extends Child {
  /**
   * Stops or resumes reading its output, so that a flood makes it wait. After a kill, reading is never paused again.
   */
  throttle(paused: boolean): void;
  /** Makes what it wrote under `dir` readable and deletable by any user. */
  share(dir: string): Promise<void>;
}
