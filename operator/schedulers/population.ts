import type { Values } from '../api/parameter.ts';
import type { SchedulerSpec } from '../api/scheduler.ts';
import type { Spec } from '../api/spec.ts';
import { hasEnded, isDiverged, isSinceExploit, type Mark } from '../api/trial.ts';
import { type Random, seeded } from '../search/random-source.ts';
import {
  type Field,
  HOLD,
  type Member,
  PAUSE,
  PROCEED,
  type Scheduler,
  type Setting,
  type Verdict,
} from './contract.ts';
import { type Entry, markAt, ranked, signOf } from './ranking.ts';

// Truncation selection from Jaderberg et al. 2017, "Population Based Training of Neural Networks". PBT and PB2 share
// it, and differ in how they explore.

type Options = NonNullable<SchedulerSpec['pb2']>;

export type Explore = (donor: Member, mark: Mark, field: Field, random: Random) => Values;

interface Standing extends Entry {
  /** Where a child could start from. */
  offer?: Mark;
}

const NO_DONOR: Verdict = { kind: 'stop', reason: 'Diverged' };

const awaitsDonor = ({ status }: Member): boolean => isDiverged(status) && !hasEnded(status.phase);

export function mutatedNames(options: Options, spec: Spec): string[] {
  return options.mutate ?? spec.parameters.filter((parameter) => parameter.float).map((parameter) => parameter.name);
}

export function population(options: Options, setting: Setting, explore: Explore): Scheduler {
  const { interval, quantile, synchronous } = options;
  const sign = signOf(setting.spec);
  const last = setting.spec.budget.iterations ?? Infinity;
  const first = Math.max(1, Math.ceil(options.burnIn / interval)) * interval;

  const nextPoint = ({ status }: Member): number =>
    Math.max(first, (Math.floor((status.judged ?? 0) / interval) + 1) * interval);

  const isOffer = (member: Member, mark: Mark | undefined): mark is Mark =>
    mark?.value !== undefined &&
    // A child that began where its donor ended would train past the budget, or past the stop rule.
    mark.iteration < (member.status.phase === 'Succeeded' ? member.status.iteration : last) &&
    isSinceExploit(member.spec, mark) &&
    (member.status.checkpoints ?? []).some(
      (kept) => kept.attempt === mark.attempt && kept.iteration === mark.iteration,
    );

  function select(member: Member, iteration: number, standings: Standing[], field: Field): Verdict | undefined {
    const order = ranked(standings);
    const share = Math.min(Math.ceil(order.length * quantile), Math.floor(order.length / 2));
    const place = order.findIndex((standing) => standing.member === member);
    if (place < 0 || share === 0 || (place < order.length - share && !isDiverged(member.status))) return undefined;
    // Each exploit starts later than the one before it, so a trial cannot be sent back for ever.
    const floor = member.spec.restore?.iteration ?? 0;
    const donors = order.slice(0, share).filter(({ offer }) => (offer?.iteration ?? 0) > floor);
    if (donors.length === 0) return undefined;
    const random = seeded(setting.seed, 'exploit', member.spec.number, iteration, floor);
    const { member: donor, offer: mark } = donors[random.int(donors.length)] as Required<Standing>;
    return { kind: 'exploit', donor, mark, parameters: explore(donor, mark, field, random) };
  }

  function atBarrier(member: Member, iteration: number, field: Field): Verdict | undefined {
    const standings: Standing[] = [];
    for (const other of field.members) {
      const mark = markAt(other, iteration);
      // One that was replaced at this barrier ranked among the worst, whether or not its mark was stored.
      const replaced = other.spec.restore?.iteration === iteration;
      const diverged = awaitsDonor(other) && nextPoint(other) === iteration;
      if (replaced || diverged) standings.push({ member: other, score: -Infinity });
      else if (mark?.value !== undefined) {
        standings.push({ member: other, score: sign * mark.value, offer: isOffer(other, mark) ? mark : undefined });
      } else if (!mark && !hasEnded(other.status.phase) && (other.status.judged ?? 0) < iteration) return HOLD;
    }
    return field.complete ? select(member, iteration, standings, field) : HOLD;
  }

  /** Members are compared at the same iteration where they have passed it, since the leaders would otherwise always win. */
  function onArrival(member: Member, iteration: number, field: Field): Verdict | undefined {
    const standings = field.members.flatMap((other): Standing[] => {
      if (awaitsDonor(other)) return [{ member: other, score: -Infinity }];
      if (other.status.phase === 'Failed' || other.status.phase === 'Stopped') return [];
      const marks = other.status.marks ?? [];
      const mark = marks.findLast((candidate) => candidate.iteration <= iteration);
      if (mark?.value === undefined) return [];
      const offer = isOffer(other, mark) ? mark : marks.findLast((candidate) => isOffer(other, candidate));
      return [{ member: other, score: sign * mark.value, offer }];
    });
    return select(member, iteration, standings, field);
  }

  function replaceDiverged(member: Member, field: Field): Verdict {
    const next = nextPoint(member);
    if (quantile === 0 || (synchronous && next >= last)) return NO_DONOR;
    if (synchronous) return atBarrier(member, next, field) ?? NO_DONOR;
    const hope = !field.complete || field.members.some(({ status }) => !hasEnded(status.phase) && !isDiverged(status));
    return onArrival(member, Infinity, field) ?? (hope ? HOLD : NO_DONOR);
  }

  /** A member that gives way is judged when its turn comes again: more is known then, and it restarts anyway. */
  function givesWay(member: Member, iteration: number, field: Field): boolean {
    const paused = member.status.phase === 'Paused';
    if (paused && field.full) return true;
    return field.members.some(
      (other) => other !== member && other.status.iteration < iteration && field.isQueued(other),
    );
  }

  return {
    // A child gets its donor's weights as they are now, so a peak that has since been lost must not rank them.
    pace: () => ({ every: interval, from: first, checkpoint: true, barrier: synchronous, latest: true }),
    judge(member, mark, field) {
      if (!mark) return replaceDiverged(member, field);
      if (synchronous) return atBarrier(member, mark.iteration, field) ?? PROCEED;
      if (givesWay(member, mark.iteration, field)) return PAUSE;
      return onArrival(member, mark.iteration, field) ?? PROCEED;
    },
  };
}
