import { expect, test } from 'vitest';
import { paretoFront } from '../../search/pareto.ts';
import { pick, seeded } from '../../search/random-source.ts';
import { trialOf } from '../fixtures/stored.ts';
import { ParetoIndex } from './pareto-index.ts';

test.each([2, 3])('with %i objectives, the front is the one that reading every trial gives', (count) => {
  const random = seeded('front', count);
  const modes = ['min', 'max', 'min'].slice(0, count);
  const index = new ParetoIndex(modes.map((mode) => ({ mode })));
  const trials = [];
  const put = (number, after) => {
    if (trials[number] || after) index.update(trials[number], after);
    trials[number] = after;
  };
  for (let round = 1; round <= 4000; round++) {
    const values = modes.map(() => random.int(60));
    const phase = pick(['Running', 'Paused', 'Succeeded', 'Succeeded', 'Failed'], random);
    // Now and then it is a trial on the front that changes, or is deleted.
    const onFront = round % 400 === 0 ? pick(index.front(32), random).trial : undefined;
    const number = onFront ?? (random.int(5) === 0 ? random.int(trials.length + 1) : trials.length);
    put(number, random.int(8) === 0 ? undefined : trialOf(number, { phase, value: values[0], values }));
    if (round % 50 !== 0) continue;

    const counted = trials.filter((trial) => trial && trial.status.phase !== 'Failed');
    const losses = counted.map(({ status }) => status.values.map((value, i) => (modes[i] === 'max' ? -value : value)));
    const expected = paretoFront(losses, 32).map((i) => ({
      trial: counted[i].spec.number,
      values: counted[i].status.values,
    }));
    expect(index.front(32)).toEqual(expected);
  }
});
