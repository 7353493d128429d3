import type { RangeEdit } from '../../analysis/findings/contract.ts';
import { InputError } from '../files/input-error.ts';
import type { AnyReader } from '../readers/open.ts';
import { atNextRun, checked, type Done, editExperiment, obstacles } from './edit.ts';

/** With `moreTrials`, it also raises the budget, which a finished experiment needs to try the new range. */
export async function setRange(
  reader: AnyReader,
  { parameter, min, max }: RangeEdit,
  moreTrials: number,
): Promise<Done> {
  const isLive = await editExperiment(reader, (stored) => {
    const { spec } = stored;
    if (!spec.parameters.some(({ name, float, int }) => name === parameter && (float ?? int)))
      throw new InputError(`${stored.metadata.name} has no range named ${parameter}`);
    const parameters = spec.parameters.map((one) => {
      if (one.name !== parameter) return one;
      return one.float
        ? { ...one, float: { ...one.float, min, max } }
        : { ...one, int: one.int && { ...one.int, min, max } };
    });
    const budget = { ...spec.budget, trials: spec.budget.trials && spec.budget.trials + moreTrials };
    const edited = checked({ ...spec, parameters, budget }, stored, 'the range cannot be changed');
    return { spec: edited, annotations: stored.metadata.annotations };
  });
  const experiment = await reader.experiment();
  const { spec, status } = experiment;
  const isUsedUp = (status?.created ?? 0) >= Math.max(status?.planned ?? 0, spec.budget.trials ?? Infinity);
  return {
    text: `${parameter} will be searched from ${min} to ${max}${atNextRun(reader, isLive)}. Make the same change in your file.`,
    warnings: obstacles(experiment, isUsedUp && moreTrials === 0 && 'budget.trials is raised'),
  };
}
