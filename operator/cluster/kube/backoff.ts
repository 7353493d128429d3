import { setTimeout as sleep } from 'node:timers/promises';

/** The wait after that many failures in a row: doubling up to `maxMs`, with jitter so that retries spread out. */
export function backoffMs(failures: number, firstMs: number, maxMs: number): number {
  return Math.min(maxMs, firstMs * 2 ** (failures - 1)) * (0.75 + Math.random() / 4);
}

/** Ends early, and without an error, when `signal` is aborted. */
export async function wait(ms: number, signal: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => undefined);
}

/** Tries until `action` succeeds. It throws once `signal` is aborted, and whatever `onFailure` throws. */
export async function retryUntilDone<T>(
  signal: AbortSignal,
  action: () => Promise<T>,
  onFailure: (error: unknown, failures: number) => void,
): Promise<T> {
  for (let failures = 1; ; failures++) {
    signal.throwIfAborted();
    try {
      return await action();
    } catch (error) {
      signal.throwIfAborted();
      onFailure(error, failures);
    }
    await wait(backoffMs(failures, 200, 5000), signal);
  }
}
