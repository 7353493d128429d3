import type { Experiment } from './experiment.ts';
import { GROUP } from './names.ts';
import { fingerprint } from './rules/change.ts';
import type { Spec } from './spec.ts';

/** The indexes of the entries of `search.initial` that `tunelet add` made, which the user's file need not have. */
export const ADDED_ANNOTATION = `${GROUP}/added-trials`;

export function addedIndexes({ metadata }: Pick<Experiment, 'metadata'>): number[] {
  return (metadata.annotations?.[ADDED_ANNOTATION]?.match(/\d{1,4}/g) ?? []).map(Number);
}

/** How many entries of `search.initial` came from the user's file. */
export function fromFile(stored: Experiment): number {
  return Math.max(0, (stored.spec.search.initial?.length ?? 0) - addedIndexes(stored).length);
}

/** A file's spec, with the trials that were added to the stored experiment, and the budget that they needed. */
export function withAddedTrials(spec: Spec, stored: Experiment): Spec {
  const added = new Set(addedIndexes(stored));
  const rest = [...(spec.search.initial ?? [])];
  const earlier = (stored.spec.search.initial ?? []).flatMap((point, index) =>
    added.has(index) && fingerprint(point) !== fingerprint(rest[0]) ? [point] : rest.splice(0, 1),
  );
  const initial = [...earlier, ...rest];
  const lacking = initial.length - (spec.search.initial?.length ?? 0);
  if (lacking === 0) return spec;
  const [own = Infinity, raised = 0] = [spec.budget.trials, stored.spec.budget.trials];
  const trials = own < raised && raised <= own + lacking ? raised : spec.budget.trials;
  return { ...spec, search: { ...spec.search, initial }, budget: { ...spec.budget, trials } };
}
