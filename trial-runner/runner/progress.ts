import * as z from 'zod';
import type { Position } from '../protocol/layout.ts';
import { REPORT_BOUNDS, type Report, reportSchema } from '../protocol/notices.ts';
import type { Settings } from '../protocol/orders.ts';
import { type Metrics, numberOf } from './flatten.ts';

const { iteration, values, peak, curve, marks } = reportSchema.shape;

/** A summary of all results so far. A manifest stores it, so a resumed trial continues as if it had not stopped. */
export const progressSchema = z.object({
  /** It never falls, whatever the clock does. */
  iteration,
  /** Under a clock: the results before the latest in this iteration, the results in all, and the clock's last value. */
  part: iteration.optional(),
  results: z.int().min(0).optional(),
  clock: z.number().optional(),
  /** The latest result did not have the first objective. */
  unscored: z.boolean().optional(),
  /** The time spent inside all the steps that trained this model, including a donor's. */
  totalSeconds: z.number().min(0),
  metrics: z.array(z.tuple([z.string().max(REPORT_BOUNDS.metricName), z.number()])).max(REPORT_BOUNDS.metrics),
  values,
  peak,
  /** The first objective has had `seen` values, and `points` holds every `stride`th of them. */
  curve: z.object({ points: curve, latest: curve.element.optional(), stride: z.int().min(1), seen: z.int().min(0) }),
  marks,
  /** The decision points up to this iteration are in `marks` or `pending`. Absent in manifests that predate clocks. */
  reached: iteration.optional(),
  /** Decision points that the trial has passed, and will report together with its next checkpoint. */
  pending: z
    .array(marks.element.pick({ iteration: true, value: true, scoredAt: true }))
    .max(REPORT_BOUNDS.marks)
    .optional(),
  /** For each stop rule, the latest values that its plateau test needs. A spec lists up to 32, and a goal adds one. */
  windows: z.array(z.array(z.number()).max(1000)).max(33),
  /** Why the latest result ended the trial. A larger budget does not change that. */
  finish: z.object({ reason: z.enum(['StopRule', 'Done', 'Returned']), message: z.string().max(1024) }).optional(),
});

export type Immutable<T> = { readonly [Key in keyof T]: Immutable<T[Key]> };

/** An immutable value: each result gives a new one, so it is safe to keep one while the trial continues. */
export type Progress = Immutable<z.output<typeof progressSchema>>;

/** One line of the results file, without its iteration and time. */
export interface Result {
  metrics: Metrics;
  seconds: number;
  /** The host says that the trial is over. */
  done?: boolean;
  /** It passes no decision point. */
  undecidable?: boolean;
}

/** These keys of a result control the trial. They are not metrics. */
const CONTROL_KEYS = new Set(['done', 'should_checkpoint']);

export function isMetricName(name: string): boolean {
  return name.length > 0 && name.length <= REPORT_BOUNDS.metricName && !CONTROL_KEYS.has(name);
}

/** A trial that starts from a donor's checkpoint inherits only its position, its time and its curve. */
export function newProgress(settings: Settings, donor?: Progress): Progress {
  return {
    iteration: donor?.iteration ?? 0,
    part: donor?.part,
    results: donor?.results,
    clock: donor?.clock,
    reached: donor?.iteration ?? 0,
    totalSeconds: donor?.totalSeconds ?? 0,
    metrics: [],
    values: settings.objectives.map(() => null),
    curve: donor?.curve ?? { points: [], stride: 1, seen: 0 },
    marks: [],
    windows: settings.stop.map(() => []),
  };
}

function extendedCurve(curve: Progress['curve'], latest: [number, number]): Progress['curve'] {
  const isNewIteration = curve.latest?.[0] !== latest[0];
  const seen = curve.seen + Number(isNewIteration);
  const points = isNewIteration && curve.seen % curve.stride === 0 ? [...curve.points, latest] : curve.points;
  if (points.length < REPORT_BOUNDS.curve) return { points, stride: curve.stride, seen, latest };
  return { points: points.filter((_, index) => index % 2 === 0), stride: 2 * curve.stride, seen, latest };
}

/** The latest finite value of each metric, up to the limit. Room is always left for the objectives. */
function latestMetrics(before: Progress['metrics'], settings: Settings, metrics: Metrics): Progress['metrics'] {
  const latest = new Map(before);
  const keep = (name: string, room: number): void => {
    const value = numberOf(metrics[name]);
    if (value === undefined || !Number.isFinite(value)) return;
    if (latest.size < room || latest.has(name)) latest.set(name, value);
  };
  let reserved = 0;
  for (const { metric } of settings.objectives) {
    keep(metric, REPORT_BOUNDS.metrics);
    if (!latest.has(metric)) reserved++;
  }
  for (const name in metrics) if (isMetricName(name)) keep(name, REPORT_BOUNDS.metrics - reserved);
  return [...latest];
}

function isBetter(mode: 'min' | 'max', value: number, other: number | null | undefined): boolean {
  return other === null || other === undefined || (mode === 'min' ? value < other : value > other);
}

/** Adds metrics to the current iteration. */
export function withMetrics(progress: Progress, settings: Settings, attempt: number, metrics: Metrics): Progress {
  let { curve, peak } = progress;
  const values = [...progress.values];
  settings.objectives.forEach(({ metric, mode, scope }, index) => {
    const value = numberOf(metrics[metric]);
    if (value === undefined) return;
    if (!Number.isFinite(value)) {
      if (scope === 'last') values[index] = null;
      return;
    }
    if (scope === 'last' || isBetter(mode, value, values[index])) values[index] = value;
    if (index > 0) return;
    curve = extendedCurve(curve, [progress.iteration, value]);
    if (isBetter(mode, value, peak?.value)) peak = { attempt, ...positionOf(progress), value };
  });
  const latest = latestMetrics(progress.metrics, settings, metrics);
  return { ...progress, metrics: latest, values, curve, peak };
}

/** The result that the trial is at. */
export function positionOf({ iteration, part }: Progress): Position {
  return part ? { iteration, part } : { iteration };
}

export function isAtPeak({ iteration, part, peak }: Progress): boolean {
  return peak?.iteration === iteration && peak.part === part;
}

/** How a checkpoint that is saved now is reported. */
export function checkpointOf(progress: Progress, attempt: number): Report['checkpoints'][number] {
  const value = progress.unscored ? undefined : progress.curve.latest?.[1];
  return { attempt, ...positionOf(progress), ...(value !== undefined && { value }) };
}

/** How many results have trained this model, including a donor's. */
export function resultCount({ results, iteration }: Progress): number {
  return results ?? iteration;
}

type Summary = Pick<Report, 'iteration' | 'metrics' | 'values' | 'peak' | 'curve' | 'marks'>;

/** The part of a report that comes from the results. */
export function summarise(progress: Progress, settings: Settings): Summary {
  const { iteration, peak } = progress;
  const { points, latest } = progress.curve;
  const rank = (name: string): number => {
    const index = settings.objectives.findIndex(({ metric }) => metric === name);
    return index < 0 ? settings.objectives.length : index;
  };
  const curve = latest ? [...points.filter(([at]) => at < latest[0]), latest] : [];
  return {
    iteration,
    metrics: Object.fromEntries(progress.metrics.toSorted(([a], [b]) => rank(a) - rank(b))),
    values: [...progress.values],
    curve: curve.map(([at, value]) => [at, value]),
    marks: [...progress.marks],
    ...(peak && { peak }),
  };
}
