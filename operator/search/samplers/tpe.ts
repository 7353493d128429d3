import type { Outcomes } from '../history/outcomes.ts';
import { type Outcome, type Ranking, rankingOf, subsample, succeeded, top } from '../history/ranking.ts';
import { usefulPrior } from '../history/warm-start.ts';
import { type Component, type Dimension, Parzen } from '../numerics/parzen.ts';
import { clamp, deviation } from '../numerics/statistics.ts';
import type { Point, Space } from '../space/space.ts';
import { initialDesign } from './initial-design.ts';
import type { SampleContext } from './sampler.ts';

const MAX_GOOD = 25;
const MAX_BAD = 500;
const GOOD_SHARE = 0.15;
const DRAWS = 32;
/** The share of trials that search one random branch alone. Otherwise the first good branch would get them all. */
const ONE_BRANCH_SHARE = 0.3;
/** The bad trials' kernels are this much narrower, so that they mark single spots and do not blur the good region. */
const BAD_BANDWIDTH = 0.6;

/** An axis's bandwidth is the spread of the good trials on it, with a minimum that falls as trials are added. */
function dimensionsOf(space: Space, good: Outcome[], count: number): Dimension[] {
  return space.axes.map(({ ordered, levels }, i) => {
    if (!ordered) return { categories: levels?.count ?? 1, bandwidth: clamp(2 / (good.length + 2), 0.1, 0.9) };
    const positions = good.map(({ point }) => point[i] as number).filter((position) => !Number.isNaN(position));
    const floor = Math.max(0.01, 1.5 / (count + 2), 0.4 / (levels?.count ?? Number.POSITIVE_INFINITY));
    return { categories: 0, bandwidth: clamp(deviation(positions), floor, 0.5) };
  });
}

/** The outcomes together with those of a warm start. With `branch`, only those that have its active parameters. */
function rankAll(outcomes: Outcomes, prior: Outcome[], branch?: Point): Ranking {
  const own = branch ? outcomes.rankingOnBranch(branch) : outcomes.ranking();
  const isOnBranch = ({ point }: Outcome): boolean =>
    !branch || point.every((position, i) => Number.isNaN(position) === Number.isNaN(branch[i]));
  return prior.length === 0 ? own : rankingOf([...top(own, own.size), ...prior.filter(isOnBranch)]);
}

/**
 * The multivariate tree-structured Parzen estimator (Bergstra et al. 2011; Falkner et al. 2018): draws from a
 * density over the good trials, and takes the draw that is least likely under a density over the others.
 */
export function sampleTpe(context: SampleContext): Point[] {
  const { space, index, random } = context;
  const [outcomes, prior] = [context.history.outcomes(index), context.prior.outcomes(index)];
  const initial = initialDesign(context, outcomes, prior);
  if (initial) return initial;

  const branch = space.hasBranches && random.uniform() < ONE_BRANCH_SHARE ? space.snap(space.draw(random)) : undefined;
  const all = rankAll(outcomes, usefulPrior(prior, outcomes), branch);
  const best = top(all, MAX_GOOD).filter(succeeded);
  if (branch && best.length < 3) return [branch];
  const good = best.slice(0, Math.max(2, Math.ceil(GOOD_SHARE * all.size)));
  // Failed trials rank last, and running ones count as bad too, so both push the next trial away.
  const bad = [...subsample(all, MAX_BAD, good.length).map(({ point }) => point), ...outcomes.lastRunning(MAX_BAD)];

  const dimensions = dimensionsOf(space, good, all.size);
  const uniform: Component = { centre: new Float64Array(space.axes.length).fill(Number.NaN), weight: 1 };
  const weightAt = (rank: number): number => 2 * (1 - rank / good.length) ** 2;
  const goodDensity = new Parzen(dimensions, [
    uniform,
    ...good.map(({ point }, rank) => ({ centre: point, weight: weightAt(rank) })),
  ]);
  const badDensity = new Parzen(
    dimensions.map((d) => (d.categories ? d : { ...d, bandwidth: d.bandwidth * BAD_BANDWIDTH })),
    [uniform, ...bad.map((centre) => ({ centre, weight: 1 }))],
  );
  return Array.from({ length: DRAWS }, () => space.snap(goodDensity.sample(random)))
    .map((point) => ({ point, ratio: goodDensity.logDensity(point) - badDensity.logDensity(point) }))
    .sort((a, b) => b.ratio - a.ratio)
    .map(({ point }) => point);
}
