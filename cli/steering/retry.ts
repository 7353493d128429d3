import type { Experiment } from '../../operator/api/experiment.ts';
import { trialName } from '../../operator/api/names.ts';
import { withRetryOffset } from '../../operator/api/retry-requests.ts';
import type { Trial } from '../../operator/api/trial.ts';
import { hasCode } from '../../operator/cluster/kube/api-error.ts';
import { pathOf } from '../../operator/cluster/kube/paths.ts';
import { InputError } from '../files/input-error.ts';
import { printWarnings } from '../files/output.ts';
import type { ClusterReader } from '../readers/cluster.ts';
import { FolderReader } from '../readers/folder.ts';
import { type AnyReader, pickTrial } from '../readers/open.ts';
import { atNextRun, type Done, editExperiment, obstacles } from './edit.ts';

/** One trial, by name or number, or else every failed one. */
export function retryTrials(reader: AnyReader, wanted: string | undefined): Promise<Done> {
  return reader instanceof FolderReader ? retryInFolder(reader, wanted) : retryOnCluster(reader, wanted);
}

function requireFailed({ metadata, status }: Trial): void {
  if (status?.phase !== 'Failed')
    throw new InputError(`${metadata.name} has not failed: it is ${status?.phase ?? 'Pending'}`);
}

/** Refuses a request that could run nothing. Returns the warnings about one that has to wait. */
function check(experiment: Experiment, failed: number, single: boolean): string[] {
  const { metadata, spec, status } = experiment;
  if (failed === 0 && status?.warnings?.some(({ reason }) => reason === 'ExportFailed')) return [];
  if (failed === 0) throw new InputError(`${metadata.name} has no failed trial`);
  if (status?.reason === 'GoalReached')
    throw new InputError(`${metadata.name} has reached its goal, so no trial runs any more`);
  const staysFailed =
    single && status?.reason === 'TooManyFailures' && failed - 1 > (spec.budget?.maxFailedTrials ?? Infinity);
  return obstacles(
    experiment,
    staysFailed && 'its other failed trials are retried too, or budget.maxFailedTrials is raised',
  );
}

const subject = (trial: string | undefined, failed: number): string =>
  trial ?? (failed === 0 ? 'The export' : `${failed} failed trial${failed === 1 ? '' : 's'}`);

async function retryInFolder(reader: FolderReader, wanted: string | undefined): Promise<Done> {
  const run = await reader.read();
  const trial = wanted === undefined ? undefined : pickTrial(run, wanted);
  if (trial) requireFailed(trial);
  const failed = run.trials.filter(({ status }) => status?.phase === 'Failed').length;
  const warnings = check(run.experiment, failed, !!trial);
  const isLive = await editExperiment(reader, ({ spec, metadata }) => ({
    spec,
    annotations: withRetryOffset(metadata.annotations, trial?.spec.number ?? 'all', 1),
  }));
  return { text: `${subject(trial?.metadata.name, failed)} will run again${atNextRun(reader, isLive)}`, warnings };
}

/** Works without the right to read Trials. */
async function failedTrialOn(reader: ClusterReader, { metadata, status }: Experiment, wanted: string): Promise<number> {
  const { client, namespace } = reader.cluster;
  const number = Number(/(?:^|-)(\d+)$/.exec(wanted)?.[1]);
  const name = trialName(metadata.name, number);
  const missing = new InputError(`${metadata.name} has no trial ${wanted}; \`tunelet results\` lists them`);
  if (Number.isNaN(number) || (wanted !== name && wanted !== String(number))) throw missing;
  try {
    requireFailed(await client.get<Trial>(pathOf('trials', namespace, name)));
  } catch (error) {
    if (!hasCode(error, 403, 404)) throw error;
    if (hasCode(error, 404) || number >= (status?.created ?? 0)) throw missing;
    printWarnings([`you may not read ${name}, so it is not known whether it has failed; if not, nothing happens`]);
  }
  return number;
}

async function retryOnCluster(reader: ClusterReader, wanted: string | undefined): Promise<Done> {
  const experiment = await reader.experiment();
  const trial = wanted === undefined ? undefined : await failedTrialOn(reader, experiment, wanted);
  // The counts are written a little after the Trials.
  const failed = Math.max(experiment.status?.trials?.failed ?? 0, trial === undefined ? 0 : 1);
  const warnings = check(experiment, failed, trial !== undefined);
  await editExperiment(reader, ({ spec, metadata: { annotations } }) => ({
    spec: { ...spec, retryFailed: (spec.retryFailed ?? 0) + 1 },
    annotations: trial === undefined ? annotations : withRetryOffset(withRetryOffset(annotations, 'all', -1), trial, 1),
  }));
  const name = trial === undefined ? undefined : trialName(experiment.metadata.name, trial);
  return { text: `${subject(name, failed)} will run again`, warnings };
}
