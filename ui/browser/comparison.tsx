import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { domainText, valueText } from '../../analysis/text.ts';
import type { ReportData } from '../data.ts';
import { comparisonCharts } from './comparison-charts.ts';
import { ChartPanel, Panel } from './panel.tsx';
import { bestText } from './summary.tsx';

type Row = [label: string, read: (data: ReportData) => string | undefined];

function rowsOf(all: ReportData[]): Row[] {
  const labels = new Set(all.flatMap(({ facts }) => facts.map(([label]) => label)));
  const names = [
    ...new Set(
      all.flatMap(({ best, parameters }) => [
        ...parameters.map(({ name }) => name),
        ...Object.keys(best?.parameters ?? {}),
      ]),
    ),
  ];
  labels.delete('Checkpoint');
  return [
    ['Objective', ({ objectives }) => objectives.map(({ metric, mode }) => `${metric} (${mode})`).join(', ')],
    ['Best', bestText],
    ['Best trial', ({ best }) => best?.trial],
    ...names.map((name): Row => [`Best ${name}`, ({ best }) => valueText(best?.parameters[name])]),
    ...[...labels].map((label): Row => [label, ({ facts }) => facts.find(([other]) => other === label)?.[1]]),
    ...names.map(
      (name): Row => [`Space of ${name}`, ({ parameters }) => domainText(parameters.find((one) => one.name === name))],
    ),
  ];
}

/** Several experiments side by side. Their names differ. */
export function Comparison({ all }: { all: ReportData[] }): VNode {
  const charts = useMemo(() => comparisonCharts(all), [all]);
  const notes = all.flatMap(({ name, warnings = [], findings }) =>
    [...warnings.map(({ message }) => message), ...findings.map(({ text }) => text)].map((text) => `${name}: ${text}`),
  );
  return (
    <>
      <Panel id="comparison" title="Side by side" wide>
        <div class="scroll">
          <table>
            <thead>
              <tr>
                <td />
                {all.map(({ name }) => (
                  <th key={name} scope="col" title={name}>
                    {name}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {rowsOf(all).map(([label, read]) => (
                <tr key={label}>
                  <th scope="row">{label}</th>
                  {all.map((data) => (
                    <td key={data.name} title={read(data)}>
                      {read(data)}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      </Panel>
      {charts.map((chart) => (
        <ChartPanel key={chart.id} chart={chart} />
      ))}
      {notes.length > 0 && (
        <Panel id="findings" title="Warnings and findings">
          <ul>
            {notes.map((text) => (
              <li key={text}>{text}</li>
            ))}
          </ul>
        </Panel>
      )}
    </>
  );
}
