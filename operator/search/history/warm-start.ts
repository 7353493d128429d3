import { ascending, quantile } from '../numerics/statistics.ts';
import type { Outcomes } from './outcomes.ts';
import { type Outcome, rankingOf, subsample, top } from './ranking.ts';

const MAX_PRIOR = 60;

/** An earlier experiment may have measured something else, so only its order counts: it gets this one's losses. */
function rescaledSuccesses(prior: Outcomes, own: Outcomes): Outcome[] {
  const successes = top(prior.successes(), prior.successCount);
  const losses = ascending(top(own.successes(), own.successCount).map(({ loss }) => loss));
  if (losses.length < 2) return successes;
  const last = Math.max(1, successes.length - 1);
  return successes.map(({ point }, rank) => ({ point, loss: quantile(losses, rank / last) }));
}

/** The earlier experiments' outcomes that a model uses. Each success of this experiment replaces one of them. */
export function usefulPrior(prior: Outcomes, own: Outcomes): Outcome[] {
  const room = MAX_PRIOR - own.successCount;
  if (room <= 0 || prior.trials.length === 0) return [];
  return [...subsample(rankingOf(rescaledSuccesses(prior, own)), room), ...prior.lastFailures(Math.ceil(room / 3))];
}
