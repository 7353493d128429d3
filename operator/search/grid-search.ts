import type { Parameter, Values } from '../api/parameter.ts';
import type { SearchSettings } from './contract.ts';
import type { History } from './history/history.ts';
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

function cellByNumber({ parameters, initial, number }: SearchSettings): Values | undefined {
  const grid = finiteGrid(parameters);
  let index = number - initial.length;
  for (const taken of cellsTaken(grid, initial)) if (taken <= index) index++;
  return index < grid.size ? grid.at(index) : undefined;
}

function firstUnusedCell({ parameters }: SearchSettings, { configurations }: History): Values | undefined {
  const grid = finiteGrid(parameters);
  return configurations.firstUnused('grid', Math.min(grid.size, configurations.size + 1), grid.at);
}

/** After an edit it needs the history. */
export function suggestFromGrid(request: SearchSettings, history?: History): Values | undefined {
  const { parameters, initial, number, edited } = request;
  const given =
    edited && history
      ? (edited.given ?? firstUnusedCell(request, history))
      : (initial[number] ?? cellByNumber(request));
  if (!given) return undefined;
  return resolve(parameters, (parameter) => {
    const value = valueIn(given, parameter.name);
    return value === undefined ? axisOf(parameter)?.levels?.at(0) : value;
  });
}
