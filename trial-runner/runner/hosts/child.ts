import type { Child } from '../contract.ts';

/** What both of our spawners' children can do beyond the runner's needs. */
export interface ManagedChild extends Child {
  /** Stops or resumes reading its output, so that a flood makes it wait. A kill resumes for good. */
  throttle(paused: boolean): void;
  /** Makes what it wrote under `dir` readable and deletable by any user. */
  share(dir: string): Promise<void>;
}
