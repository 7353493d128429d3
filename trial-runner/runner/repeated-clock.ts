import { PLAINLY_UNEVEN } from '../protocol/clock.ts';
import type { Assignment, Settings } from '../protocol/orders.ts';
import type { Progress } from './progress.ts';

/**
 * Finds a clock that only labels the epoch, in a trainable that evaluates several times in each. A decision is then
 * made on an epoch's first evaluation, and nothing says how much training that one had.
 */
export class RepeatedClock {
  /** The clock's latest value, and the scores that came with it. */
  #latest: { clock: number; score: number; count: number } | undefined;

  /** Call this for each result that has the first objective. Returns a warning's message, if one is due. */
  onScore({ clock, curve }: Progress, settings: Settings, { name, pace }: Assignment): string | undefined {
    const [before, score] = [this.#latest, curve.latest?.[1]];
    if (clock === undefined || score === undefined || !settings.progress) return undefined;
    const count = clock === before?.clock ? before.count + Number(score !== before.score) : 1;
    this.#latest = { clock, score, count };
    if (!before || before.count === 1 || clock <= before.clock) return undefined;

    // A command that has used its budget may end its epoch.
    const end = settings.trainable.command ? undefined : settings.iterations;
    const point = pace?.at?.[0] ?? (pace?.every && Math.max(pace.every, pace.from ?? 1)) ?? end;
    const { metric, every } = settings.progress;
    const missing = ((clock - before.clock) / every) * (1 - 1 / before.count);
    if (point === undefined || point <= PLAINLY_UNEVEN * (point - missing)) return undefined;
    return (
      `${name} was scored ${before.count} times at ${metric} ${before.clock}. Trials are compared on the first of these, ` +
      `which is unfair if a parameter changes how often they are scored. Evaluate once for each ${metric}, or let the ` +
      'clock count fractions of it.'
    );
  }
}
