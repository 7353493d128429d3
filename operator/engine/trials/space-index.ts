import type { Parameter } from '../../api/parameter.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import { DiscoveredSpace } from '../../search/discovery/discovered-space.ts';
import type { TrialIndex } from './table.ts';

/** Follows the parameters that Optuna objectives ask for. The Trials store them, so the space needs no record of its own. */
export class SpaceIndex implements TrialIndex {
  readonly #space = new DiscoveredSpace();

  parameters(declared: Parameter[]): Parameter[] {
    return this.#space.parameters(declared);
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    if (!after?.status.space) return;
    const { space, parameters = {}, phase } = after.status;
    if (space !== before?.status.space) this.#space.add(after.spec.number, space);
    if (phase === 'Succeeded' && before?.status.phase !== phase) this.#space.addComplete(space, parameters);
  }
}
