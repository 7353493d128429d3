import { type Experiment, type ExperimentStatus, initialIterationsOf, type Summary } from '../../api/experiment.ts';
import { specSchema } from '../../api/spec.ts';
import type { RequestContext } from '../context.ts';
import { StatusStore } from '../driver/status-store.ts';
import { forEachTrial } from '../driver/trial-reads.ts';
import { Scoreboard } from '../monitoring/scoreboard.ts';
import { listPods, requestDeletion } from '../workers/pod-requests.ts';
import { isLiveWorker } from '../workers/pod-set.ts';
import { type FinishedExperiment, specHashOf } from './state.ts';

/** Brings a finished experiment's status up to date with its generation, without an engine. */
export async function updateFinishedStatus(
  context: RequestContext,
  experiment: FinishedExperiment,
): Promise<Experiment> {
  const observedGeneration = experiment.metadata.generation ?? 0;
  const status: ExperimentStatus = {
    ...experiment.status,
    observedGeneration,
    conditions: (experiment.status.conditions ?? []).map((condition) => ({ ...condition, observedGeneration })),
    initialIterations: initialIterationsOf(experiment),
    specHash: specHashOf(experiment),
    summary: experiment.status.summary ?? (await readSummary(context, experiment)),
  };
  await new StatusStore(context.api, experiment).save(status);
  return { ...experiment, status };
}

/** The first release stored no summary, so the Trials of an experiment that it finished are read once. */
async function readSummary({ api, owner }: RequestContext, experiment: Experiment): Promise<Summary | undefined> {
  const spec = specSchema.safeParse(experiment.spec).data;
  if (!spec) return undefined;
  const board = new Scoreboard({ ...experiment, spec });
  await forEachTrial(api, owner, (trial) => board.record(trial.spec, trial.status));
  return board.summary;
}

/** The previous leader may have stopped before it deleted the last pods. All their results are stored. */
export async function deleteLeftoverPods(context: RequestContext): Promise<void> {
  const { pods } = await listPods(context);
  await Promise.all(pods.filter(isLiveWorker).map((pod) => requestDeletion(context, pod)));
}
