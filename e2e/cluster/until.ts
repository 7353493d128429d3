import { setTimeout as sleep } from 'node:timers/promises';

export type Truthy<T> = Exclude<T, false | 0 | '' | null | undefined>;

/** Thrown by a probe to end the wait: what it waits for can no longer happen. */
export class StopWaiting extends Error {}

/** Calls `probe` until it gives a truthy value. Its errors count as "not yet", and the last is shown on a time-out. */
export async function until<T>(what: string, probe: () => T | Promise<T>, timeoutMs = 180_000): Promise<Truthy<T>> {
  const began = Date.now();
  for (;;) {
    let cause: unknown;
    try {
      const value = await probe();
      if (value) return value as Truthy<T>;
    } catch (error) {
      if (error instanceof StopWaiting) throw error;
      cause = error;
    }
    if (Date.now() - began > timeoutMs)
      throw new Error(`Gave up after ${timeoutMs / 1000} s of waiting for ${what}`, { cause });
    // Twenty tests that each poll five times a second would take a quarter of the machine.
    await sleep(Math.min(1000, Math.max(200, (Date.now() - began) / 20)));
  }
}
