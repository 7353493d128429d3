import type { OptionsOf, Scheduler, SchedulerSetup } from './contract.ts';
import { BEYOND_ANY_BUDGET, rungIterations } from './rungs.ts';

/** By default a trial has at most five decision points, since each may cost a restart. */
const SHORTEST_SHARE = 1 / 20;

/** Its decisions are made together with the search's, in ../search/forecast. */
export function auto({ minIterations }: OptionsOf<'auto'>, { initialIterations = 1 }: SchedulerSetup): Scheduler {
  const first = minIterations ?? Math.ceil(initialIterations * SHORTEST_SHARE);
  const at = rungIterations(first, 2, BEYOND_ANY_BUDGET);
  return { decisionPoints: () => ({ at, checkpoint: false, checkpointIfPossible: true, barrier: false }) };
}
