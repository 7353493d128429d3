import type { Values } from '../../../operator/api/parameter.ts';
import type { Outcome } from '../../../trial-runner/protocol/notices.ts';

/** The `config` of a simulated experiment. */
export interface Behaviour {
  /** Rates from 0.1 to 0.3 report `done`, each at an iteration of its own. */
  endsEarly?: boolean;
  /** Rates from 0.6 to 0.8 always fail at their second step, and those from 0.9 diverge at their third. */
  fails?: boolean;
  cannotSave?: boolean;
}

/** Training with a rate above this diverges at once. */
const HIGHEST_STABLE_RATE = 0.95;

/** The second objective. */
export const costOf = (parameters: Values): number => Math.abs((parameters.rate as number) - 0.7);

/** One step of a deterministic trainable, after the steps that gave `scores`. */
export function takeStep(
  { endsEarly, fails }: Behaviour,
  parameters: Values,
  scores: number[],
): { score: number; done: boolean } | Outcome {
  const rate = parameters.rate as number;
  const iteration = scores.length + 1;
  if (fails && iteration === 2 && rate > 0.6 && rate < 0.8)
    return rate < 0.75 ? { kind: 'Crashed', reason: 'TrainableError' } : { kind: 'Broken', reason: 'InvalidResult' };
  if (rate > HIGHEST_STABLE_RATE || (fails && rate > 0.9 && iteration === 3)) return { score: NaN, done: false };
  return {
    score: 0.8 * (scores.at(-1) ?? 0) + Math.sin(3 * rate + 0.3 * iteration),
    done: endsEarly === true && rate > 0.1 && rate < 0.3 && iteration > (rate - 0.1) * 20,
  };
}
