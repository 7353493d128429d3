import * as Plot from '@observablehq/plot';
import { valueText } from '../../analysis/text.ts';
import { signOf } from '../../operator/api/objective.ts';
import type { MetricCurves, ReportData } from '../data.ts';
import { downsample } from '../downsample.ts';
import { ACCENT, type Chart, frame, integerTicks, MAIN, MUTED, scaleFor, shorten } from './charts.ts';

const MAX_DOTS = 2000;

/** `total` trials could have been drawn. */
export function curves(drawn: MetricCurves, metric: string, best: string | undefined, total: number): Chart {
  const points = drawn.flatMap(({ name, curve }) => curve.map(([x = 0, y = 0]) => ({ name, x, y })));
  const line = { x: 'x', y: 'y', z: 'name', title: 'name' };
  const plot = (width: number) =>
    Plot.plot({
      ...frame(width),
      x: { label: 'iteration', tickFormat: integerTicks },
      y: { label: shorten(metric, 60), grid: true, type: scaleFor(points.map(({ y }) => y)) },
      marks: [
        Plot.line(points, { ...line, stroke: MAIN, strokeOpacity: drawn.length > 20 ? 0.25 : 0.6, strokeWidth: 1.2 }),
        Plot.line(
          points.filter(({ name }) => name === best),
          { ...line, stroke: ACCENT, strokeWidth: 2.5 },
        ),
      ],
    });
  const some = drawn.length < total ? ` ${drawn.length} of ${total} trials are drawn.` : '';
  return {
    id: 'curves',
    title: 'Learning curves',
    note: `The best trial is orange.${some}`,
    draw: (width) => [plot(width)],
  };
}

/** A population's members train at the same time, so its progress is shown by iteration and not by trial. */
function bestByIteration({ trials, objectives }: ReportData): Chart {
  const sign = signOf(objectives[0]);
  const points = trials
    .flatMap(({ curve = [] }) => curve.map(([x = 0, y = 0]) => ({ x, y })))
    .sort((a, b) => a.x - b.x);
  const records = new Map<number, number>();
  let record: number | undefined;
  for (const { x, y } of points) {
    if (record === undefined || sign * y > sign * record) record = y;
    records.set(x, record);
  }
  const plot = (width: number) =>
    Plot.plot({
      ...frame(width),
      inset: 6,
      x: { label: 'iteration', tickFormat: integerTicks },
      y: { label: shorten(objectives[0]?.metric ?? '', 60), grid: true, type: scaleFor([...records.values()]) },
      marks: [Plot.line([...records], { curve: 'step-after', stroke: ACCENT, strokeWidth: 2 })],
    });
  return {
    id: 'best-so-far',
    title: 'Best so far',
    note: 'The best value in any curve up to each iteration.',
    draw: (width) => [plot(width)],
  };
}

export function bestSoFar(data: ReportData): Chart | undefined {
  if (data.lineage.length > 0) return bestByIteration(data);
  const { trials, objectives } = data;
  const sign = signOf(objectives[0]);
  const scored = trials
    .flatMap(({ name, number, value, confirms }) =>
      value === undefined || confirms !== undefined ? [] : [{ name, number, value }],
    )
    .sort((a, b) => sign * (b.value - a.value));
  if (scored.length === 0) return undefined;
  // The trials are ranked, so each record is the best one that came before all better ones.
  const records: typeof scored = [];
  for (const trial of scored) if (trial.number < (records[0]?.number ?? Infinity)) records.unshift(trial);
  const end = {
    ...(scored[0] as (typeof scored)[number]),
    number: trials.reduce((last, { number }) => Math.max(last, number), 0),
  };
  const dot = { x: 'number', y: 'value', title: ({ name, value }: typeof end) => `${name}: ${valueText(value)}` };
  const plot = (width: number) =>
    Plot.plot({
      ...frame(width),
      inset: 6,
      x: { label: 'trial', tickFormat: integerTicks },
      y: {
        label: shorten(objectives[0]?.metric ?? '', 60),
        grid: true,
        type: scaleFor(scored.map(({ value }) => value)),
      },
      marks: [
        Plot.dot(downsample(scored, MAX_DOTS), {
          ...dot,
          fill: MAIN,
          fillOpacity: 0.55,
          r: scored.length > 300 ? 1.5 : 3,
        }),
        Plot.line([...records, end], { x: 'number', y: 'value', curve: 'step-after', stroke: ACCENT, strokeWidth: 2 }),
        Plot.dot(records, { ...dot, fill: ACCENT, r: 3.5 }),
      ],
    });
  const some = scored.length > MAX_DOTS ? ` ${MAX_DOTS} of ${scored.length} trials are drawn.` : '';
  return {
    id: 'best-so-far',
    title: 'Best so far',
    note: `Each trial's value, in order of creation.${some}`,
    draw: (width) => [plot(width)],
  };
}

export function pareto({ trials, objectives, front }: ReportData): Chart | undefined {
  const scored = trials.filter((trial) => trial.values && trial.value !== undefined);
  if (scored.length === 0) return undefined;
  const axis = (i: number): Plot.ScaleOptions => ({
    label: `${shorten(objectives[i]?.metric ?? '', 50)} (${objectives[i]?.mode})`,
    grid: true,
    type: scaleFor(scored.map(({ values }) => values?.[i] ?? 0)),
  });
  const draw = (width: number) =>
    objectives.slice(1).map((_, i) => {
      const dot: Plot.DotOptions = { x: (trial) => trial.values[i + 1], y: (trial) => trial.values[0], title: 'name' };
      const marks = [
        Plot.dot(downsample(scored, MAX_DOTS), { ...dot, fill: MUTED, r: 2.5 }),
        Plot.dot(
          scored.filter(({ name }) => front.includes(name)),
          { ...dot, fill: ACCENT, r: 4 },
        ),
      ];
      return Plot.plot({ ...frame(width), inset: 6, x: axis(i + 1), y: axis(0), marks });
    });
  return {
    id: 'pareto',
    title: 'Pareto front',
    note: 'No other trial beats an orange one on every objective.',
    draw,
  };
}
