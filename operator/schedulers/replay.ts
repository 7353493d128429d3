import { PROCEED, type Scheduler, type Setting } from './contract.ts';

/** Retrains one model on a recorded schedule. Each change is an exploit whose donor is the trial itself. */
export function replay(_options: unknown, { schedule }: Setting): Scheduler {
  const changes = schedule.filter((entry) => entry.iteration > 0);
  return {
    pace: () => ({ at: changes.map((entry) => entry.iteration), checkpoint: true, barrier: true }),
    judge(member, mark) {
      const change = changes.findLast((entry) => entry.iteration === mark?.iteration);
      return mark && change ? { kind: 'exploit', donor: member, mark, parameters: change.parameters } : PROCEED;
    },
  };
}
