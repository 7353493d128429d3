import { gather, type Outcome, ranked, succeeded } from '../evidence/evidence.ts';
import { Evolution, populationFor } from '../numerics/evolution.ts';
import { clamp } from '../numerics/statistics.ts';
import type { Random } from '../random-source.ts';
import type { Point, Space } from '../space/space.ts';
import { opening } from './opening.ts';
import { sampleRandom } from './random.ts';
import type { Task } from './sampler.ts';

/** Below this spread on every axis, a run has converged and the next one starts. */
const CONVERGED = 1e-6;
/** With several objectives, each run aims at one part of the front for this many generations. */
const GENERATIONS_PER_AIM = 8;

/** A run is rebuilt from the history for each suggestion, so its length is bounded: an update costs d³. */
function generationsPerRun(dimensions: number, objectives: number): number {
  return objectives > 1 ? GENERATIONS_PER_AIM : clamp(Math.floor(5e8 / dimensions ** 3), 20, 500);
}

/** Names have no order to move along, so each is drawn as often as the recent winners had it, or now and then afresh. */
function drawName(winners: Point[], axis: number, random: Random): number {
  const position = winners[random.int(winners.length + 2)]?.[axis] ?? Number.NaN;
  return Number.isNaN(position) ? random.uniform() : position;
}

function replay(
  space: Space,
  ordered: number[],
  start: Point | undefined,
  outcomes: Outcome[],
): { evolution: Evolution; winners: Point[] } {
  const population = populationFor(ordered.length);
  const along = (point: Point): Float64Array => Float64Array.from(ordered, (i) => point[i] as number);
  const fresh = (point: Point): Evolution => new Evolution(along(point).map((at) => (Number.isNaN(at) ? 0.5 : at)));
  const centre = new Float64Array(space.axes.length).fill(0.5);
  let evolution = fresh(start ?? centre);
  let winners: Point[] = [];
  for (let from = 0; from + population <= outcomes.length; from += population) {
    const generation = ranked(outcomes.slice(from, from + population));
    const survivors = generation.filter(succeeded).map(({ point }) => point);
    if (survivors.length === 0) continue;
    // The survivors fill the places of failed trials, so that the mean never moves towards a failure.
    const parents = evolution.weights.map((_, i) => survivors[i % survivors.length] as Point);
    winners = [...parents, ...winners].slice(0, 2 * population);
    if (ordered.length === 0) continue;
    evolution.update(parents.map(along));
    if (ordered.every((_, j) => evolution.spread(j) < CONVERGED)) evolution = fresh(centre);
  }
  return { evolution, winners };
}

/** CMA-ES over the ordered axes. A generation is the next trials to have ended, so none waits for a slow one. */
export function* sampleCmaes(task: Task): Iterable<Point> {
  const { request, space, random } = task;
  const ordered = space.axes.flatMap((axis, i) => (axis.ordered && axis.levels?.count !== 1 ? [i] : []));
  const runLength = populationFor(ordered.length) * generationsPerRun(ordered.length, request.objectives.length);
  const run = Math.floor(request.history.length / runLength);
  const evidence = gather(request, run);
  const { outcomes, prior } = evidence;
  if (prior.length > 0) yield* opening(task, evidence) ?? [];
  if (!outcomes.some(succeeded) && outcomes.length > 0) yield* sampleRandom(task);

  const before = outcomes.filter(({ trial }) => trial < run * runLength).length;
  const [start] = ranked(before > 0 ? outcomes.slice(0, before) : prior).filter(succeeded);
  const { evolution, winners } = replay(space, ordered, start?.point, outcomes.slice(before));
  while (true) {
    const drawn = evolution.sample(random);
    yield Float64Array.from(space.axes, ({ levels }, i) => {
      const j = ordered.indexOf(i);
      if (j < 0) return drawName(winners, i, random);
      // A spread of less than a step would freeze an integer for good.
      const margin = levels ? (0.3 * random.normal()) / levels.count : 0;
      return clamp(1 - Math.abs(1 - Math.abs((drawn[j] as number) + margin)), 0, 1);
    });
  }
}
