import * as z from 'zod';
import { REPORT_BOUNDS, type Report, reportSchema } from '../protocol/notices.ts';
import { type DecisionPoints, isDecisionPoint, type Settings } from '../protocol/orders.ts';
import { type Metrics, numberOf } from './flatten.ts';

const { iteration, values, peak, curve, marks } = reportSchema.shape;

/** A summary of all results so far. A manifest stores it, so a resumed trial continues as if it had not stopped. */
export const progressSchema = z.object({
  iteration,
  /** The time spent inside all the steps that trained this model, including a donor's. */
  totalSeconds: z.number().min(0),
  metrics: z.array(z.tuple([z.string().max(REPORT_BOUNDS.metricName), z.number()])).max(REPORT_BOUNDS.metrics),
  values,
  peak,
  /** The first objective has had `seen` values, and `points` holds every `stride`th of them. */
  curve: z.object({ points: curve, latest: curve.element.optional(), stride: z.int().min(1), seen: z.int().min(0) }),
  marks,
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
}

/** These keys of a result control the trial. They are not metrics. */
const CONTROL_KEYS = new Set(['done', 'should_checkpoint']);

export function isMetricName(name: string): boolean {
  return name.length > 0 && name.length <= REPORT_BOUNDS.metricName && !CONTROL_KEYS.has(name);
}

/** A trial that starts from a donor's checkpoint inherits only the iteration, the time and the curve. */
export function newProgress(settings: Settings, donor?: Progress): Progress {
  return {
    iteration: donor?.iteration ?? 0,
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
  const { iteration, totalSeconds, marks, windows, finish } = progress;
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
    curve = extendedCurve(curve, [iteration, value]);
    if (isBetter(mode, value, peak?.value)) peak = { attempt, iteration, value };
  });
  const latest = latestMetrics(progress.metrics, settings, metrics);
  return { iteration, totalSeconds, metrics: latest, values, curve, marks, windows, peak, finish };
}

/** The current iteration and its first objective: the form in which marks and checkpoints are reported. */
export function pointOf(progress: Progress, attempt: number): Report['marks'][number] {
  const value = progress.values[0] ?? undefined;
  return { attempt, iteration: progress.iteration, ...(value !== undefined && { value }) };
}

/** Whether the scheduler must see the current iteration. */
export function needsMark(progress: Progress, points: DecisionPoints | undefined): boolean {
  // A finished trial's mark could reach the engine before its outcome, and others at the barrier would depend on that race.
  return isDecisionPoint(points, progress.iteration) && !(progress.finish && points?.barrier);
}

/** Records that the current iteration is a decision point. Such a record is called a mark. */
export function withMark(progress: Progress, attempt: number, points?: DecisionPoints): Progress {
  if (progress.marks.at(-1)?.iteration === progress.iteration) return progress;
  const mark = pointOf(progress, attempt);
  if (points?.latest && mark.value !== undefined) mark.value = progress.curve.latest?.[1];
  return { ...progress, marks: [...progress.marks, mark].slice(-REPORT_BOUNDS.marks) };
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
