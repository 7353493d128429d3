import { because, type Cause } from '../../../reasons/table.ts';
import type { Experiment } from '../../api/experiment.ts';
import { traitsOf } from '../../api/scheduler.ts';
import { type Spec, specSchema } from '../../api/spec.ts';
import type { Trial } from '../../api/trial.ts';
import type { Snapshot } from '../../engine/contract.ts';
import type { RequestContext } from '../context.ts';
import type { KubeClient } from '../kube/client.ts';
import { pathOf } from '../kube/paths.ts';
import { asOwner } from '../ownership.ts';
import { findTrial, forEachTrial } from './trial-reads.ts';

export interface SourceExperiments {
  sources: Snapshot['sources'];
  /** `required`: the experiment cannot continue without that source, even if it has already run. */
  unavailable?: { cause: Cause; required: boolean };
}

/** The experiments that this one learns from or replays, with only what the engine reads of their trials. */
export async function readSources({ api, owner }: RequestContext, spec: Spec): Promise<SourceExperiments> {
  const replay = traitsOf(spec.scheduler).replays;
  const found: SourceExperiments = { sources: [] };
  for (const name of new Set([...(spec.search.warmStart ?? []), ...(replay ? [replay.experiment] : [])])) {
    const required = name === replay?.experiment;
    const field = required ? 'spec.scheduler.replay.experiment' : 'spec.search.warmStart';
    const source = await api.find<Experiment>(pathOf('experiments', owner.namespace, name));
    const parsed = specSchema.safeParse(source?.spec);
    if (!source || !parsed.success) {
      const message = `${field}: there is no valid Experiment ${name} in namespace ${owner.namespace}`;
      found.unavailable = { cause: because('SourceMissing', message), required };
    } else if (required && ['Pending', 'Running'].includes(source.status?.phase ?? 'Pending')) {
      const message = `${field}: waiting for ${name} to finish or be suspended`;
      found.unavailable = { cause: because('SourceNotReady', message), required };
    } else {
      // A replay has no search, so it needs nothing of the other trials.
      const trials = await (required ? replayedTrial(api, source, replay.trial) : warmStartTrials(api, source, spec));
      found.sources.push({ experiment: { ...source, spec: parsed.data }, trials });
    }
  }
  return found;
}

async function replayedTrial(api: KubeClient, source: Experiment, named: string | undefined): Promise<Trial[]> {
  const name = named ?? source.status?.best?.trial;
  const trial = name && (await findTrial(api, asOwner(source.metadata), name));
  return trial ? [trial] : [];
}

/** Curves, logs and the metrics that are not objectives are most of a Trial's size, and the search reads none. */
async function warmStartTrials(api: KubeClient, source: Experiment, { objectives }: Spec): Promise<Trial[]> {
  const trials: Trial[] = [];
  await forEachTrial(api, asOwner(source.metadata), ({ apiVersion, kind, metadata, spec, status }) => {
    if (!status) return;
    const { phase, reason, attempt, iteration, value, values, marks, parameters } = status;
    const scores = objectives.map(({ metric }) => [metric, status.metrics?.[metric]]);
    const metrics = Object.fromEntries(scores.filter(([, score]) => score !== undefined));
    trials.push({
      apiVersion,
      kind,
      metadata: { name: metadata.name },
      spec: { experiment: spec.experiment, number: spec.number, attempt: spec.attempt, parameters: spec.parameters },
      status: { phase, reason, attempt, iteration, value, values, marks, metrics, parameters },
    });
  });
  return trials.sort((a, b) => a.spec.number - b.spec.number);
}
