import { median } from './figures.ts';
import type { MeasurementName } from './measurements.ts';
import type { FigureName, Row } from './rows.ts';

/** The figures of each run of each measurement. */
export type Taken = Map<MeasurementName, Record<string, number>[]>;

export const short = (value: number): string => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

function spread(values: number[]): string {
  if (values.length === 0) return 'not measured';
  const range = values.length > 1 ? ` (${short(Math.min(...values))} to ${short(Math.max(...values))})` : '';
  return short(median(values)) + range;
}

function cells({ id, work, tunelet, peers = [], target }: Row, taken: Taken): string[] {
  const valuesOf = ([name, figure = 'value']: FigureName): number[] =>
    (taken.get(name) ?? []).map((figures) => figures[figure] ?? Number.NaN);
  const own = median(valuesOf(tunelet));
  const theirs = peers.flatMap(valuesOf);
  const ratio = theirs.length > 0 ? own / Math.max(...theirs) : Number.NaN;
  const [wanted, margin] =
    'ratio' in target
      ? [`${target.ratio}x`, ratio - target.ratio]
      : 'atLeast' in target
        ? [`at least ${target.atLeast}`, own - target.atLeast]
        : [`at most ${target.atMost}`, target.atMost - own];
  return [
    id,
    work,
    spread(valuesOf(tunelet)),
    peers.map((peer) => `${peer.join(', ')}: ${spread(valuesOf(peer))}`).join('; '),
    Number.isNaN(ratio) ? '' : `${short(ratio)}x`,
    wanted,
    Number.isNaN(margin) ? 'not measured' : margin >= 0 ? 'met' : 'missed',
  ];
}

/** Markdown, ready for the docs. */
export function table(rows: Row[], taken: Taken): string {
  const head = ['Row', 'Work', 'Tunelet: median (range)', 'Peer: median (range)', 'Over its best run', 'Target', ''];
  const lines = [head, head.map(() => '---'), ...rows.map((row) => cells(row, taken))];
  return lines.map((line) => `| ${line.join(' | ')} |`).join('\n');
}
