import type { Values } from '../api/parameter.ts';
import { Configurations } from './history/configurations.ts';
import { seeded } from './random-source.ts';
import { sampleRandom } from './samplers/random.ts';
import type { SampleContext, SearchContext } from './samplers/sampler.ts';
import { learns, SAMPLERS } from './samplers/table.ts';
import { isSame, keyOf } from './space/axis.ts';
import { crossedGrid, type Grid, gridOf } from './space/grid.ts';
import { valueIn } from './space/resolve.ts';
import { type Point, Space } from './space/space.ts';

/** How many of a sampler's candidates may be repeats before the sampler is skipped. */
const MAX_CANDIDATES = 64;
/** Up to this many configurations, an algorithm with no history draws its earlier samples again to avoid them. */
const MAX_REDRAWN_SPACE = 128;

function* firstCandidates(points: Iterable<Point>): Iterable<Point> {
  let count = 0;
  for (const point of points) {
    yield point;
    if (++count === MAX_CANDIDATES) return;
  }
}

/** The sampler's candidates, then random points. */
function* candidates(context: SampleContext): Iterable<Point> {
  const { algorithm } = context.request;
  if (algorithm !== 'grid') yield* firstCandidates(SAMPLERS[algorithm].sample(context));
  yield* firstCandidates(sampleRandom(context));
}

/** The first configuration of a finite space that has not run. */
function firstUnused(space: Space, fixed: Values, used: Configurations): Values | undefined {
  const grid = gridOf(space.parameters.filter(({ name }) => space.free.includes(space.names.indexOf(name))));
  if (!grid) return undefined;
  const cellAt = (index: number): Values => space.decode(space.encode(grid.at(index)));
  return used.firstUnused(keyOf(fixed), Math.min(grid.size, used.size + 1), cellAt);
}

/** When every configuration has run, the sampler's first candidate is repeated. */
function sample(search: SearchContext, index: number, fixed: Values, used: Configurations): Values {
  const { parameters, seed } = search.request;
  const space = new Space(parameters, fixed);
  if (space.free.length === 0) return space.decode(space.encode(fixed));
  let first: Values | undefined;
  for (const point of candidates({ ...search, space, index, random: seeded(seed, 'sample', index) })) {
    const values = space.decode(point);
    if (!used.has(values)) return values;
    first ??= values;
  }
  return firstUnused(space, fixed, used) ?? (first as Values);
}

/** What an algorithm with no history gave the earlier trials, in a space so small that a repeat is likely. */
function redrawn(search: SearchContext, index: number): Configurations {
  const { parameters, initial, number } = search.request;
  const earlier: Values[] = [];
  const names = parameters.filter(({ derived }) => !derived).map(({ name }) => name);
  const used = new Configurations(names, (trial) => earlier[trial] as Values);
  const size = gridOf(parameters)?.size ?? Number.POSITIVE_INFINITY;
  if (size > MAX_REDRAWN_SPACE || number >= size) return used;
  const add = (values: Values): void => used.add(earlier.push(values) - 1, values);
  initial.map((fixed, i) => sample(search, -1 - i, fixed, used)).forEach(add);
  for (let i = 0; i < index; i++) add(sample(search, i, {}, used));
  return used;
}

/** The sampled values that the trials before this one, in the same pass over the grid, were given. */
function sharedSample({ history, request }: SearchContext, cellIndex: number): Values {
  const missing = new Set(request.parameters.filter(({ grid }) => !grid).map(({ name }) => name));
  const shared: [string, Values[string]][] = [];
  for (const trial of history.trials.subarray(Math.max(0, history.size - cellIndex))) {
    if (missing.size === 0) break;
    const values = history.parametersOf(trial);
    for (const name of missing) {
      const value = valueIn(values, name);
      if (value !== undefined && missing.delete(name)) shared.push([name, value]);
    }
  }
  return Object.fromEntries(shared);
}

/** After an edit: the earliest sample that lies in the space, with a cell that it has not run with. */
function missingCell({ history, request: { parameters } }: SearchContext, grid: Grid): Values | undefined {
  const sampled = new Space(parameters.filter((one) => !one.grid));
  function crossed(index: number): Values {
    const own = history.parametersOf(history.trials[Math.floor(index / grid.size)] as number);
    const entries = Object.entries(own).filter(([name]) => sampled.names.includes(name));
    if (sampled.encode(own).filter((position) => !Number.isNaN(position)).length < entries.length) return own;
    const space = new Space(parameters, { ...Object.fromEntries(entries), ...grid.at(index % grid.size) });
    return space.decode(space.encode(own));
  }
  return history.configurations.firstUnused('crossed', history.size * grid.size, crossed);
}

/** The initial points come first. Then each sample is run with every cell of the `grid: true` parameters. */
export function suggestFromSampler(search: SearchContext): Values {
  const { algorithm, number, initial, parameters, edited } = search.request;
  const used = search.history.configurations;
  const given = edited ? edited.given : initial[number];
  if (given) return sample(search, -1 - number, given, used);

  const grid = crossedGrid(parameters);
  const position = Math.max(0, number - (edited?.skipped ?? initial.length));
  if (grid.size === 1)
    return sample(search, position, {}, learns(algorithm) || edited ? used : redrawn(search, position));
  if (edited) return missingCell(search, grid) ?? sample(search, position, grid.at(0), used);
  const cellIndex = position % grid.size;
  const cell = grid.at(cellIndex);
  const shared = sharedSample(search, cellIndex);
  const values = sample(search, Math.floor(position / grid.size), { ...shared, ...cell }, used);
  // A sample that turns a gridded parameter off makes cells equal. All but the first get a sample of their own.
  const first = grid.at(grid.indexOf(values));
  return isSame(first, cell) ? values : sample(search, -1 - number, cell, used);
}
