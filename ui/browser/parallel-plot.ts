import * as Plot from '@observablehq/plot';
import { brushY, type D3BrushEvent } from 'd3-brush';
import { select } from 'd3-selection';
import type { ReportTrial } from '../data.ts';
import { downsample } from '../downsample.ts';
import { type AxisScale, type Brushes, FAILED_AT, isDrawn } from './axis-scales.ts';
import { ACCENT, FAILED, frame, MAIN, MUTED, shorten } from './charts.ts';

export const MAX_LINES = 300;
const LEAST_GAP = 90;
const [LOWEST, HIGHEST] = [FAILED_AT - 0.04, 1.04];

export interface Parallel {
  trials: ReportTrial[];
  chosen: ReportTrial[];
  best?: string;
  scales: AxisScale[];
  brushes: Brushes;
  onBrush(key: string, range: [number, number] | undefined): void;
}

function addBrushes(plot: ReturnType<typeof Plot.plot>, { scales, brushes, onBrush }: Parallel): void {
  const [x, y] = [plot.scale('x') as Plot.Scale, plot.scale('y') as Required<Plot.Scale>];
  for (const [i, { key }] of scales.entries()) {
    const brush = brushY().extent([
      [x.apply(i) - 14, y.apply(HIGHEST)],
      [x.apply(i) + 14, y.apply(LOWEST)],
    ]);
    const group = select(plot).append('g').attr('class', 'brush').call(brush);
    const range = brushes.get(key);
    if (range) group.call(brush.move, [y.apply(range[1]), y.apply(range[0])]);
    brush.on('end', ({ selection }: D3BrushEvent<unknown>) =>
      onBrush(key, selection ? [y.invert(selection[1]), y.invert(selection[0])] : undefined),
    );
  }
}

export function parallelPlot(view: Parallel, width: number): Node {
  const { trials, chosen, best, scales } = view;
  const drawn = chosen.filter(isDrawn);
  const scored = downsample(
    drawn.filter(({ value }) => value !== undefined),
    MAX_LINES,
  );
  const failed = downsample(
    drawn.filter(({ value }) => value === undefined),
    MAX_LINES / 3,
  );
  const others = chosen === trials ? [] : downsample(trials.filter(isDrawn), MAX_LINES);
  // The best are drawn last, and so on top.
  const pointsOf = (lines: ReportTrial[]) =>
    lines
      .flatMap((trial, rank) => scales.map((scale, x) => ({ name: trial.name, rank, x, y: scale.position(trial) })))
      .reverse();
  const ticks = scales.flatMap((scale, x) => scale.ticks.map((tick) => ({ ...tick, x })));
  const line = { x: 'x', y: 'y', z: 'name', title: 'name' };
  const plot = Plot.plot({
    ...frame(Math.max(width, LEAST_GAP * scales.length)),
    height: 320,
    marginLeft: 40,
    marginRight: 70,
    marginTop: 8,
    x: { ticks: scales.map((_, x) => x), tickFormat: (x: number) => shorten(scales[x]?.label ?? '', 14), label: null },
    y: { axis: null, domain: [LOWEST, HIGHEST] },
    marks: [
      Plot.line(pointsOf(others), { ...line, stroke: MUTED, strokeOpacity: 0.15, strokeWidth: 1 }),
      Plot.line(pointsOf(failed), {
        ...line,
        stroke: FAILED,
        strokeOpacity: 0.55,
        strokeWidth: 1.2,
        strokeDasharray: '4 3',
        className: 'failed',
      }),
      Plot.line(pointsOf(scored), {
        ...line,
        stroke: MAIN,
        strokeWidth: 1.2,
        strokeOpacity: ({ rank }) => Math.min(0.3, 0.06 + 3 / scored.length) + 0.65 * (1 - rank / scored.length) ** 4,
      }),
      Plot.line(pointsOf(scored.filter(({ name }) => name === best)), { ...line, stroke: ACCENT, strokeWidth: 2.5 }),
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
  addBrushes(plot, view);
  return plot;
}
