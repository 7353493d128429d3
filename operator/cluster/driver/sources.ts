import type { Experiment } from '../../api/experiment.ts';
import { type Spec, specSchema } from '../../api/spec.ts';
import type { Cause, Snapshot } from '../../engine/contract.ts';
import type { ExperimentContext } from '../context.ts';
import { pathOf } from '../kube/paths.ts';
import { asOwner } from '../ownership.ts';
import { because } from '../reasons.ts';
import { listTrials } from './trial-store.ts';

export interface Sources {
  sources: Snapshot['sources'];
  /** `vital`: the experiment cannot go on without it, even once it has begun. */
  lack?: { cause: Cause; vital: boolean };
}

/** The experiments that this one learns from or replays. */
export async function readSources({ api, owner }: ExperimentContext, spec: Spec): Promise<Sources> {
  const replayed = spec.scheduler?.replay?.experiment;
  const found: Sources = { sources: [] };
  for (const name of new Set([...(spec.search.warmStart ?? []), ...(replayed ? [replayed] : [])])) {
    const vital = name === replayed;
    const field = vital ? 'spec.scheduler.replay.experiment' : 'spec.search.warmStart';
    const source = await api.find<Experiment>(pathOf('experiments', owner.namespace, name));
    const parsed = specSchema.safeParse(source?.spec);
    if (!source || !parsed.success) {
      const message = `${field}: there is no valid Experiment ${name} in namespace ${owner.namespace}`;
      found.lack = { cause: because('SourceMissing', message), vital };
    } else if (vital && ['Pending', 'Running'].includes(source.status?.phase ?? 'Pending')) {
      found.lack = { cause: because('SourceNotReady', `${field}: waiting for ${name} to end or be suspended`), vital };
    } else {
      const trials = await listTrials(api, asOwner(source.metadata));
      found.sources.push({ experiment: { ...source, spec: parsed.data }, trials });
    }
  }
  return found;
}
