import * as z from 'zod';
import { REPORT_BOUNDS, type Report, reportSchema } from '../protocol/notices.ts';
import type { DecisionPoints, Settings } from '../protocol/orders.ts';
import { type Metrics, numberOf } from './flatten.ts';

const { iteration, values, peak, curve, marks, canSave, canExport } = reportSchema.shape;

/** All that the results so far come to. A manifest keeps it, so that a resumed trial goes on as if undisturbed. */
export const progressSchema = z.object({
  iteration,
  /** The time inside all steps behind the model, a donor's included. */
  totalSeconds: z.number().min(0),
  metrics: z.array(z.tuple([z.string().max(REPORT_BOUNDS.metricName), z.number()])).max(REPORT_BOUNDS.metrics),
  values,
  peak,
  /** `points` holds every `stride`th of the `seen` values of the first objective. */
  curve: z.object({ points: curve, latest: curve.element.optional(), stride: z.int().min(1), seen: z.int().min(0) }),
  marks,
  /** For each stop rule, the latest values that a plateau is judged by. A goal is one rule more than a spec may list. */
  windows: z.array(z.array(z.number()).max(1000)).max(33),
  /** Why the latest result ended the trial. No budget changes that. */
  finish: z.object({ reason: z.enum(['StopRule', 'Done', 'Returned']), message: z.string().max(1024) }).optional(),
  canSave,
  canExport,
});
export type Progress = z.output<typeof progressSchema>;

/** One line of the results file, less its time. */
export interface Result {
  metrics: Metrics;
  seconds: number;
  /** The host's own word that the trial is over. */
  done?: boolean;
}

/** They steer the trial, and measure nothing. */
const CONTROL_KEYS = new Set(['done', 'should_checkpoint']);

export function isMetricName(name: string): boolean {
  return name.length > 0 && name.length <= REPORT_BOUNDS.metricName && !CONTROL_KEYS.has(name);
}

/** A child takes the iteration, the time and the curve from its donor, and earns the rest itself. */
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

function extendCurve(curve: Progress['curve'], point: [number, number]): void {
  if (curve.latest?.[0] !== point[0] && curve.seen++ % curve.stride === 0) curve.points.push(point);
  curve.latest = point;
  if (curve.points.length < REPORT_BOUNDS.curve) return;
  curve.points = curve.points.filter((_, index) => index % 2 === 0);
  curve.stride *= 2;
}

function keepLatest(progress: Progress, settings: Settings, metrics: Metrics): void {
  const latest = new Map(progress.metrics);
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
  progress.metrics = [...latest];
}

/** Takes in metrics as part of the current iteration. */
export function absorb(progress: Progress, settings: Settings, attempt: number, metrics: Metrics): void {
  keepLatest(progress, settings, metrics);
  settings.objectives.forEach(({ metric, mode, scope }, index) => {
    const value = numberOf(metrics[metric]);
    if (value === undefined) return;
    if (!Number.isFinite(value)) {
      if (scope === 'last') progress.values[index] = null;
      return;
    }
    const beats = (other: number | null | undefined): boolean =>
      other === null || other === undefined || (mode === 'min' ? value < other : value > other);
    if (scope === 'last' || beats(progress.values[index])) progress.values[index] = value;
    if (index > 0) return;
    extendCurve(progress.curve, [progress.iteration, value]);
    if (beats(progress.peak?.value)) progress.peak = { attempt, iteration: progress.iteration, value };
  });
}

/** The current iteration with the first objective, as marks and checkpoints are reported. */
export function pointOf(progress: Progress, attempt: number): Report['marks'][number] {
  const value = progress.values[0] ?? undefined;
  return { attempt, iteration: progress.iteration, ...(value !== undefined && { value }) };
}

export function addMark(progress: Progress, attempt: number, pace?: DecisionPoints): void {
  if (progress.marks.at(-1)?.iteration === progress.iteration) return;
  const mark = pointOf(progress, attempt);
  if (pace?.latest && mark.value !== undefined) mark.value = progress.curve.latest?.[1];
  progress.marks = [...progress.marks, mark].slice(-REPORT_BOUNDS.marks);
}

type Summary = Pick<Report, 'iteration' | 'metrics' | 'values' | 'peak' | 'curve' | 'marks' | 'canSave' | 'canExport'>;

/** Shares nothing with `progress` that a later result changes. */
export function summarise(progress: Progress, settings: Settings): Summary {
  const { iteration, peak, marks, canSave, canExport } = progress;
  const { points, latest } = progress.curve;
  const rank = (name: string): number => {
    const index = settings.objectives.findIndex(({ metric }) => metric === name);
    return index < 0 ? settings.objectives.length : index;
  };
  return {
    iteration,
    metrics: Object.fromEntries(progress.metrics.toSorted(([a], [b]) => rank(a) - rank(b))),
    values: [...progress.values],
    curve: latest ? [...points.filter(([at]) => at < latest[0]), latest] : [],
    marks,
    ...(peak && { peak }),
    ...(canSave !== undefined && { canSave }),
    ...(canExport !== undefined && { canExport }),
  };
}
