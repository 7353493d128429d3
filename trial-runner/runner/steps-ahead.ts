import { MAX_AHEAD } from '../protocol/host.ts';
import { type Assignment, isDecisionPoint, type Settings } from '../protocol/orders.ts';

/** How many results after `iteration` are certain to need no checkpoint, decision or stop, whatever their values. */
export function stepsAhead(settings: Settings, { pace }: Assignment, iteration: number): number {
  const { stop, checkpoints, iterations = Infinity } = settings;
  if (stop.length > 0 || checkpoints.atPeak || settings.progress) return 0;
  const isRoutine = (next: number): boolean =>
    next < iterations &&
    !isDecisionPoint(pace, next) &&
    (checkpoints.every === undefined || next % checkpoints.every > 0);
  let ahead = 0;
  while (ahead < MAX_AHEAD && isRoutine(iteration + ahead + 1)) ahead++;
  return ahead;
}
