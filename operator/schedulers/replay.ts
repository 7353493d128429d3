import { CONTINUE, type Schedule, type Scheduler, type SchedulerSetup } from './contract.ts';

/** Retrains one model on a recorded schedule. Each change is an exploit whose donor is the trial itself. */
export function replay(_options: unknown, { schedule }: SchedulerSetup): Scheduler {
  const changes = (): Schedule => schedule().filter((entry) => entry.iteration > 0);
  return {
    decisionPoints: () => ({ at: changes().map((entry) => entry.iteration), checkpoint: true, barrier: true }),
    decide(trial, mark) {
      const [from = Infinity, to = from] = [mark?.iteration, mark?.at?.iteration];
      const change = changes().findLast(({ iteration }) => from <= iteration && iteration <= to);
      return mark && change ? { kind: 'exploit', donor: trial, mark, parameters: change.parameters } : CONTINUE;
    },
  };
}
