import { expect, test } from 'vitest';
import { seeded } from '../random-source.ts';
import { SortedList } from './sorted-list.ts';

test.each([5, 100_000])(
  'it agrees with a sorted array while it grows and shrinks, with %i distinct values',
  (range) => {
    const random = seeded('sorted list', range);
    const list = new SortedList((a, b) => a - b);
    const items = [];
    const check = () => {
      const sorted = items.toSorted((a, b) => a - b);
      const probe = random.int(range);
      const rank = random.int(sorted.length + 1);
      expect([...list]).toEqual(sorted);
      expect([list.size, list.at(rank)]).toEqual([sorted.length, sorted[rank]]);
      expect(list.rankOf(probe)).toBe(sorted.filter((item) => item < probe).length);
    };
    while (items.length < 5000) {
      items.push(random.int(range));
      list.add(items.at(-1));
      if (items.length % 250 === 0) check();
    }
    expect([list.delete(0.5), list.delete(range)]).toEqual([false, false]);
    while (items.length > 0) {
      expect(list.delete(items.pop())).toBe(true);
      if (items.length % 250 === 0) check();
    }
  },
);
