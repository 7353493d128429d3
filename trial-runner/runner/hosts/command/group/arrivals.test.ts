import { expect, it } from 'vitest';
import { Arrivals } from './arrivals.ts';

const podsBehind = (arrivals, number) => arrivals.behind(number).map(({ pod }) => pod);

it.each([
  ["torchrun's prefixes", (rank, number) => `[default${rank}]:tunelet:ready ${number}`],
  ["the Python package's ids", (rank, number) => `tunelet:waiting ${number} ${700 + rank}`],
])('tells the processes of a pod apart by %s, also in one line', (_, line) => {
  const arrivals = new Arrivals(2, () => {});
  expect(podsBehind(arrivals, 1)).toEqual([1]);
  for (const number of [1, 2]) arrivals.onLine(1, `${line(0, number)} ${line(1, number)}`);
  for (const _repeat of [1, 2]) arrivals.onLine(1, line(0, 3));
  expect([podsBehind(arrivals, 2), podsBehind(arrivals, 3)]).toEqual([[], [1]]);
  arrivals.onLine(1, line(1, 3));
  expect(podsBehind(arrivals, 3)).toEqual([]);
});

it('waits again for a rank that had seemed to leave the saving to rank 0, and says that it came late', () => {
  const late = [];
  const arrivals = new Arrivals(2, (...arrival) => late.push(arrival));
  arrivals.onLine(1, 'tunelet:ready 1');
  arrivals.giveUp(2, () => true);
  expect(podsBehind(arrivals, 3)).toEqual([]);
  arrivals.onLine(1, 'tunelet:ready 2');
  expect([late, podsBehind(arrivals, 3)]).toEqual([[[1, 2]], [1]]);
});
