import { gather, type Outcome, ranked, succeeded, thinned, usefulPrior } from '../evidence/evidence.ts';
import { type Component, type Dimension, Parzen } from '../numerics/parzen.ts';
import { clamp, deviation } from '../numerics/statistics.ts';
import type { Point, Space } from '../space/space.ts';
import { opening } from './opening.ts';
import type { Task } from './sampler.ts';

const MOST_GOOD = 25;
const MOST_BAD = 500;
const GOOD_SHARE = 0.15;
const DRAWS = 32;
/** The share of trials that search one random branch alone. Otherwise the first branch to do well takes them all. */
const ONE_BRANCH = 0.3;
/** The bad trials' kernels are this much narrower, so that they mark single spots and do not blur the good region. */
const BAD_BANDWIDTH = 0.6;

/** Each axis gets a bandwidth from how far the good trials lie apart on it, with a floor that sinks as trials come in. */
function dimensionsOf(space: Space, good: Outcome[], count: number): Dimension[] {
  return space.axes.map(({ ordered, levels }, i) => {
    if (!ordered) return { categories: levels?.count ?? 1, bandwidth: clamp(2 / (good.length + 2), 0.1, 0.9) };
    const positions = good.map(({ point }) => point[i] as number).filter((position) => !Number.isNaN(position));
    const floor = Math.max(0.01, 1.5 / (count + 2), 0.4 / (levels?.count ?? Number.POSITIVE_INFINITY));
    return { categories: 0, bandwidth: clamp(deviation(positions), floor, 0.5) };
  });
}

/**
 * The multivariate tree-structured Parzen estimator (Bergstra et al. 2011; Falkner et al. 2018): draws from a
 * density over the good trials, and takes the draw that is least likely under a density over the others.
 */
export function sampleTpe(task: Task): Point[] {
  const { request, space, index, random } = task;
  const evidence = gather(request, index);
  const first = opening(task, evidence);
  if (first) return first;

  const { outcomes, running } = evidence;
  let all = ranked([...outcomes, ...usefulPrior(evidence)]);
  if (space.parameters.some(({ when }) => when) && random.uniform() < ONE_BRANCH) {
    const probe = space.snap(space.draw(random));
    all = all.filter(({ point }) => point.every((position, i) => Number.isNaN(position) === Number.isNaN(probe[i])));
    if (all.filter(succeeded).length < 3) return [probe];
  }
  const good = all.slice(0, clamp(Math.ceil(GOOD_SHARE * all.length), 2, MOST_GOOD)).filter(succeeded);
  // Failed trials rank last, and running ones count as bad too, so both push the next trial away.
  const bad = [...thinned(all.slice(good.length), MOST_BAD).map(({ point }) => point), ...running.slice(-MOST_BAD)];

  const dimensions = dimensionsOf(space, good, all.length);
  const anywhere: Component = { centre: new Float64Array(space.axes.length).fill(Number.NaN), weight: 1 };
  const weightAt = (rank: number): number => 2 * (1 - rank / good.length) ** 2;
  const below = new Parzen(dimensions, [
    anywhere,
    ...good.map(({ point }, rank) => ({ centre: point, weight: weightAt(rank) })),
  ]);
  const above = new Parzen(
    dimensions.map((d) => (d.categories ? d : { ...d, bandwidth: d.bandwidth * BAD_BANDWIDTH })),
    [anywhere, ...bad.map((centre) => ({ centre, weight: 1 }))],
  );
  return Array.from({ length: DRAWS }, () => space.snap(below.sample(random)))
    .map((point) => ({ point, ratio: below.logDensity(point) - above.logDensity(point) }))
    .sort((a, b) => b.ratio - a.ratio)
    .map(({ point }) => point);
}
