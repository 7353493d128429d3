import type { Progress } from './progress.ts';

type Metrics = Progress['metrics'];

const TEST_METRIC = /(^|[/_. -])test([/_. -]|$)/i;

/**
 * How far a command trained after its last score, in words, judging by its counters then and at its exit.
 * Undefined if they show no further training.
 */
export function trainedOn(atScore: Metrics, atExit: Metrics, clock: string | undefined): string | undefined {
  const [before, after] = [new Map(atScore), new Map(atExit)];
  const gain = (name: string): number => (after.get(name) ?? Number.NaN) - (before.get(name) ?? Number.NaN);
  const counter = [clock, 'epoch', 'step'].find((name) => name !== undefined && gain(name) > 0);
  if (counter === undefined) return undefined;
  // A final test is often logged one epoch or one step past the end, as Lightning does.
  const hasTested = atExit.some(([name]) => TEST_METRIC.test(name) && !before.has(name));
  const isOneStep = gain('step') === 1 && (before.get('step') ?? 0) > (before.get('epoch') ?? 0) + 1;
  if (gain(counter) === 1 && (hasTested || isOneStep)) return undefined;
  // Event files mix steps that count epochs with steps that count batches.
  if (counter === 'step' && counter !== clock && before.has('epoch')) return undefined;
  return `from ${counter} ${before.get(counter)} to ${after.get(counter)}`;
}
