import type { TrialView } from '../../schedulers/contract.ts';
import type { Config } from '../config.ts';
import type { Pruning } from '../tasks/pruning.ts';
import { withinPolicy, withNamedCheckpoint } from '../trials/checkpoints.ts';
import type { TrialTable } from '../trials/table.ts';

interface Parts {
  config: Config;
  trials: TrialTable;
  pruning: Pruning;
}

/** Drops the checkpoints of these trials that the spec no longer keeps. Without `mayDonate`, no child will need one. */
export function trimCheckpoints(
  { config, trials, pruning }: Parts,
  which: Iterable<TrialView>,
  mayDonate: boolean,
): void {
  const policy = { ...config.spec, mayDonate };
  for (const trial of which) {
    const trimmed = withinPolicy(trial, policy);
    if (trimmed === trial) continue;
    trials.update(trial.spec.number, () => withNamedCheckpoint(trimmed, policy, config.root));
    pruning.onCheckpointsDropped(trial.spec.number);
  }
}
