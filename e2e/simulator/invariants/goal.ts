import { traitsOf } from '../../../operator/api/scheduler.ts';
import { invariant, type World } from '../world.ts';

/** Under `onGoal: Finish`, no scheduler stops or replaces a trial that has reached the goal, and nor does the goal. */
export function checkGoal({ experiment, history, trials }: World): void {
  const { objectives, scheduler } = experiment.spec;
  if (objectives[0]?.onGoal !== 'Finish') return;
  for (const [number, { exploits }] of history.finishers) {
    if (history.deleted.has(number)) continue;
    const { phase, reason, exploitCount = 0 } = trials.get(number)?.status ?? {};
    invariant(
      phase !== 'Stopped' || (reason !== 'Outperformed' && reason !== 'GoalReached'),
      () => `trial ${number} reached the goal, and was stopped as ${reason} before its end`,
    );
    invariant(
      exploitCount === exploits || !traitsOf(scheduler).population,
      () => `trial ${number} reached the goal, and was replaced before its end`,
    );
  }
}
