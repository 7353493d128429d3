import type { Values } from '../api/parameter.ts';
import { asChanges, type SuggestRequest } from './contract.ts';
import { Search } from './search.ts';

export { pickAlgorithm, plannedTrials } from './plan.ts';
export { learns } from './samplers/table.ts';
export { gridSize } from './space/grid.ts';

/** The parameters of trial `request.number`, or undefined once a grid is used up. It reads the whole history. */
export function suggest({ history, ...request }: SuggestRequest): Values | undefined {
  return new Search().answer({ ...request, kind: 'newTrial', changes: asChanges(history) }) as Values | undefined;
}
