import type { Parameter, Values } from '../api/parameter.ts';
import type { SearchSettings } from './contract.ts';
import { axisOf } from './space/axis.ts';
import { finiteGrid, type Grid } from './space/grid.ts';
import { resolve, valueIn } from './space/resolve.ts';

/** The cells that the initial points have already run, in rising order. */
function cellsTaken(grid: Grid, initial: Values[]): number[] {
  return [...new Set(initial.map(grid.indexOf))].filter((index) => index < grid.size).sort((a, b) => a - b);
}

/** The initial points, and each cell that is not one of them. */
export function gridSearchLength(parameters: Parameter[], initial: Values[]): number {
  const grid = finiteGrid(parameters);
  return initial.length + (grid.size - cellsTaken(grid, initial).length);
}

export function suggestFromGrid({ parameters, initial, number }: SearchSettings): Values | undefined {
  let given = initial[number];
  if (!given) {
    const grid = finiteGrid(parameters);
    let index = number - initial.length;
    for (const taken of cellsTaken(grid, initial)) if (taken <= index) index++;
    if (index >= grid.size) return undefined;
    given = grid.at(index);
  }
  return resolve(parameters, (parameter) => {
    const value = valueIn(given, parameter.name);
    return value === undefined ? axisOf(parameter)?.levels?.at(0) : value;
  });
}
