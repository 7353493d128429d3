import * as Plot from '@observablehq/plot';
import { signOf } from '../../operator/api/objective.ts';
import type { ReportData } from '../data.ts';
import { type Chart, frame, integerTicks, scaleFor, shorten } from './charts.ts';

interface Point {
  name: string;
  x: number;
  y: number;
}

/** The best value after each trial, in order of creation. `costOf` moves it along the x axis. */
function recordsOf({ name, trials, objectives }: ReportData, costOf: (seconds: number) => number): Point[] {
  const sign = signOf(objectives[0]);
  const records: Point[] = [];
  let x = 0;
  for (const { value, seconds = 0, confirms } of trials.toSorted((a, b) => a.number - b.number)) {
    x += costOf(seconds);
    const last = records.at(-1);
    if (value !== undefined && confirms === undefined && (!last || sign * value > sign * last.y))
      records.push({ name, x, y: value });
  }
  return [...records, ...records.slice(-1).map((last) => ({ ...last, x }))];
}

function bestCurveOf({ name, trials, best }: ReportData): Point[] {
  return trials.find((trial) => trial.name === best?.trial)?.curve?.map(([x = 0, y = 0]) => ({ name, x, y })) ?? [];
}

const VIEWS = [
  {
    id: 'by-trials',
    title: 'Best so far, by trials',
    x: 'trials',
    pointsOf: (data: ReportData) => recordsOf(data, () => 1),
  },
  {
    id: 'by-time',
    title: 'Best so far, by cost',
    x: 'minutes of all trials',
    pointsOf: (data: ReportData) => recordsOf(data, (seconds) => seconds / 60),
  },
  { id: 'best-curves', title: "Each best trial's curve", x: 'iteration', pointsOf: bestCurveOf },
];

/** Only experiments with the same objective share a chart. */
export function comparisonCharts(all: ReportData[]): Chart[] {
  const groups = Map.groupBy(all, ({ objectives: [first] }) => (first ? `${first.metric} (${first.mode})` : ''));
  const color = { domain: all.map(({ name }) => name), type: 'categorical' as const };
  return [...groups].flatMap(([label, group], place) =>
    VIEWS.flatMap(({ id, title, x, pointsOf }): Chart[] => {
      const points = group.flatMap(pointsOf);
      const curve = pointsOf === bestCurveOf ? 'linear' : 'step-after';
      const plot = (width: number) =>
        Plot.plot({
          ...frame(width),
          inset: 6,
          color: { ...color, legend: true, tickFormat: (name: string) => shorten(name, 40) },
          x: { label: x, ...(id !== 'by-time' && { tickFormat: integerTicks }) },
          y: { label: shorten(label, 60), grid: true, type: scaleFor(points.map(({ y }) => y)) },
          marks: [Plot.line(points, { x: 'x', y: 'y', stroke: 'name', title: 'name', strokeWidth: 2, curve })],
        });
      return points.length > group.length ? [{ id: `${id}-${place}`, title, draw: (width) => [plot(width)] }] : [];
    }),
  );
}
