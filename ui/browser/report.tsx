import { render } from 'preact';
import type { ReportData } from '../data.ts';
import { Comparison } from './comparison.tsx';
import { ExperimentView } from './experiment.tsx';

const all = JSON.parse(document.getElementById('data')?.textContent ?? '') as ReportData[];
const title = all.map(({ name }) => name).join(', ');
document.title = `${title}: Tunelet report`;
render(
  <>
    <header>
      <h1>{title}</h1>
    </header>
    {all.length > 1 ? <Comparison all={all} /> : <ExperimentView data={all[0] as ReportData} />}
  </>,
  document.querySelector('main') as Element,
);
