import type { Settings } from '../../trial-runner/protocol/orders.ts';
import { durationSeconds } from '../api/duration.ts';
import { floatParameters } from '../api/float-parameters.ts';
import { STALL_AFTER_ANNOTATION } from '../api/names.ts';
import { signOf } from '../api/objective.ts';
import { traitsOf } from '../api/scheduler.ts';
import { reuseOf, type Spec } from '../api/spec.ts';

/** What every runner of the experiment is told. */
export function runnerSettings(spec: Spec, location: Pick<Settings, 'experiment' | 'root' | 'durable'>): Settings {
  const { checkpoints, budget } = spec;
  const [first] = spec.objectives;
  const stallAfter = spec.template?.metadata?.annotations?.[STALL_AFTER_ANNOTATION];
  // The trial that reaches the goal ends on that result, so its value and checkpoint stay the ones that reached it.
  // An Optuna objective has no value before it returns.
  const goal =
    first?.goal === undefined || first.onGoal === 'Finish' || spec.trainable.style
      ? []
      : [{ metric: first.metric, [signOf(first) > 0 ? 'atLeast' : 'atMost']: first.goal }];
  return {
    ...location,
    trainable: spec.trainable,
    config: spec.config,
    configText: spec.configText,
    floats: floatParameters(spec.parameters),
    objectives: spec.objectives.map(({ metric, mode, scope }) => ({ metric, mode, scope })),
    progress: spec.progress,
    stop: [...spec.stop, ...goal],
    checkpoints: {
      every: checkpoints.every,
      periodSeconds: durationSeconds(checkpoints.period),
      atPeak: checkpoints.keepBest && first?.scope === 'best',
      atEnd: checkpoints.atEnd,
      from: checkpoints.from,
    },
    metrics: spec.metrics,
    iterations: budget.iterations,
    trialSeconds: budget.trialDuration === undefined ? undefined : durationSeconds(budget.trialDuration),
    stepTimeout: budget.stepTimeout
      ? { seconds: durationSeconds(budget.stepTimeout), retries: budget.retries }
      : undefined,
    silenceSeconds: stallAfter ? durationSeconds(stallAfter) : undefined,
    population: traitsOf(spec.scheduler).population || undefined,
    reuse: reuseOf(spec),
    slots: spec.workers.trialsPerPod,
  };
}
