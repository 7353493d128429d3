import { isMap } from '../../operator/api/rules/findings.ts';
import { InputError } from '../files/input-error.ts';
import type { Manifest } from '../files/manifests.ts';

/** In the package that travels with the program's function. */
const SCRIPT = '{{shared.dir}}/driver/code/tunelet/_on_ranks.py';

const mapOf = (value: unknown): Manifest => (isMap(value) ? (value as Manifest) : {});

export const spansPods = (spec: Manifest): boolean => Number(mapOf(spec.workers).podsPerTrial) > 1;

/** Only a command can span several pods, so the program's function is called from one. `chosenReuse` is the user's own. */
export function onRanks(spec: Manifest, isClass: boolean, chosenReuse: unknown): Manifest {
  const { interpreter = ['python3'], style } = mapOf(spec.trainable);
  if (isClass || style) {
    const what = isClass ? 'a class' : 'an Optuna objective';
    throw new InputError(`spec.workers.podsPerTrial: over 1 needs a function that each rank can call, and not ${what}`);
  }
  const { reuse, ...workers } = mapOf(spec.workers);
  const kept = reuse === 'Process' && chosenReuse === undefined ? 'Pod' : reuse;
  return {
    ...spec,
    trainable: { interpreter, command: [SCRIPT] },
    workers: { ...workers, ...(kept !== undefined && { reuse: kept }) },
    // A function's checkpoint is saved whenever it is offered, and a command's only when one is due.
    checkpoints: { every: 1, ...mapOf(spec.checkpoints) },
  };
}
