import { expect, test } from 'vitest';
import { yamlText } from '../files/output.ts';
import { printable } from './cells.ts';
import { csvLine } from './csv.ts';
import { leaderboard, secondsLeft } from './leaderboard.ts';
import { listChunks } from './list.ts';
import { progressOn } from './progress.ts';
import { Standings } from './standings.ts';

test.each(['=1+1', '+1', '-1', '@SUM(A1)', '\t=1', '\r=1', '  =1', '＝1'])(
  'the text %j never becomes a formula',
  (text) => {
    expect(csvLine([text])).toMatch(/^"?'/);
  },
);

test('numbers stay numbers, and a separator inside text starts no cell', () => {
  expect(csvLine([-1.5, 'a;=1', null, undefined, [1, 2]])).toBe('-1.5,"a;=1",null,,"[1,2]"\n');
});

test("a trainable's text cannot control the terminal", () => {
  expect(printable('a\u001b[2Jb\u0007c\n')).toBe('ab c\n');
});

const trial = (number, phase, iteration, value) => ({
  metadata: { name: `t-${number}` },
  spec: { number, parameters: { lr: 0.123456789 } },
  status: { phase, iteration, value },
});
const run = (budget, trials) => ({
  experiment: {
    spec: { budget, objectives: [{ metric: 'loss', mode: 'min' }] },
    status: { planned: 4, elapsedSeconds: 30 },
  },
  trials: () => trials,
  trial: (number) => trials[number],
});
function standingsOf({ experiment, trials }) {
  const standings = new Standings(experiment);
  for (const each of trials()) standings.update(each);
  return standings;
}
const timeLeft = (view) => secondsLeft(view.experiment, standingsOf(view), 0);

test('the time left follows the rate so far, up to the duration', () => {
  const trials = [trial(0, 'Stopped', 1), trial(1, 'Running', 5)];
  const left = [{ iterations: 10 }, { iterations: 10, duration: '40s' }].map((budget) => timeLeft(run(budget, trials)));
  expect([...left, timeLeft(run({}, []))]).toEqual([50, 10, undefined]);
});

test('a short leaderboard keeps the running trials and the best', () => {
  const trials = [
    trial(0, 'Succeeded', 9, 2),
    trial(1, 'Succeeded', 9, 1),
    trial(2, 'Running', 1, 5),
    trial(3, 'Failed', 1, 0),
  ];
  const view = run({}, trials);
  expect(leaderboard(view, standingsOf(view), { rows: 2, columns: 80 }).split('\n')).toEqual([
    'TRIAL  PHASE      ITERATION  loss  PARAMETERS',
    't-1    Succeeded  9          1     lr=0.12346',
    't-2    Running    1          5     lr=0.12346',
  ]);
});

test.each([0, 2])('a List of %i trials that is printed in pieces equals the whole', (count) => {
  const trials = Array.from({ length: count }, (_, number) => trial(number, 'Failed', 1, 0));
  for (const { status } of trials) Object.assign(status, { curve: [[1, 0]], message: 'Error\n  at step\n\n' });
  const view = run({}, trials);
  const list = {
    apiVersion: 'v1',
    kind: 'List',
    items: [view.experiment, ...trials],
    metadata: { resourceVersion: '' },
  };
  expect([...listChunks(view, 'json')].join('')).toBe(`${JSON.stringify(list, null, 2)}\n`);
  expect([...listChunks(view, 'yaml')].join('')).toBe(yamlText(list));
});

test("a stopped trial's line says why", async () => {
  const lines = [];
  const stopped = trial(0, 'Stopped', 4, 2);
  Object.assign(stopped.status, { reason: 'Outperformed', message: 'It ranked 7 of 8.' });
  (await progressOn({ write: (line) => lines.push(line) })).onTrial(stopped);
  expect(lines).toEqual(['t-0 Stopped (Outperformed), iteration 4, value 2, lr=0.12346. It ranked 7 of 8.\n']);
});
