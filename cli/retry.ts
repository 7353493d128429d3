import type { Command } from 'commander';
import type { Experiment } from '../operator/api/experiment.ts';
import { trialName } from '../operator/api/names.ts';
import { withRetryOffset } from '../operator/api/retry-requests.ts';
import type { Trial } from '../operator/api/trial.ts';
import { hasCode } from '../operator/cluster/kube/api-error.ts';
import { pathOf } from '../operator/cluster/kube/paths.ts';
import { requestRetry } from '../operator/local/retry.ts';
import { InputError } from './files/input-error.ts';
import { printWarnings } from './files/output.ts';
import type { KubeOptions } from './kube-options.ts';
import type { ClusterReader } from './readers/cluster.ts';
import { FolderReader } from './readers/folder.ts';
import { experimentCommand, pickTrial, withReader } from './readers/open.ts';

/** Each status write of a running experiment can get in between the read and the patch. */
const MOST_CONFLICTS = 10;

export function register(program: Command): void {
  experimentCommand(program, 'retry', 'run failed trials again, from their checkpoints')
    .argument('[trial]', "one trial's name or number (default: every failed trial)")
    .action((target: string, wanted: string | undefined, options: KubeOptions) =>
      withReader(target, options, (reader) =>
        reader instanceof FolderReader ? retryInFolder(reader, wanted) : retryOnCluster(reader, wanted),
      ),
    );
}

function requireFailed({ metadata, status }: Trial): void {
  if (status?.phase !== 'Failed')
    throw new InputError(`${metadata.name} has not failed: it is ${status?.phase ?? 'Pending'}`);
}

/** Refuses a request that could run nothing, and warns of one that has to wait. */
function check({ metadata: { name }, spec, status }: Experiment, failed: number, single: boolean): void {
  if (failed === 0 && status?.warnings?.some(({ reason }) => reason === 'ExportFailed')) return;
  if (failed === 0) throw new InputError(`${name} has no failed trial`);
  if (status?.reason === 'GoalReached') throw new InputError(`${name} has reached its goal, so no trial runs any more`);
  const allowed = spec.budget?.maxFailedTrials;
  const waits = [
    spec.suspend && 'it is resumed',
    status?.reason === 'DurationReached' && 'budget.duration is raised',
    status?.reason === 'BudgetReached' && 'budget.totalIterations or gpuHours is raised',
    status?.reason === 'InvalidSpec' && 'its spec is fixed',
    single &&
      status?.reason === 'TooManyFailures' &&
      failed - 1 > (allowed ?? Infinity) &&
      'its other failed trials are retried too, or budget.maxFailedTrials is raised',
  ];
  printWarnings(waits.flatMap((until) => (until ? `${name} runs no trial until ${until}` : [])));
}

const subject = (trial: string | undefined, failed: number): string =>
  trial ?? (failed === 0 ? 'The export' : `${failed} failed trial${failed === 1 ? '' : 's'}`);

async function retryInFolder(reader: FolderReader, wanted: string | undefined): Promise<void> {
  const run = await reader.read();
  const trial = wanted === undefined ? undefined : pickTrial(run, wanted);
  if (trial) requireFailed(trial);
  const failed = run.trials.filter(({ status }) => status?.phase === 'Failed').length;
  check(run.experiment, failed, !!trial);
  await requestRetry(reader.dir, trial?.spec.number ?? 'all');
  console.log(`${subject(trial?.metadata.name, failed)} will run again at the next \`tunelet run\` in ${reader.dir}`);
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

async function retryOnCluster(reader: ClusterReader, wanted: string | undefined): Promise<void> {
  const { client, namespace } = reader.cluster;
  let experiment = await reader.experiment();
  const { name } = experiment.metadata;
  const trial = wanted === undefined ? undefined : await failedTrialOn(reader, experiment, wanted);
  // The counts are written a little after the Trials.
  const failed = Math.max(experiment.status?.trials?.failed ?? 0, trial === undefined ? 0 : 1);
  check(experiment, failed, trial !== undefined);
  for (let conflicts = 0; ; conflicts++) {
    const { resourceVersion, annotations: before } = experiment.metadata;
    const annotations = trial === undefined ? before : withRetryOffset(withRetryOffset(before, 'all', -1), trial, 1);
    const spec = { retryFailed: (experiment.spec.retryFailed ?? 0) + 1 };
    try {
      await client.patch(pathOf('experiments', namespace, name), { metadata: { resourceVersion, annotations }, spec });
      break;
    } catch (error) {
      if (!hasCode(error, 409) || conflicts === MOST_CONFLICTS) throw error;
      experiment = await reader.experiment();
    }
  }
  console.log(`${subject(trial === undefined ? undefined : trialName(name, trial), failed)} will run again`);
}
