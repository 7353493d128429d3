import type { Settings } from '../protocol/orders.ts';
import { numberOf } from './flatten.ts';
import { absorb, type Progress, type Result } from './progress.ts';

type Rule = Settings['stop'][number];

/** Ray's counters work in a rule whatever the trainable's language. */
export const COUNTERS = ['training_iteration', 'time_total_s', 'time_this_iter_s'];

function valueFor(name: string, result: Result, progress: Progress): number | undefined {
  if (name in result.metrics) return numberOf(result.metrics[name]);
  if (name === 'training_iteration') return progress.iteration;
  if (name === 'time_total_s') return progress.totalSeconds;
  return name === 'time_this_iter_s' ? result.seconds : undefined;
}

/** Why the rule holds, if it does. Adds the value to a plateau's window. */
function judge({ metric, atLeast, atMost, plateau }: Rule, value: number, window: number[]): string | undefined {
  if (atLeast !== undefined && value >= atLeast) return `${metric} is ${value}, which is at least ${atLeast}`;
  if (atMost !== undefined && value <= atMost) return `${metric} is ${value}, which is at most ${atMost}`;
  if (!plateau) return undefined;
  if (!Number.isFinite(value)) window.length = 0;
  else if (window.push(value) > plateau.window) window.shift();
  if (window.length < plateau.window || Math.max(...window) - Math.min(...window) > plateau.tolerance) return undefined;
  return `${metric} has stayed within ${plateau.tolerance} for ${plateau.window} results`;
}

function finishOf(progress: Progress, settings: Settings, result: Result): Progress['finish'] {
  for (const [index, rule] of settings.stop.entries()) {
    const value = valueFor(rule.metric, result, progress);
    const message = value === undefined ? undefined : judge(rule, value, progress.windows[index] ?? []);
    if (message) return { reason: 'StopRule', message };
  }
  if (result.metrics.done || result.done) return { reason: 'Done', message: 'The trainable said that it is done' };
  return undefined;
}

/** Counts one more iteration, and notes in `progress.finish` whether it ends the trial. */
export function advance(progress: Progress, settings: Settings, attempt: number, result: Result): void {
  progress.iteration++;
  progress.totalSeconds += result.seconds;
  absorb(progress, settings, attempt, result.metrics);
  progress.finish = finishOf(progress, settings, result);
}

/** The first objective, if this result has it and it is not finite. */
export function divergence(settings: Settings, { metrics }: Pick<Result, 'metrics'>): number | undefined {
  const first = settings.objectives[0];
  const value = first && numberOf(metrics[first.metric]);
  return Number.isFinite(value) ? undefined : value;
}
