import { valueText } from '../../analysis/text.ts';
import type { Json } from '../../operator/api/parameter.ts';
import { numberIn } from '../../operator/api/typed-float.ts';
import type { Axis, ReportData, ReportTrial } from '../data.ts';
import { scaleFor, shorten } from './charts.ts';

const MAX_AXES = 11;
const MAX_LABELS = 12;
/** Where a failed trial ends on the objective's axis. */
export const FAILED_AT = -0.1;
export const OBJECTIVE = '';

export interface AxisScale {
  /** A parameter's name, or `OBJECTIVE`. */
  key: string;
  label: string;
  /** From 0 to 1. NaN for a parameter that the trial does not have. */
  position(trial: ReportTrial): number;
  textAt(position: number): string;
  ticks: { y: number; text: string }[];
}

/** By an axis's key: the positions between which trials are selected. */
export type Brushes = ReadonlyMap<string, [low: number, high: number]>;

type Read = (trial: ReportTrial) => Json | undefined;
type Scale = Omit<AxisScale, 'key' | 'label'>;

function scaleOfNames(read: Read, values: Json[]): Scale {
  const numbers = new Map(values.map((value) => [valueText(value), numberIn(value) ?? Number.NaN]));
  const numeric = ![...numbers.values()].some(Number.isNaN);
  const names = [...numbers].sort(([a, x], [b, y]) => (numeric ? x - y : a.localeCompare(b))).map(([text]) => text);
  const positions = new Map(names.map((text, i) => [text, (i + 0.5) / names.length]));
  const stride = Math.ceil(names.length / MAX_LABELS);
  return {
    position: (trial) => (read(trial) === undefined ? Number.NaN : (positions.get(valueText(read(trial))) as number)),
    textAt: (position) => names[Math.max(0, Math.min(names.length - 1, Math.floor(position * names.length)))] ?? '',
    ticks: [...positions].filter((_, i) => i % stride === 0).map(([text, y]) => ({ y, text: shorten(text, 16) })),
  };
}

function scaleOf(scale: Axis['scale'], read: Read, trials: ReportTrial[]): Scale {
  const values = trials.map(read).filter((value) => value !== undefined);
  if (scale === 'names') return scaleOfNames(read, values);
  const [warp, unwarp] = scale === 'log' ? [Math.log, Math.exp] : [Number, Number];
  const warped = values.map((value) => warp(value as number));
  const low = warped.reduce((a, b) => Math.min(a, b), Infinity);
  const span = warped.reduce((a, b) => Math.max(a, b), low) - low;
  // Enough digits to tell the ticks apart.
  const digits = Math.min(12, 3 + Math.max(0, Math.floor(Math.log10(Math.abs(scale === 'log' ? 1 : low) / span)) || 0));
  const textAt = (y: number): string =>
    values.length === 0 ? '' : String(Number(unwarp(low + Math.max(0, y) * span).toPrecision(digits)));
  return {
    position: (trial) =>
      read(trial) === undefined ? Number.NaN : span === 0 ? 0.5 : (warp(read(trial) as number) - low) / span,
    textAt,
    ticks: (span > 0 ? [0, 0.25, 0.5, 0.75, 1] : values.length > 0 ? [0.5] : []).map((y) => ({ y, text: textAt(y) })),
  };
}

export const isDrawn = ({ value, phase }: ReportTrial): boolean => value !== undefined || phase === 'Failed';

/** The most important parameters, in the spec's order, and then the objective. */
export function scalesOf({ trials, axes, objectives, importance }: ReportData): AxisScale[] {
  const drawn = trials.filter(isDrawn);
  if (drawn.length < 2 || axes.length === 0) return [];
  const share = ({ name }: Axis): number => importance.find((entry) => entry.name === name)?.share ?? 0;
  const shown = new Set(axes.toSorted((a, b) => share(b) - share(a)).slice(0, MAX_AXES));
  const objective = scaleOf(scaleFor(drawn.flatMap(({ value }) => value ?? [])), (trial) => trial.value, drawn);
  const anyFailed = drawn.some(({ value }) => value === undefined);
  return [
    ...axes
      .filter((axis) => shown.has(axis))
      .map(({ name, scale }) => ({
        key: name,
        label: name,
        ...scaleOf(scale, (trial) => trial.parameters[name], drawn),
      })),
    {
      key: OBJECTIVE,
      label: objectives[0]?.metric ?? 'result',
      position: (trial) => (trial.value === undefined ? FAILED_AT : objective.position(trial)),
      textAt: (position) => (anyFailed && position < FAILED_AT / 2 ? 'failed' : objective.textAt(position)),
      ticks: [...objective.ticks, ...(anyFailed ? [{ y: FAILED_AT, text: 'failed' }] : [])],
    },
  ];
}

export function selected(trials: ReportTrial[], scales: AxisScale[], brushes: Brushes): ReportTrial[] {
  const brushed = scales.flatMap(({ key, position }) =>
    brushes.has(key) ? { position, range: brushes.get(key) ?? [0, 1] } : [],
  );
  if (brushed.length === 0) return trials;
  const isInside = (trial: ReportTrial): boolean =>
    brushed.every(({ position, range: [low, high] }) => position(trial) >= low && position(trial) <= high);
  return trials.filter((trial) => isDrawn(trial) && isInside(trial));
}
