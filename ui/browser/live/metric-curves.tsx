import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { LiveData, MetricCurves, ReportTrial } from '../../data.ts';
import type { Chart } from '../charts.ts';
import { ChartPanel } from '../panel.tsx';
import { curves } from '../progress.ts';
import { ask, usePolled } from './requests.ts';

const CURVES_MS = 1000;

interface Props {
  id: string;
  data: LiveData;
  objective: Chart | undefined;
  chosen: ReportTrial[];
}

/** The objective's curves are in the Trials. Those of any other metric are read from the trials' files. */
export function AnyMetric({ id, data, objective, chosen }: Props): VNode | null {
  const first = data.objectives[0]?.metric;
  const [picked, pick] = useState<string>();
  const metric = picked ?? first ?? data.metrics[0];
  const { value, problem } = usePolled<MetricCurves | undefined>(
    JSON.stringify([id, metric]),
    CURVES_MS,
    async (last) => {
      const read =
        metric === first || metric === undefined ? undefined : await ask<MetricCurves>('curves', { id, metric });
      return [JSON.stringify(read) === JSON.stringify(last) ? last : read];
    },
  );
  const other = useMemo(() => {
    const names = new Set(chosen.map(({ name }) => name));
    const drawn = value?.filter(({ name, curve }) => names.has(name) && curve.length > 0);
    return drawn?.length ? curves(drawn, metric ?? '', data.best?.trial, chosen.length) : undefined;
  }, [value, metric, data, chosen]);
  if (data.metrics.length === 0) return null;
  const note = problem?.text ?? (metric === first || value ? 'There is no curve yet.' : 'Reading the files…');
  const chart = (metric === first ? objective : other) ?? {
    id: 'curves',
    title: 'Learning curves',
    note,
    draw: () => [],
  };
  return (
    <ChartPanel chart={chart}>
      <label>
        Metric{' '}
        <select value={metric} onChange={({ currentTarget }) => pick(currentTarget.value)}>
          {[...new Set([...(first ? [first] : []), ...data.metrics])].map((name) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
      </label>
    </ChartPanel>
  );
}
