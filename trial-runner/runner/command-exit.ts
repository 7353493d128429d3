import type { RunnerContext } from './context.ts';
import type { Control } from './control.ts';
import { flatten, numberOf } from './flatten.ts';
import type { HostLease } from './host-lease.ts';
import { OutcomeError } from './outcomes.ts';
import type { Progress, Result } from './progress.ts';
import type { Recorder } from './recorder.ts';
import { withClock } from './stop-rules.ts';

// Scripts save their model after their last epoch. So a command that has used its budget may run on until it exits.

export const DEFAULT_EXIT_SECONDS = 60;

interface Parts {
  readonly runner: RunnerContext;
  readonly control: Control;
  readonly lease: HostLease;
  readonly recorder: Recorder;
}

/** The command's next answer, or undefined if it has given none in that time. */
async function nextReply(lease: HostLease, seconds: number) {
  const reply = lease.call({ type: 'step' }, 'result', 'finished');
  // Once the wait is over, ending the command rejects it.
  reply.catch(() => {});
  const late = Promise.withResolvers<undefined>();
  const timer = setTimeout(late.resolve, Math.min(1000 * seconds, 2 ** 31 - 1));
  try {
    return await Promise.race([reply, late.promise]);
  } finally {
    clearTimeout(timer);
  }
}

/** Whether the result is from further training, rather than from a final evaluation or a summary. */
export function isMore({ settings }: RunnerContext, progress: Progress, result: Result, isFirst: boolean): boolean {
  if (settings.progress && (withClock(progress, settings, result).clock ?? 0) <= (progress.clock ?? 0)) return false;
  const value = numberOf(result.metrics[settings.objectives[0]?.metric ?? '']);
  return !isFirst || value === undefined || value !== progress.curve.latest?.[1];
}

/** Returns why the command has not run to its end, if it has not. `stepSeconds` is how long one more step may take. */
export async function awaitExit(
  { runner, control, lease, recorder }: Parts,
  stepSeconds: number,
): Promise<string | undefined> {
  const seconds = Math.max(runner.options.exitSeconds ?? DEFAULT_EXIT_SECONDS, stepSeconds);
  try {
    for (let repeats = 0; ; ) {
      const reply = await nextReply(lease, seconds);
      if (!reply) return `The command had not exited ${Math.round(seconds)} s after its last result, and was ended.`;
      const metrics = flatten(reply.metrics ?? {});
      if (reply.type === 'finished') {
        recorder.onReturned(metrics, reply.hint);
        return undefined;
      }
      const { progress } = recorder;
      const result = { metrics, seconds: reply.seconds };
      if (isMore(runner, progress, result, repeats === 0)) return 'The command trained on past its end, and was ended.';
      const { clock } = withClock(progress, runner.settings, result);
      if (clock !== undefined && clock === progress.clock) recorder.onResult(result, 'command');
      else repeats++;
    }
  } catch (error) {
    // Its results are complete, and training it again would end the same way. But a disrupted one has to run again.
    const hasFailed = error instanceof OutcomeError && ['ProcessExited', 'TimedOut'].includes(error.outcome.reason);
    if (!hasFailed || control.mustNotSave || control.isDraining) throw error;
    return `After its last result: ${error.message}`;
  }
}
