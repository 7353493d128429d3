import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { valueText } from '../../analysis/text.ts';
import type { Json } from '../../operator/api/parameter.ts';
import type { ReportData, ReportTrial } from '../data.ts';
import { Panel } from './panel.tsx';

const PAGE_ROWS = 25;

interface Column {
  key: string;
  title: string;
  read(trial: ReportTrial): Json | undefined;
}

const collator = new Intl.Collator('en', { numeric: true });

function columnsOf({ objectives, axes, trials }: ReportData): Column[] {
  const column = (title: string, read: Column['read'], key = title): Column => ({ key, title, read });
  return [
    column('Trial', (trial) => trial.name),
    column('Phase', ({ phase, reason }) => (reason && phase !== 'Succeeded' ? `${phase} (${reason})` : phase)),
    column('Iteration', (trial) => trial.iteration),
    ...objectives.map(({ metric }, i) =>
      column(metric, (trial) => (i === 0 ? trial.value : trial.values?.[i]), `objective ${i}`),
    ),
    ...axes.map(({ name }) => column(name, (trial) => trial.parameters[name], `parameter ${name}`)),
    column('Seconds', ({ seconds }) => seconds && Number(seconds.toFixed(2))),
    ...(trials.some(({ confirms }) => confirms !== undefined)
      ? [column('Repeat of number', (trial) => trial.confirms)]
      : []),
    ...(trials.some(({ message }) => message) ? [column('Why it stopped', (trial) => trial.message, 'sentence')] : []),
  ];
}

/** Empty cells come last in both directions. */
function compare(a: Json | undefined, b: Json | undefined, direction: number): number {
  if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
  return (
    direction * (typeof a === 'number' && typeof b === 'number' ? a - b : collator.compare(valueText(a), valueText(b)))
  );
}

interface Props {
  data: ReportData;
  trials: ReportTrial[];
  linkTo?(trial: number): string;
}

/** Only one page of rows is ever in the document, however many trials there are. */
export function TrialTable({ data, trials, linkTo }: Props): VNode {
  const [view, setView] = useState({ needle: '', by: '', direction: 1, page: 0 });
  const { needle, by, direction } = view;
  const columns = useMemo(() => columnsOf(data), [data]);
  const rows = useMemo(() => {
    const matches = (trial: ReportTrial): boolean =>
      columns.some(({ read }) => valueText(read(trial)).toLowerCase().includes(needle.toLowerCase()));
    const found = needle ? trials.filter(matches) : trials;
    const read = columns.find(({ key }) => key === by)?.read;
    return read ? found.toSorted((a, b) => compare(read(a), read(b), direction)) : found;
  }, [trials, columns, needle, by, direction]);
  const page = Math.min(view.page, Math.max(0, Math.ceil(rows.length / PAGE_ROWS) - 1));
  const [start, end] = [page * PAGE_ROWS, Math.min(rows.length, (page + 1) * PAGE_ROWS)];

  const headOf = ({ key, title }: Column): VNode => (
    <th
      key={key}
      scope="col"
      title={title}
      aria-sort={key !== by ? undefined : direction > 0 ? 'ascending' : 'descending'}
    >
      <button
        type="button"
        onClick={() => setView({ needle, by: key, direction: key === by ? -direction : 1, page: 0 })}
      >
        {title}
      </button>
    </th>
  );
  const cellOf = (trial: ReportTrial, { key, read }: Column): VNode => {
    const text = valueText(read(trial));
    return (
      <td key={key} title={text} class={key === 'sentence' ? key : key === 'Phase' ? trial.phase : undefined}>
        {key === 'Trial' && linkTo ? <a href={linkTo(trial.number)}>{text}</a> : text}
      </td>
    );
  };
  return (
    <Panel id="trials" title="Trials" wide>
      <nav aria-label="Pages of the table">
        <input
          type="search"
          placeholder="Filter"
          aria-label="Filter the trials"
          onInput={({ currentTarget }) => setView({ ...view, needle: currentTarget.value, page: 0 })}
        />
        <button type="button" disabled={page === 0} onClick={() => setView({ ...view, page: page - 1 })}>
          Previous
        </button>
        <button type="button" disabled={end === rows.length} onClick={() => setView({ ...view, page: page + 1 })}>
          Next
        </button>
        <span role="status">{rows.length === 0 ? 'No trials' : `${start + 1} to ${end} of ${rows.length}`}</span>
      </nav>
      <div class="scroll">
        <table>
          <thead>
            <tr>{columns.map(headOf)}</tr>
          </thead>
          <tbody>
            {rows.slice(start, end).map((trial) => (
              <tr key={trial.number}>{columns.map((column) => cellOf(trial, column))}</tr>
            ))}
          </tbody>
        </table>
      </div>
    </Panel>
  );
}
