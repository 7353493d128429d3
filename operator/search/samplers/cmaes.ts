import type { History } from '../history/history.ts';
import { clamp } from '../numerics/statistics.ts';
import type { Random } from '../random-source.ts';
import type { Point } from '../space/space.ts';
import { CmaesReplay } from './cmaes-replay.ts';
import { initialDesign } from './initial-design.ts';
import { sampleRandom } from './random.ts';
import type { SampleContext } from './sampler.ts';

const REPLAYS = new WeakMap<History, CmaesReplay>();

/** An unordered choice is drawn as often as the recent parents had it, or now and then at random. */
function drawChoice(parents: Point[], axis: number, random: Random): number {
  const position = parents[random.int(parents.length + 2)]?.[axis] ?? Number.NaN;
  return Number.isNaN(position) ? random.uniform() : position;
}

/** CMA-ES over the ordered axes. A generation is the next trials that have a result, so none waits for a slow one. */
export function* sampleCmaes(context: SampleContext): Iterable<Point> {
  const { request, history, space, random } = context;
  const replay = REPLAYS.get(history) ?? new CmaesReplay(history, space, request.objectives.length);
  REPLAYS.set(history, replay);
  const [outcomes, prior] = [history.outcomes(replay.run), context.prior.outcomes(replay.run)];
  if (prior.trials.length > 0) yield* initialDesign(context, outcomes, prior) ?? [];
  if (outcomes.successCount === 0 && outcomes.trials.length > 0) yield* sampleRandom(context);

  const { evolution, recentParents } = replay.advance(outcomes, prior);
  while (true) {
    const drawn = evolution.sample(random);
    yield Float64Array.from(space.axes, ({ levels }, i) => {
      const j = replay.ordered.indexOf(i);
      if (j < 0) return drawChoice(recentParents, i, random);
      // With a spread of less than a step, an integer would never change again.
      const margin = levels ? (0.3 * random.normal()) / levels.count : 0;
      return clamp(1 - Math.abs(1 - Math.abs((drawn[j] as number) + margin)), 0, 1);
    });
  }
}
