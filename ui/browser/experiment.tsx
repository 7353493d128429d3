import type { ComponentChildren, VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { RangeEdit } from '../../analysis/findings/contract.ts';
import type { ReportData, ReportTrial } from '../data.ts';
import { type Brushes, scalesOf, selected } from './axis-scales.ts';
import type { Chart } from './charts.ts';
import { familyTree, winnerSchedule } from './family.ts';
import { importance } from './importance.ts';
import { ChartPanel, Facts, Panel } from './panel.tsx';
import { ParallelCoordinates } from './parallel.tsx';
import { bestSoFar, curves, pareto } from './progress.ts';
import { Best, Findings, Troubles } from './summary.tsx';
import { TrialTable } from './table.tsx';

/** What only the live page has. */
interface Live {
  linkTo(trial: number): string;
  offer(edit: RangeEdit): ComponentChildren;
  /** In place of the objective's curves. */
  curves(objective: Chart | undefined, chosen: ReportTrial[]): ComponentChildren;
  forms: ComponentChildren;
}

function objectiveCurves({ objectives, best }: ReportData, trials: ReportTrial[]): Chart | undefined {
  const drawn = trials.flatMap(({ name, curve = [] }) => (curve.length > 0 ? { name, curve } : []));
  if (!drawn.some(({ curve }) => curve.length > 1)) return undefined;
  return curves(drawn, objectives[0]?.metric ?? '', best?.trial, trials.length);
}

/** One experiment, in the report and on the live page. */
export function ExperimentView({ data, live }: { data: ReportData; live?: Live }): VNode {
  const [brushes, setBrushes] = useState<Brushes>(new Map());
  const scales = useMemo(() => scalesOf(data), [data]);
  const chosen = useMemo(() => selected(data.trials, scales, brushes), [data, scales, brushes]);
  const objective = useMemo(() => objectiveCurves(data, chosen), [data, chosen]);
  const charts = useMemo(
    () => [bestSoFar, familyTree, winnerSchedule, importance, pareto].flatMap((chartOf) => chartOf(data) ?? []),
    [data],
  );
  return (
    <>
      <Troubles data={data} />
      <Best data={data} />
      <Panel id="summary" title="Experiment">
        <Facts entries={data.facts} />
      </Panel>
      <Findings data={data} offer={live?.offer} />
      {live ? live.curves(objective, chosen) : <ChartPanel chart={objective} />}
      {charts.map((chart) => (
        <ChartPanel key={chart.id} chart={chart} />
      ))}
      {scales.length > 0 && <ParallelCoordinates {...{ data, chosen, scales, brushes, setBrushes }} />}
      {live?.forms}
      <TrialTable data={data} trials={chosen} linkTo={live?.linkTo} />
    </>
  );
}
