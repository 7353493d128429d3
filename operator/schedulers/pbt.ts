import { perturb } from '../search/perturb.ts';
import type { OptionsOf, Scheduler, SchedulerSetup } from './contract.ts';
import { mutatedNames, population } from './population.ts';

/** Explores by scaling or resampling the donor's parameters. */
export function pbt(options: OptionsOf<'pbt'>, setup: SchedulerSetup): Scheduler {
  const { resample, factors } = options;
  const mutate = mutatedNames(options, setup.parameters);
  return population(options, setup, ({ donor, mark }, random) => ({
    kind: 'exploit',
    donor,
    mark,
    parameters: perturb({
      parameters: setup.parameters,
      values: donor.spec.parameters,
      mutate,
      resample,
      factors,
      random,
    }),
  }));
}
