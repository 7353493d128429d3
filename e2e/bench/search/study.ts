import type { Parameter, Values } from '../../../operator/api/parameter.ts';
import { specSchema } from '../../../operator/api/spec.ts';
import type { Observation } from '../../../operator/search/contract.ts';
import { pickAlgorithm, suggest } from '../../../operator/search/index.ts';
import { seeded } from '../../../operator/search/random-source.ts';
import type { Problem } from './problems/problem.ts';

export const TRIALS = 60;

export interface Tuner {
  ask(): Promise<Values> | Values;
  /** The value is NaN when the trial diverged. */
  tell(number: number, value: number): Promise<void> | void;
}

export function tunelet(parameters: Parameter[], seed: number): Tuner {
  const spec = specSchema.parse({
    trainable: { node: 'unused' },
    objectives: [{ metric: 'loss', mode: 'min' }],
    parameters,
    budget: { trials: TRIALS },
  });
  const history: Observation[] = [];
  const request = { algorithm: pickAlgorithm(spec), seed, parameters, objectives: spec.objectives, trials: TRIALS };
  return {
    ask() {
      const values = suggest({ ...request, number: history.length, initial: [], history, prior: [] }) as Values;
      history.push({ parameters: values, state: 'running', iteration: 0 });
      return values;
    },
    tell(number, value) {
      const outcome = Number.isFinite(value) ? { state: 'complete', values: [value] } : { state: 'failed' };
      Object.assign(history[number] as Observation, outcome, { iteration: 1 });
    },
  };
}

/** Gives the noiseless value of the trial that looked best, since that is the one a user would take. */
export async function runStudy(problem: Problem, tuner: Tuner, seed: number): Promise<number> {
  const noise = seeded('noise', problem.name, seed);
  let best = { seen: Number.POSITIVE_INFINITY, value: Number.MAX_VALUE };
  for (let number = 0; number < TRIALS; number++) {
    const value = problem.loss(await tuner.ask());
    const seen = value + (problem.noise ?? 0) * noise.normal();
    if (seen < best.seen) best = { seen, value };
    await tuner.tell(number, seen);
  }
  return best.value;
}
