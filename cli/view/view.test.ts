import { expect, test } from 'vitest';
import { printable } from './cells.ts';
import { csvLine } from './csv.ts';
import { leaderboard, secondsLeft } from './leaderboard.ts';

test.each(['=1+1', '+1', '-1', '@SUM(A1)', '\t=1', '\r=1', '  =1', '＝1'])(
  'the text %j never becomes a formula',
  (text) => {
    expect(csvLine([text])).toMatch(/^"?'/);
  },
);

test('numbers stay numbers, and a separator inside text starts no cell', () => {
  expect(csvLine([-1.5, 'a;=1', null, undefined, [1, 2]])).toBe('-1.5,"a;=1",null,,"[1,2]"\n');
});

test("a trainable's text cannot steer the terminal", () => {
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
  trials,
});

test('the time left follows the pace so far, up to the duration', () => {
  const trials = [trial(0, 'Stopped', 1), trial(1, 'Running', 5)];
  const left = [{ iterations: 10 }, { iterations: 10, duration: '40s' }].map((budget) =>
    secondsLeft(run(budget, trials), 0),
  );
  expect([...left, secondsLeft(run({}, []), 0)]).toEqual([50, 10, undefined]);
});

test('a short leaderboard keeps the running trials and the best', () => {
  const trials = [
    trial(0, 'Succeeded', 9, 2),
    trial(1, 'Succeeded', 9, 1),
    trial(2, 'Running', 1, 5),
    trial(3, 'Failed', 1, 0),
  ];
  expect(leaderboard(run({}, trials), { rows: 2, columns: 80 }).split('\n')).toEqual([
    'TRIAL  PHASE      ITERATION  loss  PARAMETERS',
    't-1    Succeeded  9          1     lr=0.12346',
    't-2    Running    1          5     lr=0.12346',
  ]);
});
