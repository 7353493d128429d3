import { bestFirst, type Scored, signOf } from '../api/objective.ts';
import type { Parameter } from '../api/parameter.ts';
import {
  checkpointAt,
  hasEnded,
  isDiverged,
  isSameCheckpoint,
  isSinceExploit,
  type Mark,
  markAt,
  needsDonor,
  wasReplacedAt,
} from '../api/trial.ts';
import { pick, type Random, seeded } from '../search/random-source.ts';
import {
  CONTINUE,
  type Decision,
  type Donation,
  type ExperimentView,
  type OptionsOf,
  PAUSE,
  type Scheduler,
  type SchedulerSetup,
  type TrialView,
  WAIT,
} from './contract.ts';
import { intervalsOf, valueAtStart } from './population-intervals.ts';

// Truncation selection from Jaderberg et al. 2017, "Population Based Training of Neural Networks". PBT and PB2 share
// it, and differ in how they explore.

type Options = OptionsOf<'pb2'> & Pick<OptionsOf<'pbt'>, 'intervalGrowth' | 'rankBy'>;

/** Picks the child's parameters. */
export type Explore = (donation: Donation, random: Random, members: readonly TrialView[]) => Decision;

interface Ranked extends Scored {
  /** Absent when it has no checkpoint that a child could start from. */
  donation?: Donation;
}

const NO_DONOR: Decision = { kind: 'stop', reason: 'Diverged' };
/** How often a crashing member starts from the same iteration with new parameters, when no later one is left. */
const MOST_LAST_CHANCES = 5;

/** A clock can jump past more decision points than a status lists. */
const lastPoint = ({ status }: TrialView): number => Math.max(status.judged ?? 0, status.marks?.at(-1)?.iteration ?? 0);
const rankedLast = ({ spec }: TrialView): Ranked => ({ trial: spec.number, score: -Infinity });

export function mutatedNames({ mutate }: Options, parameters: Parameter[]): string[] {
  return mutate ?? parameters.filter((parameter) => parameter.float).map((parameter) => parameter.name);
}

/** Whether a child can start from the member's checkpoint at that mark. */
export function canDonate({ spec, status }: TrialView, mark: Mark, { iterations = Infinity }: ExperimentView): boolean {
  const checkpoint = checkpointAt(mark);
  return (
    mark.value !== undefined &&
    // A child that started where its donor finished would train past the budget, or past the stop rule.
    checkpoint.iteration < (status.phase === 'Succeeded' ? status.iteration : iterations) &&
    isSinceExploit(spec, mark) &&
    (status.checkpoints ?? []).some((kept) => isSameCheckpoint(kept, checkpoint))
  );
}

/** A member that frees its slot is compared when its turn comes again: more is known then, and it restarts anyway. */
function shouldFreeSlot(member: TrialView, iteration: number, experiment: ExperimentView): boolean {
  if (member.status.phase === 'Paused' && experiment.allSlotsTaken) return true;
  return experiment
    .trials()
    .some((other) => other.name !== member.name && other.status.iteration < iteration && experiment.isQueued(other));
}

export function population(options: Options, setup: SchedulerSetup, explore: Explore): Scheduler {
  const { quantile, synchronous } = options;
  const sign = signOf(setup.objectives[0]);
  const intervals = intervalsOf(options);
  const nextDecisionPoint = ({ status }: TrialView): number => intervals.after(status.judged ?? 0);

  /** By improvement alone the worst members would win, since they have most to gain. So it is added to the value. */
  function scorer(experiment: ExperimentView): (member: TrialView, mark: Mark) => number {
    if (options.rankBy !== 'Improvement') return (_, { value = 0 }) => sign * value;
    const byName = new Map(experiment.trials().map((member) => [member.name, member]));
    return (member, mark) => {
      const { value = 0 } = mark;
      return sign * (2 * value - (valueAtStart(member, mark, intervals.before(mark.iteration), byName) ?? value));
    };
  }

  /** Undefined until every member has arrived. */
  function rankAtBarrier(iteration: number, experiment: ExperimentView): Ranked[] | undefined {
    if (!experiment.allCreated) return undefined;
    const ranking: Ranked[] = [];
    const scoreOf = scorer(experiment);
    for (const member of experiment.trials()) {
      const { spec, status } = member;
      const mark = markAt(status, iteration);
      // One that was replaced at this barrier ranked among the worst, whether or not its mark was stored.
      const replaced = wasReplacedAt(spec, iteration);
      const lost = needsDonor(status) && nextDecisionPoint(member) === iteration;
      if (replaced || lost) ranking.push(rankedLast(member));
      else if (mark?.value !== undefined) {
        const donation = canDonate(member, mark, experiment) ? { donor: member, mark } : undefined;
        ranking.push({ trial: spec.number, score: scoreOf(member, mark), donation });
      } else if (!mark && !hasEnded(status.phase) && lastPoint(member) < iteration) return undefined;
    }
    return ranking.sort(bestFirst);
  }

  /** Members are compared at the same iteration where they have passed it, since those ahead would otherwise always win. */
  function rankOnArrival(iteration: number, experiment: ExperimentView): Ranked[] {
    const scoreOf = scorer(experiment);
    const ranking = experiment.trials().flatMap((member): Ranked[] => {
      const { phase, marks = [] } = member.status;
      if (needsDonor(member.status)) return [rankedLast(member)];
      const mark = marks.findLast((candidate) => candidate.iteration <= iteration);
      if (phase === 'Failed' || phase === 'Stopped' || mark?.value === undefined) return [];
      const usable = (candidate: Mark): boolean => canDonate(member, candidate, experiment);
      const saved = usable(mark) ? mark : marks.findLast(usable);
      return [
        { trial: member.spec.number, score: scoreOf(member, mark), donation: saved && { donor: member, mark: saved } },
      ];
    });
    return ranking.sort(bestFirst);
  }

  // All the members that wait at one iteration share its ranking.
  const rankings = new WeakMap<ExperimentView, Map<number, Ranked[] | undefined>>();
  function rankAt(iteration: number, experiment: ExperimentView): Ranked[] | undefined {
    const known = rankings.get(experiment) ?? new Map<number, Ranked[] | undefined>();
    rankings.set(experiment, known);
    if (!known.has(iteration))
      known.set(iteration, (synchronous ? rankAtBarrier : rankOnArrival)(iteration, experiment));
    return known.get(iteration);
  }

  /** An exploit for a member in the worst quantile. Undefined when it is not in it, or there is no donor. */
  function select(member: TrialView, iteration: number, experiment: ExperimentView): Decision | undefined {
    const ranking = rankAt(iteration, experiment);
    if (!ranking) return WAIT;
    const { number, restore } = member.spec;
    const share = Math.min(Math.ceil(ranking.length * quantile), Math.floor(ranking.length / 2));
    const rank = ranking.findIndex(({ trial }) => trial === number);
    if (rank < 0 || (rank < ranking.length - share && !needsDonor(member.status))) return undefined;
    // Each exploit starts later than the one before it, so a trial cannot be sent back for ever.
    const previous = restore?.iteration ?? 0;
    const donations = ranking
      .slice(0, share)
      .flatMap(({ donation }) => (donation && donation.mark.iteration > previous ? [donation] : []));
    if (donations.length === 0) return undefined;
    const random = seeded(setup.seed, 'exploit', number, iteration, previous);
    return explore(pick(donations, random), random, experiment.trials());
  }

  /**
   * A member that was replaced at the last decision point has no checkpoint of its own there. If only such members have
   * finished, the best of them gives its parameters, and a member that crashed gives the weights that it saved before.
   */
  function withSoundParameters(experiment: ExperimentView): Donation[] {
    const members = experiment.trials();
    const scoreOf = ({ status }: TrialView): number => (status.value === undefined ? -Infinity : sign * status.value);
    const [best] = members.filter(({ status }) => status.phase === 'Succeeded').sort((a, b) => scoreOf(b) - scoreOf(a));
    if (!best) return [];
    return members.flatMap((member) => {
      const mark = member.status.marks?.findLast((candidate) => canDonate(member, candidate, experiment));
      return mark ? { donor: { ...member, spec: { ...member.spec, parameters: best.spec.parameters } }, mark } : [];
    });
  }

  /** The others have ended. A member that crashed after the last decision point starts again from the best of them. */
  function lastChance(member: TrialView, experiment: ExperimentView): Decision {
    const { spec, status } = member;
    const previous = spec.restore?.iteration ?? 0;
    const chances = status.exploits?.filter(({ donorIteration }) => donorIteration === previous).length ?? 0;
    const isUsable = ({ mark }: Donation): boolean => {
      const { iteration } = checkpointAt(mark);
      return iteration > previous || (iteration === previous && chances < MOST_LAST_CHANCES);
    };
    const donations = rankOnArrival(Infinity, experiment).flatMap((ranked) => ranked.donation ?? []);
    const donation = donations.find(isUsable) ?? withSoundParameters(experiment).find(isUsable);
    if (!donation) return NO_DONOR;
    const random = seeded(setup.seed, 'lastChance', spec.number, previous, chances);
    return explore(donation, random, experiment.trials());
  }

  function findDonor(member: TrialView, experiment: ExperimentView): Decision {
    if (quantile === 0) return NO_DONOR;
    const next = nextDecisionPoint(member);
    if (synchronous && next < (experiment.iterations ?? Infinity)) return select(member, next, experiment) ?? NO_DONOR;
    const diverged = isDiverged(member.status);
    if (synchronous && diverged) return NO_DONOR;
    const selected = synchronous ? undefined : select(member, Infinity, experiment);
    if (selected) return selected;
    const donorMayCome =
      !experiment.allCreated ||
      experiment.trials().some(({ status }) => !hasEnded(status.phase) && !needsDonor(status));
    if (donorMayCome) return WAIT;
    return diverged ? NO_DONOR : lastChance(member, experiment);
  }

  return {
    // A child gets its donor's weights as they are now, so a peak that has since been lost must not rank them.
    decisionPoints: () => ({ ...intervals.points, checkpoint: true, barrier: synchronous, latest: true }),
    decide(member, mark, experiment) {
      if (!mark) return findDonor(member, experiment);
      if (!synchronous && shouldFreeSlot(member, mark.iteration, experiment)) return PAUSE;
      return select(member, mark.iteration, experiment) ?? CONTINUE;
    },
  };
}
