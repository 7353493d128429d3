import type { TargetedSubmitEvent, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { valueText } from '../../../analysis/text.ts';
import type { LiveData } from '../../data.ts';
import type { Action } from '../../server/contract.ts';
import { Panel } from '../panel.tsx';

interface Props {
  data: LiveData;
  act(action: Action): void;
}

/** So many trials are added where a new range would otherwise get none. */
export const moreTrialsFor = ({ needsTrials }: LiveData): number => (needsTrials ? 10 : 0);

function entered(event: TargetedSubmitEvent<HTMLFormElement>): string[] {
  event.preventDefault();
  return [...event.currentTarget.querySelectorAll('input')].map(({ value }) => value.trim());
}

export function AddForm({ data, act }: Props): VNode | null {
  const parameters = data.parameters.filter(({ derived }) => !derived);
  if (parameters.length === 0) return null;
  function submit(event: TargetedSubmitEvent<HTMLFormElement>): void {
    const values = entered(event).map((text, i): [string, string] => [parameters[i]?.name ?? '', text]);
    act({ type: 'add', values: values.filter(([, text]) => text !== '') });
  }
  return (
    <Panel id="add" title="Try your own values" note="The search fills in what you leave empty.">
      <form onSubmit={submit}>
        {parameters.map(({ name, float, int, choice }, i) => (
          <label key={name}>
            {name}
            <input
              list={choice && `choices-${i}`}
              placeholder={[float ?? int].map((range) => (range ? `${range.min} to ${range.max}` : ''))[0]}
            />
          </label>
        ))}
        {parameters.map(({ name, choice }, i) => (
          <datalist key={name} id={`choices-${i}`}>
            {choice?.map((value) => (
              <option key={valueText(value)} value={valueText(value)} />
            ))}
          </datalist>
        ))}
        <button type="submit">Add a trial</button>
      </form>
    </Panel>
  );
}

export function RangeForm({ data, act }: Props): VNode | null {
  const ranges = data.parameters.flatMap(({ name, float, int }) =>
    [float ?? int].flatMap((range) => (range ? { name, ...range } : [])),
  );
  const [picked, pick] = useState('');
  const range = ranges.find(({ name }) => name === picked) ?? ranges[0];
  if (!range) return null;
  const submit = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    const [min = 0, max = 0, moreTrials = 0] = entered(event).map(Number);
    act({ type: 'range', parameter: range.name, min, max, moreTrials });
  };
  const field = (label: string, value: number, least?: number): VNode => (
    <label key={`${range.name} ${label} ${value}`}>
      {label}
      <input type="number" step={least === undefined ? 'any' : 1} min={least} required defaultValue={String(value)} />
    </label>
  );
  return (
    <Panel id="range" title="Widen or narrow a range" note="The search keeps what it has learnt.">
      <form onSubmit={submit}>
        <label>
          Parameter
          <select value={range.name} onChange={({ currentTarget }) => pick(currentTarget.value)}>
            {ranges.map(({ name }) => (
              <option key={name} value={name}>
                {name}
              </option>
            ))}
          </select>
        </label>
        {field('Min', range.min)}
        {field('Max', range.max)}
        {data.needsTrials && field('More trials', moreTrialsFor(data), 0)}
        <button type="submit">Change the range</button>
      </form>
    </Panel>
  );
}
