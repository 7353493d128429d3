import type { Values } from '../api/parameter.ts';
import type { SuggestRequest } from './contract.ts';
import { suggestFromGrid } from './grid-search.ts';
import { suggestFromSampler } from './sampled-search.ts';

export { pickAlgorithm, plannedTrials } from './plan.ts';
export { learns } from './samplers/table.ts';
export { gridSize } from './space/grid.ts';

/** The parameters of trial `request.number`, or undefined once a grid is used up. */
export function suggest(request: SuggestRequest): Values | undefined {
  return request.algorithm === 'grid' ? suggestFromGrid(request) : suggestFromSampler(request);
}
