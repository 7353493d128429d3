import type { SchedulerSpec } from '../api/scheduler.ts';
import { perturb } from '../search/perturb.ts';
import type { Scheduler, Setting } from './contract.ts';
import { mutatedNames, population } from './population.ts';

/** Explores by scaling or resampling the donor's parameters. */
export function pbt(options: NonNullable<SchedulerSpec['pbt']>, setting: Setting): Scheduler {
  const { parameters } = setting.spec;
  const { resample, factors } = options;
  const mutate = mutatedNames(options, setting.spec);
  return population(options, setting, (donor, _mark, _field, random) =>
    perturb({ parameters, values: donor.spec.parameters, mutate, resample, factors, random }),
  );
}
