import * as Plot from '@observablehq/plot';
import type { ReportData } from '../data.ts';
import { type Chart, frame, MAIN, shorten } from './charts.ts';

export function importance({ importance: shares, axes }: ReportData): Chart | undefined {
  if (axes.length === 0) return undefined;
  const panel = { id: 'importance', title: 'Parameter importance' };
  if (shares.length === 0)
    return { ...panel, note: 'It needs at least 8 trials with different values.', draw: () => [] };
  const top = shares.slice(0, 20);
  const plot = (width: number) =>
    Plot.plot({
      ...frame(width),
      height: 60 + 24 * top.length,
      marginLeft: Math.min(170, 20 + 7 * Math.max(...top.map(({ name }) => name.length))),
      marginTop: 6,
      x: { percent: true, label: 'percent', domain: [0, 100], grid: true },
      y: { label: null, domain: top.map(({ name }) => name), tickFormat: (name: string) => shorten(name, 26) },
      marks: [Plot.barX(top, { x: 'share', y: 'name', fill: MAIN, title: 'name' })],
    });
  return {
    ...panel,
    note: "The share of the variance in the trials' ranks that each parameter explains alone.",
    draw: (width) => [plot(width)],
  };
}
