import type { TrialView } from '../../schedulers/contract.ts';
import type { Grid } from '../../search/space/grid.ts';
import type { TrialIndex, TrialTable } from './table.ts';

/** Counts the cells of an edited grid that no trial has run. */
export class GridCoverage implements TrialIndex {
  #grid?: Grid;
  readonly #trialsByCell = new Map<number, number>();

  get unusedCells(): number {
    return (this.#grid?.size ?? 0) - this.#trialsByCell.size;
  }

  setGrid(grid: Grid | undefined, trials: TrialTable): void {
    this.#grid = grid;
    this.#trialsByCell.clear();
    if (grid) for (const trial of trials.each()) this.update(undefined, trial);
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    if (!this.#grid || (before && after)) return;
    const { spec } = (after ?? before) as TrialView;
    const cell = this.#grid.indexOf(spec.initialParameters ?? spec.parameters);
    if (Number.isNaN(cell)) return;
    const count = (this.#trialsByCell.get(cell) ?? 0) + (after ? 1 : -1);
    if (count > 0) this.#trialsByCell.set(cell, count);
    else this.#trialsByCell.delete(cell);
  }
}
