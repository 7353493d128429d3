import { iterationAt } from '../protocol/clock.ts';
import type { Settings } from '../protocol/orders.ts';
import { numberOf } from './flatten.ts';
import { type Progress, type Result, resultCount, withMetrics } from './progress.ts';

type Rule = Settings['stop'][number];

/** Ray Tune's counters. A stop rule can use them with any kind of trainable. */
export const COUNTERS = ['training_iteration', 'time_total_s', 'time_this_iter_s'];

function valueFor(name: string, result: Result, progress: Progress): number | undefined {
  if (name in result.metrics) return numberOf(result.metrics[name]);
  if (name === 'training_iteration') return resultCount(progress);
  if (name === 'time_total_s') return progress.totalSeconds;
  return name === 'time_this_iter_s' ? result.seconds : undefined;
}

/** The last `size` values. A non-finite value starts the window again. */
function slide(window: readonly number[], value: number, size: number): readonly number[] {
  return Number.isFinite(value) ? [...window, value].slice(-size) : [];
}

/** Why the rule is met, or undefined if it is not. `window` already includes `value`. */
function whyMet({ metric, atLeast, atMost, plateau }: Rule, value: number, window: readonly number[] = []) {
  if (atLeast !== undefined && value >= atLeast) return `${metric} is ${value}, which is at least ${atLeast}`;
  if (atMost !== undefined && value <= atMost) return `${metric} is ${value}, which is at most ${atMost}`;
  if (!plateau || window.length < plateau.window) return undefined;
  if (Math.max(...window) - Math.min(...window) > plateau.tolerance) return undefined;
  return `${metric} has stayed within ${plateau.tolerance} for ${plateau.window} results`;
}

/** Applies the rules in order to a result that `progress` already counts. The first rule that is met ends the trial. */
function withStopRules(progress: Progress, settings: Settings, result: Result): Progress {
  let { windows } = progress;
  for (const [index, rule] of settings.stop.entries()) {
    const value = valueFor(rule.metric, result, progress);
    if (value === undefined) continue;
    const size = rule.plateau?.window;
    if (size) windows = windows.map((window, other) => (other === index ? slide(window, value, size) : window));
    const message = whyMet(rule, value, windows[index]);
    if (message) return { ...progress, windows, finish: { reason: 'StopRule', message } };
  }
  const isDone = result.metrics.done || result.done;
  const finish = isDone ? ({ reason: 'Done', message: 'The trainable said that it is done' } as const) : undefined;
  return { ...progress, windows, finish };
}

/** Moves the trial on by one result, without looking at its objectives. */
export function withClock(progress: Progress, { progress: clock }: Settings, result: Result): Progress {
  const totalSeconds = progress.totalSeconds + result.seconds;
  if (!clock) return { ...progress, totalSeconds, iteration: progress.iteration + 1 };
  const counted = { ...progress, totalSeconds, results: resultCount(progress) + 1 };
  const given = valueFor(clock.metric, result, counted);
  const value = Number.isFinite(given) ? given : progress.clock;
  const iteration = value === undefined ? 0 : iterationAt(clock, value);
  if (iteration > progress.iteration) return { ...counted, clock: value, iteration, part: undefined };
  return { ...counted, clock: value, part: (progress.part ?? 0) + 1 };
}

/** The progress after one more result. Its `finish` is set if that result ends the trial. */
export function afterResult(progress: Progress, settings: Settings, attempt: number, result: Result): Progress {
  const [first] = settings.objectives;
  const unscored = !first || numberOf(result.metrics[first.metric]) === undefined || undefined;
  const counted = { ...withClock(progress, settings, result), unscored };
  return withStopRules(withMetrics(counted, settings, attempt, result.metrics), settings, result);
}

/** The first objective's value, if this result has it and it is not finite. */
export function divergedValue(settings: Settings, { metrics }: Pick<Result, 'metrics'>): number | undefined {
  const first = settings.objectives[0];
  const value = first && numberOf(metrics[first.metric]);
  return Number.isFinite(value) ? undefined : value;
}
