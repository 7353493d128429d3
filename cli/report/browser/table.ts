import type { Json } from '../../../operator/api/parameter.ts';
import { valueText } from '../../view/value.ts';
import type { ReportData, ReportTrial } from '../data.ts';
import { element, type Panel } from './elements.ts';

const PAGE_ROWS = 25;

interface Column {
  title: string;
  read(trial: ReportTrial): Json | undefined;
}

const STOP_MESSAGE: Column = { title: 'Why it stopped', read: (trial) => trial.message };

const collator = new Intl.Collator('en', { numeric: true });

function columnsOf({ objectives, axes, trials }: ReportData): Column[] {
  return [
    { title: 'Trial', read: (trial) => trial.name },
    { title: 'Phase', read: ({ phase, reason }) => (reason && phase !== 'Succeeded' ? `${phase} (${reason})` : phase) },
    { title: 'Iteration', read: (trial) => trial.iteration },
    ...objectives.map(
      ({ metric }, i): Column => ({ title: metric, read: (trial) => (i === 0 ? trial.value : trial.values?.[i]) }),
    ),
    ...axes.map(({ name }): Column => ({ title: name, read: (trial) => trial.parameters[name] })),
    { title: 'Seconds', read: ({ seconds }) => seconds && Number(seconds.toFixed(2)) },
    ...(trials.some(({ message }) => message) ? [STOP_MESSAGE] : []),
  ];
}

/** Empty cells come last in both directions. */
function compare(a: Json | undefined, b: Json | undefined, direction: number): number {
  if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
  return (
    direction * (typeof a === 'number' && typeof b === 'number' ? a - b : collator.compare(valueText(a), valueText(b)))
  );
}

/** Only one page of rows is ever in the document, however many trials there are. */
export function table(data: ReportData): Panel {
  const columns = columnsOf(data);
  const filter = element('input', { type: 'search', placeholder: 'Filter', ariaLabel: 'Filter the trials' });
  const [body, count] = [element('tbody'), element('span', { role: 'status' })];
  const [back, forward] = [element('button', {}, 'Previous'), element('button', {}, 'Next')];
  let sorted = data.trials;
  let page = 0;

  function draw(wanted: number): void {
    const needle = filter.value.toLowerCase();
    const textsOf = (trial: ReportTrial): string[] => columns.map(({ read }) => valueText(read(trial)));
    const rows = needle
      ? sorted.filter((trial) => textsOf(trial).some((text) => text.toLowerCase().includes(needle)))
      : sorted;
    page = wanted;
    const [start, end] = [page * PAGE_ROWS, Math.min(rows.length, (page + 1) * PAGE_ROWS)];
    const rowOf = (trial: ReportTrial): Node =>
      element(
        'tr',
        {},
        ...textsOf(trial).map((text, i) =>
          element('td', { title: text, className: columns[i] === STOP_MESSAGE ? 'sentence' : '' }, text),
        ),
      );
    body.replaceChildren(...rows.slice(start, end).map(rowOf));
    count.textContent = rows.length === 0 ? 'No trials' : `${start + 1} to ${end} of ${rows.length}`;
    back.disabled = page === 0;
    forward.disabled = end === rows.length;
  }

  const heads = columns.map(({ title, read }) => {
    const head = element('th', { scope: 'col', title }, element('button', {}, title));
    head.onclick = () => {
      const direction = head.ariaSort === 'ascending' ? -1 : 1;
      for (const other of heads) other.ariaSort = null;
      head.ariaSort = direction > 0 ? 'ascending' : 'descending';
      sorted = data.trials.toSorted((a, b) => compare(read(a), read(b), direction));
      draw(0);
    };
    return head;
  });
  filter.oninput = () => draw(0);
  back.onclick = () => draw(page - 1);
  forward.onclick = () => draw(page + 1);
  draw(0);
  const grid = element('table', {}, element('thead', {}, element('tr', {}, ...heads)), body);
  return {
    id: 'trials',
    title: 'Trials',
    wide: true,
    content: [element('nav', {}, filter, back, forward, count), grid],
  };
}
