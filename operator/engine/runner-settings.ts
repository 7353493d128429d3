import type { Settings } from '../../trial-runner/protocol/orders.ts';
import { durationSeconds } from '../api/duration.ts';
import { signOf } from '../api/objective.ts';
import type { Parameter } from '../api/parameter.ts';
import { reuseOf, type Spec } from '../api/spec.ts';

function isFloat(parameter: Parameter, all: Parameter[]): boolean {
  const { choice, derived } = parameter;
  if (choice) return choice.some((value) => typeof value === 'number' && !Number.isInteger(value));
  if (!derived) return parameter.int === undefined;
  const base = all.find((other) => other.name === derived.from);
  return !Number.isInteger(derived.multiply) || (base !== undefined && isFloat(base, all));
}

/** What every runner of the experiment is told. */
export function runnerSettings(spec: Spec, location: Pick<Settings, 'experiment' | 'root' | 'durable'>): Settings {
  const { checkpoints, budget } = spec;
  const [first] = spec.objectives;
  // The trial that reaches the goal ends on that result, so its value and checkpoint stay the ones that reached it.
  const goal =
    first?.goal === undefined ? [] : [{ metric: first.metric, [signOf(first) > 0 ? 'atLeast' : 'atMost']: first.goal }];
  return {
    ...location,
    trainable: spec.trainable,
    config: spec.config,
    configText: spec.configText,
    floats: spec.parameters.filter((parameter) => isFloat(parameter, spec.parameters)).map(({ name }) => name),
    objectives: spec.objectives.map(({ metric, mode, scope }) => ({ metric, mode, scope })),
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
    reuse: reuseOf(spec),
    slots: spec.workers.trialsPerPod,
  };
}
