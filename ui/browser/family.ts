import * as Plot from '@observablehq/plot';
import { valueText } from '../../analysis/text.ts';
import type { Json } from '../../operator/api/parameter.ts';
import type { ReportData } from '../data.ts';
import { ACCENT, type Chart, frame, integerTicks, MAIN, MUTED, shorten } from './charts.ts';

const MAX_MEMBERS = 48;
const MAX_SCHEDULES = 8;

export function familyTree({ trials, lineage }: ReportData): Chart | undefined {
  if (lineage.length === 0) return undefined;
  const ancestors = new Set(lineage.map(({ trial }) => trial));
  const members = trials
    .filter(({ name }, rank) => rank < MAX_MEMBERS || ancestors.has(name))
    .sort((a, b) => a.number - b.number);
  const names = members.map(({ name }) => name);
  const exploits = members
    .flatMap(({ name, exploits = [] }) => exploits.map((exploit) => ({ name, ...exploit })))
    .filter(({ donor }) => names.includes(donor));
  const path = lineage.flatMap(({ trial, from, to }) => [from, to].map((x) => ({ x, trial })));
  const title = (exploit: (typeof exploits)[number]): string =>
    `${exploit.name}, at iteration ${exploit.iteration}, continued from iteration ${exploit.donorIteration} of ${exploit.donor}`;
  const plot = (width: number) =>
    Plot.plot({
      ...frame(width),
      height: Math.max(220, 60 + 18 * names.length),
      marginLeft: 120,
      marginTop: 6,
      x: { label: 'iteration', tickFormat: integerTicks },
      y: {
        label: null,
        type: 'point',
        domain: names,
        tickFormat: (name: string) => (name.length > 18 ? `…${name.slice(-17)}` : name),
      },
      marks: [
        Plot.ruleY(members, { y: 'name', x1: 0, x2: 'iteration', stroke: MUTED }),
        Plot.line(path, { x: 'x', y: 'trial', stroke: ACCENT, strokeWidth: 4, strokeOpacity: 0.85 }),
        Plot.arrow(exploits, {
          x1: 'donorIteration',
          y1: 'donor',
          x2: 'donorIteration',
          y2: 'name',
          bend: 14,
          inset: 3,
          stroke: MAIN,
          title,
        }),
      ],
    });
  const some = names.length < trials.length ? ` ${names.length} of ${trials.length} members are drawn.` : '';
  const note = `Arrows lead from donors to children. The best model's path is orange.${some}`;
  return { id: 'family', title: 'Family tree', note, draw: (width) => [plot(width)] };
}

export function winnerSchedule({ lineage, axes }: ReportData): Chart | undefined {
  const [first] = lineage;
  if (!first) return undefined;
  const changing = axes.filter(
    ({ name }) => new Set(lineage.map(({ parameters }) => JSON.stringify(parameters[name]))).size > 1,
  );
  const draw = (width: number) =>
    changing.slice(0, MAX_SCHEDULES).map(({ name, scale }) => {
      const yOf = (value: Json | undefined): unknown =>
        scale === 'names' && typeof value !== 'number' ? shorten(valueText(value), 8) : value;
      const points = lineage.flatMap(({ from, to, parameters }) =>
        [from, to].map((x) => ({ x, y: yOf(parameters[name]) })),
      );
      return Plot.plot({
        ...frame(width),
        height: changing.length > 1 ? 130 : 220,
        x: { label: 'iteration', tickFormat: integerTicks },
        y: {
          label: shorten(name, 60),
          grid: true,
          inset: 6,
          ...(scale === 'log' && { type: 'log', tickFormat: '~g' }),
        },
        marks: [Plot.line(points, { x: 'x', y: 'y', stroke: ACCENT, strokeWidth: 2 })],
      });
    });
  const missing =
    first.from > 0
      ? ` The part before iteration ${first.from} is no longer stored in the Trials, only in the checkpoint's manifest.`
      : '';
  return {
    id: 'schedule',
    title: "The winner's schedule",
    note: `The parameters that the best model was trained with${changing.length > 0 ? '' : ' never changed'}.${missing}`,
    draw,
  };
}
