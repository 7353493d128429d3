import { setImmediate as nextTurn } from 'node:timers/promises';
import { trialName } from '../../api/names.ts';
import type { Trial } from '../../api/trial.ts';
import type { KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/paths.ts';
import { belongsTo, childSelector, type Owner } from '../ownership.ts';

/** All experiments share one event loop, so a load gives it back after this many Trials. */
const TRIALS_PER_TURN = 25;

export const REFUSED = 'TrialRefused';

/** Someone else created it, and the operator does not run it. */
export function isRefused({ status }: Trial): boolean {
  return status?.reason === REFUSED;
}

/** A copy under another name, or a Trial whose number was edited, is not one of the experiment's trials. */
export function isTrialOf(trial: Trial, owner: Owner): boolean {
  const { metadata, spec } = trial;
  return belongsTo(metadata, owner) && metadata.name === trialName(owner.name, spec?.number) && !isRefused(trial);
}

/** Visits an experiment's Trials in the order of their names, with only one page of them in memory. */
export async function forEachTrial(api: KubeClient, owner: Owner, visit: (trial: Trial) => void): Promise<void> {
  const query = { labelSelector: childSelector(owner) };
  let visited = 0;
  for await (const page of api.pages<Trial>(pathOf('trials', owner.namespace), { query })) {
    for (const trial of page.items) {
      if (isTrialOf(trial, owner)) visit(trial);
      if (++visited % TRIALS_PER_TURN === 0) await nextTurn();
    }
  }
}

/** By its name or its number. */
export async function findTrial(api: KubeClient, owner: Owner, which: string | number): Promise<Trial | undefined> {
  const name = typeof which === 'number' ? trialName(owner.name, which) : which;
  const trial = await api.find<Trial>(pathOf('trials', owner.namespace, name));
  return trial && isTrialOf(trial, owner) ? trial : undefined;
}
