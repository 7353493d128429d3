import * as Plot from '@observablehq/plot';
import type { Json } from '../../../operator/api/parameter.ts';
import { numberIn } from '../../../operator/api/typed-float.ts';
import { valueText } from '../../view/value.ts';
import type { Axis, ReportData, ReportTrial } from '../data.ts';
import { downsample } from '../downsample.ts';
import { ACCENT, element, HALF, MAIN, type Panel, scaleFor, shorten, WIDE } from './elements.ts';

const MAX_LINES = 300;
const MAX_AXES = 11;
const MAX_LABELS = 12;

interface AxisScale {
  label: string;
  /** From 0 to 1. NaN for a parameter that the trial does not have. */
  position(trial: ReportTrial): number;
  ticks: { y: number; text: string }[];
}

function scaleOf(
  { name, scale }: Axis,
  read: (trial: ReportTrial) => Json | undefined,
  trials: ReportTrial[],
): AxisScale {
  const values = trials.map(read).filter((value) => value !== undefined);
  if (scale === 'names') {
    const numbers = new Map(values.map((value) => [valueText(value), numberIn(value) ?? Number.NaN]));
    const numeric = ![...numbers.values()].some(Number.isNaN);
    const names = [...numbers].sort(([a, x], [b, y]) => (numeric ? x - y : a.localeCompare(b))).map(([text]) => text);
    const at = (i: number): number => (i < 0 ? Number.NaN : (i + 0.5) / names.length);
    const ticks = names.map((text, i) => ({ y: at(i), text: shorten(text, 16) }));
    const stride = Math.ceil(ticks.length / MAX_LABELS);
    return {
      label: name,
      position: (trial) => (read(trial) === undefined ? Number.NaN : at(names.indexOf(valueText(read(trial))))),
      ticks: ticks.filter((_, i) => i % stride === 0),
    };
  }
  const [warp, unwarp] = scale === 'log' ? [Math.log, Math.exp] : [Number, Number];
  const warped = values.map((value) => warp(value as number));
  const [low, span] = [Math.min(...warped), Math.max(...warped) - Math.min(...warped)];
  return {
    label: name,
    position: (trial) => (span === 0 ? 0.5 : (warp(read(trial) as number) - low) / span),
    ticks: (span > 0 ? [0, 0.25, 0.5, 0.75, 1] : [0.5]).map((y) => ({
      y,
      text: String(Number(unwarp(low + y * span).toPrecision(3))),
    })),
  };
}

export function parallelCoordinates({ trials, axes, objectives, importance }: ReportData): Panel | undefined {
  const scored = trials.filter((trial) => trial.value !== undefined);
  if (scored.length < 2 || axes.length === 0) return undefined;
  const drawn = downsample(scored, MAX_LINES);
  const share = ({ name }: Axis): number => importance.find((entry) => entry.name === name)?.share ?? 0;
  const shown = axes
    .toSorted((a, b) => share(b) - share(a))
    .slice(0, MAX_AXES)
    .reverse();
  const objective = { name: objectives[0]?.metric ?? '', scale: scaleFor(drawn.map(({ value }) => value ?? 0)) };
  const scales = [
    ...shown.map((axis) => scaleOf(axis, (trial) => trial.parameters[axis.name], drawn)),
    scaleOf(objective, (trial) => trial.value, drawn),
  ];
  // The best are drawn last, and so on top.
  const points = drawn
    .flatMap((trial, rank) => scales.map((scale, x) => ({ name: trial.name, rank, x, y: scale.position(trial) })))
    .reverse();
  const ticks = scales.flatMap((scale, x) => scale.ticks.map((tick) => ({ ...tick, x })));
  const line = { x: 'x', y: 'y', z: 'name', title: 'name' };
  const plot = Plot.plot({
    ...WIDE,
    height: 320,
    marginLeft: 70,
    marginRight: 100,
    marginTop: 12,
    x: { ticks: scales.map((_, x) => x), tickFormat: (x: number) => shorten(scales[x]?.label ?? '', 18), label: null },
    y: { axis: null, domain: [0, 1], inset: 6 },
    marks: [
      Plot.line(points, {
        ...line,
        stroke: MAIN,
        strokeWidth: 1.2,
        strokeOpacity: ({ rank }) => Math.min(0.3, 0.06 + 3 / drawn.length) + 0.65 * (1 - rank / drawn.length) ** 4,
      }),
      Plot.line(
        points.filter(({ rank }) => rank === 0),
        { ...line, stroke: ACCENT, strokeWidth: 2.5 },
      ),
      Plot.ruleX(
        scales.map((_, x) => x),
        { strokeOpacity: 0.5 },
      ),
      Plot.text(ticks, {
        x: 'x',
        y: 'y',
        text: 'text',
        dx: 5,
        textAnchor: 'start',
        fill: 'currentColor',
        stroke: 'var(--paper)',
      }),
    ],
    opacity: { type: 'identity' },
  });
  const notes = [
    'One line for each trial. Better ones are darker.',
    drawn.length < scored.length && `${drawn.length} of ${scored.length} trials are drawn.`,
    shown.length < axes.length && `The ${shown.length} most important of ${axes.length} parameters are shown.`,
  ];
  return {
    id: 'parallel',
    title: 'Parallel coordinates',
    note: notes.filter(Boolean).join(' '),
    wide: true,
    content: [plot],
  };
}

export function importance({ importance: shares, axes }: ReportData): Panel | undefined {
  if (axes.length === 0) return undefined;
  const panel = { id: 'importance', title: 'Parameter importance' };
  if (shares.length === 0)
    return { ...panel, content: [element('p', {}, 'It needs at least 8 trials with different values.')] };
  const top = shares.slice(0, 20);
  const plot = Plot.plot({
    ...HALF,
    height: 60 + 24 * top.length,
    marginLeft: 170,
    marginTop: 6,
    x: { percent: true, label: 'percent', domain: [0, 100], grid: true },
    y: { label: null, domain: top.map(({ name }) => name), tickFormat: (name: string) => shorten(name, 26) },
    marks: [Plot.barX(top, { x: 'share', y: 'name', fill: MAIN, title: 'name' })],
  });
  return {
    ...panel,
    note: "The share of the variance in the trials' ranks that each parameter explains alone.",
    content: [plot],
  };
}
