import type { Cause } from '../../../reasons/table.ts';
import { LIMITS } from '../../api/limits.ts';
import { trialName } from '../../api/names.ts';
import { scoredParameters } from '../../api/objective.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import { chanceOfGap } from '../../search/numerics/significance.ts';
import type { Config } from '../config.ts';
import type { Confirmation, Confirmed } from '../trials/confirmation.ts';
import type { TrialTable } from '../trials/table.ts';
import { newTrial } from '../trials/transitions.ts';
import type { TrialWrites } from '../trials/writes.ts';
import type { TotalBudget } from './total-budget.ts';

const SIGNIFICANCE = 0.05;

interface Parts {
  config: Config;
  trials: TrialTable;
  confirmation: Confirmation;
}

type WithBudget = Parts & { totalBudget: TotalBudget };

const nextToRepeat = ({ trials, confirmation, totalBudget }: WithBudget): number | undefined =>
  trials.length < LIMITS.trials && totalBudget.affordsRepeat ? confirmation.next : undefined;

export function isConfirming(parts: WithBudget): boolean {
  return parts.confirmation.unfinished.size > 0 || nextToRepeat(parts) !== undefined;
}

/** One at a time, so that a restart leaves no gap in the numbers that the search would fill. */
export function createRepeat(parts: WithBudget & { writes: TrialWrites }): void {
  const { config, trials, writes } = parts;
  const [confirms, number] = [nextToRepeat(parts), writes.created];
  if (confirms === undefined || trials.isTaken(number)) return;
  const experiment = config.identity.name;
  const parameters = scoredParameters(trials.get(confirms) as TrialView);
  trials.add(newTrial({ experiment, number, parameters, attempt: 0, confirms }, experiment));
}

/** How far the winner of a finished experiment can be trusted. */
export function confirmationWarning({ config, trials, confirmation }: Parts): Cause<'warning'> | undefined {
  if (!config.spec.confirm) return undefined;
  const { ranking } = confirmation;
  const [winner, ...others] = ranking ?? [];
  if (!ranking || !winner?.estimate) {
    const message = 'The repeats that spec.confirm asks for did not finish, so the best value is from a single run.';
    return { reason: 'NotConfirmed', message };
  }
  const isUnchanged = ({ trial, estimate, unstable }: Confirmed): boolean =>
    unstable === 0 && (!estimate || (!estimate.standardError && estimate.mean === trials.get(trial)?.status.value));
  if (ranking.every(isUnchanged)) {
    const message =
      'Every repeat gave exactly the value of its first run. If training is random, the trainable has fixed its own ' +
      'seed, and nothing was confirmed. Seed it from $TUNELET_SEED or {{trial.seed}}.';
    return { reason: 'SeedUnused', message };
  }
  const best = winner.estimate;
  const close = others.filter(
    ({ estimate, unstable }) => estimate && unstable === winner.unstable && chanceOfGap(best, estimate) > SIGNIFICANCE,
  );
  if (close.length === 0) return undefined;
  const nameOf = ({ trial }: Confirmed): string => trialName(config.identity.name, trial);
  const message =
    `${nameOf(winner)} has the best mean, but cannot be told apart from ${close.map(nameOf).join(', ')}: ` +
    'with so few seeds, the gap may be chance. To decide, raise confirm.seeds.';
  return { reason: 'WinnerUnclear', message };
}
