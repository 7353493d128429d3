import type { Values } from '../api/parameter.ts';
import type { SchedulerSpec } from '../api/scheduler.ts';
import { hasEnded } from '../api/trial.ts';
import { pb2Suggest } from '../search/pb2.ts';
import type { Field, Scheduler, Setting } from './contract.ts';
import { mutatedNames, population } from './population.ts';
import { markAt, signOf } from './ranking.ts';

// Parker-Holder et al. 2020, "Provably Efficient Online Hyperparameter Optimization with Population-Based Bandits".

interface Interval {
  iteration: number;
  values: Values;
  before: number;
  after: number;
}

/** What each member's score did over each interval, and under which parameters. */
export function intervalsOf(field: Field, interval: number, sign: number): Interval[] {
  const byName = new Map(field.members.map((member) => [member.name, member]));
  const intervals = field.members.flatMap((member) => {
    const { marks = [], exploits = [], exploitCount = 0 } = member.status;
    return marks.flatMap((mark): Interval[] => {
      const start = mark.iteration - interval;
      const exploit = exploits.findLast((candidate) => candidate.attempt <= mark.attempt);
      if (!exploit && exploitCount > exploits.length) return [];
      const origin = exploit?.donorIteration === start ? byName.get(exploit.donor) : member;
      const before = origin && markAt(origin, start)?.value;
      if (before === undefined || mark.value === undefined) return [];
      const values = exploit?.parameters ?? member.spec.initialParameters ?? member.spec.parameters;
      return [{ iteration: start, values, before: sign * before, after: sign * mark.value }];
    });
  });
  return intervals.sort((a, b) => a.iteration - b.iteration);
}

/** Explores with a Gaussian process bandit over what earlier intervals gained. */
export function pb2(options: NonNullable<SchedulerSpec['pb2']>, setting: Setting): Scheduler {
  const sign = signOf(setting.spec);
  return population(options, setting, (donor, mark, field, random) =>
    pb2Suggest({
      parameters: setting.spec.parameters,
      mutate: mutatedNames(options, setting.spec),
      donorValues: donor.spec.parameters,
      history: intervalsOf(field, options.interval, sign),
      pending: field.members.filter((member) => !hasEnded(member.status.phase)).map((member) => member.spec.parameters),
      iteration: mark.iteration,
      score: sign * (mark.value ?? 0),
      random,
    }),
  );
}
