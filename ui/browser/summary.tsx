import type { ComponentChildren, VNode } from 'preact';
import type { RangeEdit } from '../../analysis/findings/contract.ts';
import { confirmedText, defaultsText, meanText, valueText } from '../../analysis/text.ts';
import type { Values } from '../../operator/api/parameter.ts';
import type { ReportData } from '../data.ts';
import { Facts, Notice, Panel } from './panel.tsx';

export const entriesOf = (values: Values): [string, string][] =>
  Object.entries(values).map(([name, value]) => [name, valueText(value)]);

export const bestText = ({ best }: ReportData): string =>
  best ? meanText(best.mean ?? best.value, best.standardError) : '';

export function Best({ data }: { data: ReportData }): VNode {
  const { best, objectives, defaults, confirmed } = data;
  if (!best) return <Panel id="best" title="No best trial" note="No trial has a value of an objective." />;
  const note =
    confirmed && `The mean on new seeds, with its standard error. Its first run scored ${valueText(best.value)}.`;
  return (
    <Panel id="best" title={`Best: ${objectives[0]?.metric} = ${bestText(data)}`} note={note}>
      <Facts
        entries={[
          ['Trial', best.trial],
          ...entriesOf(best.parameters),
          ['Defaults', defaults && defaultsText(defaults)],
          ['New seeds', confirmed?.map(confirmedText).join('\n')],
        ]}
      />
    </Panel>
  );
}

export function Troubles({ data: { trouble, phase, warnings = [] } }: { data: ReportData }): VNode {
  return (
    <>
      {trouble && (
        <Notice kind={phase === 'Failed' ? 'bad' : 'warn'}>
          <b>
            {phase === 'Failed' ? 'Failed' : 'Stalled'} ({trouble.reason}).
          </b>{' '}
          {trouble.message}
        </Notice>
      )}
      {warnings.length > 0 && (
        <Notice kind="warn">{warnings.map(({ reason, message }) => `${reason}: ${message}`).join('\n')}</Notice>
      )}
    </>
  );
}

export function Findings({
  data,
  offer,
}: {
  data: ReportData;
  offer?(edit: RangeEdit): ComponentChildren;
}): VNode | null {
  if (data.findings.length === 0) return null;
  return (
    <Panel id="findings" title="Findings" wide>
      <ul>
        {data.findings.map(({ key, text, edit }) => (
          <li key={key}>
            {text}
            {edit && offer?.(edit)}
          </li>
        ))}
      </ul>
    </Panel>
  );
}
