import type { Observation, SuggestRequest } from '../contract.ts';
import { ascending, quantile } from '../numerics/statistics.ts';
import { seeded } from '../random-source.ts';
import { valueIn } from '../space/resolve.ts';
import { type Point, Space } from '../space/space.ts';
import { projectedValues } from './projection.ts';
import { scalarize } from './scalarize.ts';

const MOST_PRIOR = 60;

export interface Outcome {
  point: Point;
  /** Lower is better, whatever the objectives. Infinity for a failed trial. */
  loss: number;
}

export interface Evidence {
  /** The trials with a loss, in their order. `trial` is the place in the history. */
  outcomes: (Outcome & { trial: number })[];
  /** Where trials are under way with nothing to show yet. */
  running: Point[];
  /** The outcomes of the experiments in `search.warmStart`. */
  prior: Outcome[];
}

/** Undefined when a value lies outside the space, or none lies in it. A missing one is taken to be in the middle. */
function place(space: Space, { parameters }: Observation): Point | undefined {
  const point = space.encode(parameters);
  if (!point.some(Number.isNaN)) return point;
  const outside = space.names.some((name, i) => Number.isNaN(point[i]) && valueIn(parameters, name) !== undefined);
  return outside || point.every(Number.isNaN) ? undefined : space.snap(point);
}

function read(
  trials: Observation[],
  { objectives, parameters, seed }: SuggestRequest,
  aim: number,
): Omit<Evidence, 'prior'> {
  const space = new Space(parameters);
  const projected = projectedValues(trials);
  const outcomes: Evidence['outcomes'] = [];
  const running: Point[] = [];
  const measured: { outcome: Outcome; losses: number[] }[] = [];
  trials.forEach((trial, i) => {
    const point = place(space, trial);
    if (!point) return;
    const losses = objectives.map(({ mode }, j) => {
      const value = (j === 0 ? projected[i] : trial.values?.[j]) ?? Number.NaN;
      return mode === 'max' ? -value : value;
    });
    const outcome = { point, loss: Number.POSITIVE_INFINITY, trial: i };
    const hasValues = losses.length > 0 && losses.every(Number.isFinite);
    if (hasValues) measured.push({ outcome, losses });
    if (hasValues || trial.state === 'failed') outcomes.push(outcome);
    else if (trial.state === 'running') running.push(point);
  });
  const scalars = scalarize(
    measured.map(({ losses }) => losses),
    seeded(seed, 'weights', aim),
  );
  measured.forEach(({ outcome }, i) => {
    outcome.loss = scalars[i] as number;
  });
  return { outcomes, running };
}

/** Several objectives become one loss, with weights that are the same for the same `aim`. */
export function gather(request: SuggestRequest, aim: number): Evidence {
  return { ...read(request.history, request, aim), prior: read(request.prior, request, aim).outcomes };
}

export function succeeded({ loss }: Outcome): boolean {
  return loss < Number.POSITIVE_INFINITY;
}

/** The best first and the failed last. Ties keep their order. */
export function ranked<T extends Outcome>(outcomes: T[]): T[] {
  return outcomes.toSorted((a, b) => a.loss - b.loss || 0);
}

/** An earlier experiment may have measured something else, so only its order counts: it takes on our own losses. */
function rescaled(prior: Outcome[], own: Outcome[]): Outcome[] {
  const losses = ascending(own.filter(succeeded).map(({ loss }) => loss));
  if (losses.length < 2) return prior;
  const last = Math.max(1, prior.length - 1);
  return ranked(prior).map(({ point }, rank) => ({ point, loss: quantile(losses, rank / last) }));
}

/** The earlier experiments' outcomes, of which each success of our own replaces one. */
export function usefulPrior({ prior, outcomes }: Evidence): Outcome[] {
  const room = MOST_PRIOR - outcomes.filter(succeeded).length;
  if (room <= 0) return [];
  const failures = prior.filter((outcome) => !succeeded(outcome)).slice(-Math.ceil(room / 3));
  return [...thinned(rescaled(prior.filter(succeeded), outcomes), room), ...failures];
}

/** At most `limit` outcomes, best first: half are the very best, and the rest are spread evenly over the ranking. */
export function thinned<T extends Outcome>(outcomes: T[], limit: number): T[] {
  const sorted = ranked(outcomes);
  if (sorted.length <= limit) return sorted;
  const best = Math.floor(limit / 2);
  const stride = (sorted.length - best) / (limit - best);
  return Array.from(
    { length: limit },
    (_, i) => sorted[i < best ? i : best + Math.floor((i - best + 0.5) * stride)] as T,
  );
}
