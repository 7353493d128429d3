import type { Assignment, Settings } from '../../trial-runner/protocol/orders.ts';
import { durationSeconds } from '../api/duration.ts';
import { LIMITS } from '../api/limits.ts';
import { shortHash } from '../api/names.ts';
import type { Parameter } from '../api/parameter.ts';
import { traitsOf } from '../api/scheduler.ts';
import { reuseOf, type Spec } from '../api/spec.ts';
import { createScheduler } from '../schedulers/index.ts';
import { plannedTrials } from '../search/index.ts';
import { seeded } from '../search/random-source.ts';
import { ownCheckpoint } from './retention.ts';
import type { State, TrialRecord } from './state.ts';

// What runners are told, and all else that follows from the spec alone.

type Basis = Pick<State, 'identity' | 'root' | 'durable' | 'search' | 'sources' | 'schedule'>;
type Derived = Pick<State, 'spec' | 'settings' | 'revision' | 'scheduler' | 'planned'>;

export function derive(basis: Basis, given: Spec): Derived {
  const spec = withReplayDefaults(given, basis.sources);
  return {
    spec,
    settings: settingsOf(basis, spec),
    revision: shortHash(JSON.stringify([spec.template, spec.workers]), 10),
    scheduler: createScheduler({ spec, seed: basis.search.seed, schedule: basis.schedule ?? [] }),
    planned: spec.scheduler?.replay ? 1 : (plannedTrials(spec, basis.search.algorithm) ?? LIMITS.trials),
  };
}

export function replaySource(spec: Spec, sources: State['sources']): State['sources'][number] | undefined {
  return sources.find(({ experiment }) => experiment.metadata.name === spec.scheduler?.replay?.experiment);
}

function withReplayDefaults(spec: Spec, sources: State['sources']): Spec {
  const source = replaySource(spec, sources)?.experiment.spec;
  if (!source) return spec;
  const iterations = spec.budget.iterations ?? source.budget?.iterations;
  return { ...spec, parameters: source.parameters ?? [], budget: { ...spec.budget, iterations } };
}

export function parallelOf({ spec, planned }: State): number {
  return spec.budget.parallel ?? (traitsOf(spec.scheduler).population ? planned : 1);
}

function isFloat(parameter: Parameter, all: Parameter[]): boolean {
  const { choice, derived } = parameter;
  if (choice) return choice.some((value) => typeof value === 'number' && !Number.isInteger(value));
  if (!derived) return parameter.int === undefined;
  const origin = all.find((other) => other.name === derived.from);
  return !Number.isInteger(derived.multiply) || (origin !== undefined && isFloat(origin, all));
}

function settingsOf({ identity, root, durable }: Basis, spec: Spec): Settings {
  const { checkpoints, budget } = spec;
  const [first] = spec.objectives;
  // The trial that reaches the goal ends on that very result, so its value and checkpoint stay the ones that reached it.
  const goal =
    first?.goal === undefined
      ? []
      : [{ metric: first.metric, [first.mode === 'max' ? 'atLeast' : 'atMost']: first.goal }];
  return {
    experiment: identity,
    root,
    durable,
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

export function assignmentOf(state: State, record: TrialRecord): Assignment {
  const { number, attempt, parameters, restore } = record.spec;
  return {
    trial: number,
    attempt,
    name: record.name,
    seed: seeded(state.search.seed, 'trial', number).int(2 ** 31),
    parameters,
    restore: restore && {
      checkpoint: restore.checkpoint,
      iteration: restore.iteration,
      sinceAttempt: restore.sinceAttempt,
    },
    expect: ownCheckpoint(record),
    pace: state.scheduler?.pace(number),
    judged: record.status.judged ?? 0,
    spentSeconds: record.status.spent?.[0] ?? 0,
  };
}
