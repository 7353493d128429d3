import type { Assignment } from '../../../trial-runner/protocol/orders.ts';
import type { Spec } from '../../api/spec.ts';
import type { Scheduler, TrialView } from '../../schedulers/contract.ts';
import { seeded } from '../../search/random-source.ts';
import { ownCheckpoint } from '../trials/checkpoints.ts';

/** Those of a trial's parameters that the spec names. */
export function chosenParameters({ spec }: TrialView, experiment: Spec): string[] {
  const given = Object.keys(experiment.search.initial?.[spec.initial ?? -1] ?? {});
  const named = new Set([...experiment.parameters.map(({ name }) => name), ...given]);
  return Object.keys(spec.parameters).filter((name) => named.has(name));
}

/** What a runner needs to start the trial's current attempt. */
export function assignmentOf(trial: TrialView, seed: number, scheduler?: Scheduler): Assignment {
  const { number, attempt, parameters, restore, confirms } = trial.spec;
  return {
    trial: number,
    attempt,
    name: trial.name,
    seed: seeded(seed, 'trial', number).int(2 ** 31),
    parameters,
    restore: restore && {
      checkpoint: restore.checkpoint,
      iteration: restore.iteration,
      sinceAttempt: restore.sinceAttempt,
    },
    expect: ownCheckpoint(trial),
    // A repeat always trains to its end.
    pace: confirms === undefined ? scheduler?.decisionPoints(number) : undefined,
    judged: trial.status.judged ?? 0,
    spentSeconds: trial.status.spent?.[0] ?? 0,
  };
}
