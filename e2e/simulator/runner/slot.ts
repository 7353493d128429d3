import type { Assignment, Settings } from '../../../trial-runner/protocol/orders.ts';
import type { AttemptTruth } from '../history.ts';
import type { Stage } from '../timing.ts';
import type { Steps } from './coroutine.ts';
import type { Halts } from './halts.ts';

/** The attempt, as its training sees it. */
export interface Slot {
  readonly assignment: Assignment;
  readonly halts: Halts;
  readonly settings: Settings;
  readonly truth: AttemptTruth;
  readonly connected: boolean;
  /** Decision points up to this one have had their decision. */
  readonly judged: number;
  /** Gives the time that the stage needs. With a limit, it waits no longer than that. */
  spend(stage: Stage, limitMs?: number): Steps<number>;
  /** Ends early when an order comes. */
  waitForOrder(milliseconds: number): Steps;
  stepped(seconds: number): void;
  sendReport(): void;
}
