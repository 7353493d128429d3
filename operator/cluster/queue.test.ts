import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { KeyedQueue } from './queue.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

test('a key that is added while it is worked on runs once more, and delays no other', async () => {
  const log = [];
  const work = async (key) => {
    log.push(`+${key}`);
    await new Promise((resolve) => setTimeout(resolve, key === 'a' ? 100 : 10));
    log.push(`-${key}`);
  };
  const queue = new KeyedQueue(work, () => {}, 2);
  for (const key of 'aaabc') queue.add(key);
  await vi.runAllTimersAsync();
  expect(log.join(' ')).toBe('+a +b -b +c -c -a +a -a');
});

test('retries slow down to a limit, and stop when the queue is closed', async () => {
  const times = [];
  const fail = async () => {
    times.push(Date.now());
    throw new Error('no');
  };
  const queue = new KeyedQueue(fail, (key) => queue.retry(key), 1);
  queue.add('a');
  await vi.advanceTimersByTimeAsync(300_000);
  const gaps = times.slice(1).map((time, index) => time - times[index]);
  expect(gaps[0]).toBeLessThanOrEqual(100);
  expect(gaps.at(-1)).toSatisfy((gap) => gap > 20_000 && gap <= 30_000);
  queue.close();
  expect(vi.getTimerCount()).toBe(0);
});
