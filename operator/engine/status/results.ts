import type { Best, ExperimentStatus } from '../../api/experiment.ts';
import { trialName } from '../../api/names.ts';
import { scoredParameters, signOf } from '../../api/objective.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import { errorOfDifference } from '../../search/numerics/significance.ts';
import type { Config } from '../config.ts';
import type { ModelExport } from '../tasks/model-export.ts';
import type { Baseline } from '../trials/baseline.ts';
import { namedCheckpoint } from '../trials/checkpoints.ts';
import type { Confirmation, Confirmed } from '../trials/confirmation.ts';
import type { Leaderboard } from '../trials/leaderboard.ts';
import type { TrialTable } from '../trials/table.ts';

export interface ResultFacts {
  config: Config;
  trials: TrialTable;
  leaderboard: Leaderboard;
  baseline: Baseline;
  confirmation: Confirmation;
  modelExport: ModelExport;
}

/** The winner of the confirmation, or until there is one, the trial with the best value. */
export function bestTrial(facts: Pick<ResultFacts, 'trials' | 'leaderboard' | 'confirmation'>): TrialView | undefined {
  return facts.trials.get(facts.confirmation.ranking?.[0]?.trial ?? facts.leaderboard.best ?? -1);
}

const meanOf = (one: Confirmed | undefined): Pick<Best, 'mean' | 'standardError'> | undefined =>
  one?.estimate && { mean: one.estimate.mean, standardError: one.estimate.standardError };

function bestOf(facts: ResultFacts, ranking: Confirmed[] | undefined): Best | undefined {
  const trial = bestTrial(facts);
  if (trial?.status.value === undefined) return undefined;
  const { value, checkpoint, logDir } = trial.status;
  const model = facts.modelExport.modelOf(checkpoint);
  const { value: checkpointValue, iteration: checkpointIteration } = namedCheckpoint(trial) ?? {};
  const files = { checkpoint, checkpointValue, checkpointIteration, logDir, model };
  return { trial: trial.name, value, ...meanOf(ranking?.[0]), parameters: scoredParameters(trial), ...files };
}

function defaultsOf(facts: ResultFacts, best: Best | undefined, ranking?: Confirmed[]): ExperimentStatus['defaults'] {
  const trial = facts.trials.get(facts.baseline.trial ?? -1);
  if (trial?.status.phase !== 'Succeeded' || trial.status.value === undefined || !best) return undefined;
  const gainOver = (winner: number, value: number): number =>
    Math.min(signOf(facts.config.spec.objectives[0]) * (winner - value), Number.MAX_VALUE) || 0;
  // One that could not continue when `budget.iterations` was raised says nothing about the longer trials.
  const isShort =
    trial.status.reason === 'IterationsReached' &&
    trial.status.iteration < (facts.config.spec.budget.iterations ?? Infinity);
  if (!ranking && isShort) return undefined;
  if (!ranking) return { trial: trial.name, value: trial.status.value, gain: gainOver(best.value, trial.status.value) };
  const [winner, own] = [ranking[0]?.estimate, ranking.find((one) => one.trial === trial.spec.number)?.estimate];
  if (!winner || !own) return undefined;
  const gainError = winner === own ? undefined : errorOfDifference(winner, own);
  return { trial: trial.name, value: own.mean, gain: gainOver(winner.mean, own.mean), gainError };
}

export function resultsOf(facts: ResultFacts): Pick<ExperimentStatus, 'best' | 'defaults' | 'confirmed'> {
  const { ranking } = facts.confirmation;
  const best = bestOf(facts, ranking);
  const confirmed = ranking?.map((one) => ({
    trial: trialName(facts.config.identity.name, one.trial),
    ...meanOf(one),
    seeds: one.estimate?.count ?? 0,
    failed: one.failed || undefined,
  }));
  return { best, defaults: defaultsOf(facts, best, ranking), confirmed };
}
