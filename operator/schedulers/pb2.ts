import { signOf } from '../api/objective.ts';
import { hasEnded, markAt, wasReplacedAt } from '../api/trial.ts';
import type { ExploreRequest } from '../search/contract.ts';
import type { OptionsOf, Scheduler, SchedulerSetup, TrialView } from './contract.ts';
import { mutatedNames, population } from './population.ts';
import { valueAtStart } from './population-intervals.ts';

// Parker-Holder et al. 2020, "Provably Efficient Online Hyperparameter Optimization with Population-Based Bandits".

type Intervals = ExploreRequest['history'];

/** How each member's score changed over each interval, and under which parameters. */
function intervalsOf(members: readonly TrialView[], interval: number, sign: number): Intervals {
  const byName = new Map(members.map((member) => [member.name, member]));
  const intervals = members.flatMap((member) => {
    const { marks = [], exploits = [], exploitCount = 0 } = member.status;
    return marks.flatMap((mark): Intervals => {
      const start = mark.iteration - interval;
      const exploit = exploits.findLast((candidate) => candidate.attempt <= mark.attempt);
      if (!exploit && exploitCount > exploits.length) return [];
      const before = valueAtStart(member, mark, start, byName);
      if (before === undefined || mark.value === undefined) return [];
      const values = exploit?.parameters ?? member.spec.initialParameters ?? member.spec.parameters;
      return [{ iteration: start, values, before: sign * before, after: sign * mark.value }];
    });
  });
  return intervals.sort((a, b) => a.iteration - b.iteration);
}

/** The members as they were at the barrier, since by now some may have continued, finished or been replaced. */
function atBarrier(members: readonly TrialView[], iteration: number): TrialView[] {
  return members.map(({ name, spec, status }) => {
    const replaced = wasReplacedAt(spec, iteration);
    const previous = status.exploits?.at(-2)?.parameters ?? spec.initialParameters;
    return {
      name,
      spec: replaced && previous ? { ...spec, parameters: previous } : spec,
      status: {
        ...status,
        phase: replaced || markAt(status, iteration) ? 'Running' : status.phase,
        marks: status.marks?.filter((mark) => mark.iteration <= iteration),
      },
    };
  });
}

/** Explores with a Gaussian process bandit, fitted to what earlier intervals gained. */
export function pb2(options: OptionsOf<'pb2'>, setup: SchedulerSetup): Scheduler {
  const sign = signOf(setup.objectives[0]);
  return population(options, setup, ({ donor, mark }, random, current) => {
    const { parameters } = setup;
    const members = options.synchronous ? atBarrier(current, mark.iteration) : current;
    const request: ExploreRequest = {
      kind: 'explore',
      parameters,
      mutate: mutatedNames(options, parameters),
      donorValues: donor.spec.parameters,
      history: intervalsOf(members, options.interval, sign),
      pending: members.filter(({ status }) => !hasEnded(status.phase)).map(({ spec }) => spec.parameters),
      iteration: mark.iteration,
      score: sign * (mark.value ?? 0),
      random: random.state(),
    };
    return { kind: 'explore', donor, mark, request };
  });
}
