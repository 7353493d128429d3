import { valueText } from '../../view/value.ts';
import type { ReportData } from '../data.ts';
import { element, type Panel, section } from './elements.ts';
import { familyTree, winnerSchedule } from './family.ts';
import { importance, parallelCoordinates } from './parameters.ts';
import { bestSoFar, curves, pareto } from './progress.ts';
import { table } from './table.ts';

function list(entries: [string, string][]): Node {
  return element('dl', {}, ...entries.flatMap(([label, text]) => [element('dt', {}, label), element('dd', {}, text)]));
}

function best({ best: found, objectives }: ReportData): Panel {
  if (!found) return { id: 'best', title: 'No best trial', note: 'No trial has a value of an objective.', content: [] };
  const parameters = Object.entries(found.parameters).map(([name, value]): [string, string] => [
    name,
    valueText(value),
  ]);
  const title = `Best: ${objectives[0]?.metric} = ${valueText(found.value)}`;
  return { id: 'best', title, content: [list([['Trial', found.trial], ...parameters])] };
}

function summary({ facts }: ReportData): Panel {
  return { id: 'summary', title: 'Experiment', content: [list(facts)] };
}

const PANELS = [
  best,
  summary,
  curves,
  bestSoFar,
  familyTree,
  winnerSchedule,
  parallelCoordinates,
  importance,
  pareto,
  table,
];

const data = JSON.parse(document.getElementById('data')?.textContent ?? '') as ReportData;
document.title = `${data.name}: Tunelet report`;
const panels = PANELS.flatMap((draw) => draw(data) ?? []);
document.querySelector('main')?.replaceChildren(element('h1', {}, data.name), ...panels.map(section));
