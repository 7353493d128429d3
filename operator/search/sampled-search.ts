import type { Values } from '../api/parameter.ts';
import type { SuggestRequest } from './contract.ts';
import { seeded } from './random-source.ts';
import { sampleRandom } from './samplers/random.ts';
import type { Task } from './samplers/sampler.ts';
import { learns, SAMPLERS } from './samplers/table.ts';
import { isSame } from './space/axis.ts';
import { crossedGrid, gridOf } from './space/grid.ts';
import { valueIn } from './space/resolve.ts';
import { type Point, Space } from './space/space.ts';

/** How many of a sampler's offers may be repeats before it is passed over. */
const OFFERS = 64;
/** Up to this many configurations, an algorithm with no history draws its earlier samples again to avoid them. */
const REDRAWN_SPACE = 128;

function* firstOffers(points: Iterable<Point>): Iterable<Point> {
  let count = 0;
  for (const point of points) {
    yield point;
    if (++count === OFFERS) return;
  }
}

/** The sampler's offers, then random points, then enough of a finite space in order to hold an unused point. */
function* candidates(task: Task, used: number): Iterable<Point> {
  const { request, space } = task;
  if (request.algorithm !== 'grid') yield* firstOffers(SAMPLERS[request.algorithm].sample(task));
  yield* firstOffers(sampleRandom(task));
  const grid = gridOf(space.parameters.filter(({ name }) => space.free.includes(space.names.indexOf(name))));
  for (let index = 0; grid && index < Math.min(grid.size, used + 1); index++) yield space.encode(grid.at(index));
}

/** When every configuration has run, the sampler's first wish is repeated. */
function sample(request: SuggestRequest, index: number, fixed: Values, earlier: Values[]): Values {
  const space = new Space(request.parameters, fixed);
  if (space.free.length === 0) return space.decode(space.encode(fixed));
  const task = { request, space, index, random: seeded(request.seed, 'sample', index) };
  let first: Values | undefined;
  for (const point of candidates(task, earlier.length)) {
    const values = space.decode(point);
    const repeats = (other: Values): boolean =>
      space.names.every((name) => isSame(valueIn(values, name), valueIn(other, name)));
    if (!earlier.some(repeats)) return values;
    first ??= values;
  }
  return first as Values;
}

/** What an algorithm with no history gave the earlier trials, where a repeat is likely enough to be worth knowing. */
function redrawn(request: SuggestRequest, index: number): Values[] {
  const size = gridOf(request.parameters)?.size ?? Number.POSITIVE_INFINITY;
  if (size > REDRAWN_SPACE || request.number >= size) return [];
  const earlier = request.initial.map((fixed, i) => sample(request, -1 - i, fixed, []));
  for (let i = 0; i < index; i++) earlier.push(sample(request, i, {}, earlier));
  return earlier;
}

/** The sampled values that the trials before this one, in the same pass over the grid, were given. */
function sharedSample({ history, parameters }: SuggestRequest, cellIndex: number): Values {
  const pass = history.slice(Math.max(0, history.length - cellIndex));
  return Object.fromEntries(
    parameters.flatMap(({ name, grid }) => {
      const value = grid
        ? undefined
        : pass.map((trial) => valueIn(trial.parameters, name)).find((v) => v !== undefined);
      return value === undefined ? [] : [[name, value]];
    }),
  );
}

/** The initial points come first. Then each sample is run with every cell of the `grid: true` parameters. */
export function suggestFromSampler(request: SuggestRequest): Values {
  const { number, initial, parameters } = request;
  const earlier = request.history.map((trial) => trial.parameters);
  const given = initial[number];
  if (given) return sample(request, -1 - number, given, earlier);

  const grid = crossedGrid(parameters);
  const position = number - initial.length;
  if (grid.size === 1) {
    return sample(request, position, {}, learns(request.algorithm) ? earlier : redrawn(request, position));
  }
  const cellIndex = position % grid.size;
  const cell = grid.at(cellIndex);
  const shared = sharedSample(request, cellIndex);
  const values = sample(request, Math.floor(position / grid.size), { ...shared, ...cell }, earlier);
  // A sample that turns a gridded parameter off makes cells alike. All but the first get a sample of their own.
  const first = grid.at(grid.indexOf(values));
  return isSame(first, cell) ? values : sample(request, -1 - number, cell, earlier);
}
