import { rankTrials } from '../../analysis/ranking.ts';
import type { Best, ExperimentStatus } from '../../operator/api/experiment.ts';
import { STATUS_BOUNDS } from '../../operator/api/limits.ts';
import { API_VERSION, trialName } from '../../operator/api/names.ts';
import { countedValue, scoredParameters } from '../../operator/api/objective.ts';
import type { Trial } from '../../operator/api/trial.ts';
import { isFinalPhase } from '../../operator/cluster/finished/state.ts';
import { asOwner, childMetadata } from '../../operator/cluster/ownership.ts';
import { parseExperiment, parseTrial } from '../../operator/cluster/record/objects.ts';
import { namedCheckpoint } from '../../operator/engine/trials/checkpoints.ts';
import { ParetoIndex } from '../../operator/engine/trials/pareto-index.ts';
import type { Run } from '../../operator/local/folder.ts';
import { recordDir } from '../../trial-runner/protocol/record.ts';
import { ownerOf } from '../../trial-runner/sidecar/folder/owner.ts';
import { FileMerged, filesIn, RecordIndex } from '../../trial-runner/sidecar/folder/record-files.ts';
import { InputError } from '../files/input-error.ts';
import { printWarnings } from '../files/output.ts';
import type { FollowedRun } from './contract.ts';
import { FolderReader } from './folder.ts';

const TRIES = 5;

export const hasRecord = (dir: string): boolean => filesIn(recordDir(dir)).some((name) => name.startsWith('owner-'));

function bestOf({ experiment, trials }: Run): Best | undefined {
  const trial = rankTrials(experiment, trials).find(({ spec }) => spec.confirms === undefined);
  const value = countedValue(trial?.status);
  if (!trial?.status || value === undefined) return undefined;
  const { checkpoint, logDir } = trial.status;
  const { value: checkpointValue, iteration: checkpointIteration } = namedCheckpoint(trial) ?? {};
  const files = { checkpoint, checkpointValue, checkpointIteration, logDir };
  return { trial: trial.metadata.name, value, parameters: scoredParameters(trial), ...files };
}

function frontOf({ experiment: { metadata, spec }, trials }: Run): ExperimentStatus['front'] {
  if (spec.objectives.length < 2) return undefined;
  const index = new ParetoIndex(spec.objectives);
  for (const { metadata, spec, status } of trials)
    if (status) index.update(undefined, { name: metadata.name, spec, status });
  return index
    .front(STATUS_BOUNDS.front)
    .map(({ trial, values }) => ({ trial: trialName(metadata.name, trial), values }));
}

/** The status of an experiment that has not finished may be older than its Trials. */
function statusFromTrials(run: Run, status: ExperimentStatus, deleted: number): ExperimentStatus {
  const trials = { pending: 0, running: 0, paused: 0, succeeded: 0, stopped: deleted, failed: 0 };
  for (const trial of run.trials) trials[(trial.status?.phase ?? 'Pending').toLowerCase() as keyof typeof trials]++;
  const phase = run.experiment.spec.suspend && trials.running === 0 ? 'Suspended' : status.phase;
  return {
    ...status,
    phase,
    trials,
    best: bestOf(run),
    confirmed: undefined,
    front: frontOf(run),
    elapsedAt: undefined,
  };
}

function runIn(index: RecordIndex, where: string, root: string): Run {
  const object = index.objectOf('experiment');
  if (!object) throw new InputError(`${where} has no record of its experiment yet`);
  const { experiment, from } = parseExperiment(object, root);
  const owner = asOwner(experiment.metadata);
  const trials: Trial[] = [];
  let [damaged, deleted] = [index.damaged, 0];
  for (const number of index.keys.filter((key) => key !== 'experiment').sort((a, b) => a - b)) {
    const stored = index.objectOf(number);
    const state = stored && parseTrial(stored, number, from, root);
    const metadata = childMetadata(owner, trialName(owner.name, number));
    if (state) trials.push({ apiVersion: API_VERSION, kind: 'Trial', metadata, ...state });
    else if (stored === null) deleted++;
    else damaged++;
  }
  const { status } = experiment;
  const lacking = Math.max(0, status.created - trials.length - deleted);
  const run = { experiment, trials };
  if (!isFinalPhase(status)) experiment.status = statusFromTrials(run, status, deleted);
  const isAtRest = isFinalPhase(status) || experiment.status.phase === 'Suspended';
  printWarnings([
    ...(damaged + lacking > 0
      ? [`the record in ${where} is incomplete: trials lacking: ${lacking}, damaged entries: ${damaged}`]
      : []),
    ...(isAtRest ? [] : [`${owner.name} had not finished when it was last recorded, so these are its results so far`]),
  ]);
  return run;
}

/** Reads the record in `dir`, with its paths under `root`. `where` names the folder in a message. */
export async function readRecord(dir: string, where: string, root: string): Promise<Run> {
  for (let tries = 1; ; tries++) {
    try {
      // It refuses a later format.
      ownerOf(recordDir(dir));
      return runIn(await RecordIndex.of(recordDir(dir)), where, root);
    } catch (error) {
      if (error instanceof InputError) throw error;
      if (!(error instanceof FileMerged) || tries === TRIES)
        throw new InputError(`${where} cannot be read: ${(error as Error).message}`);
    }
  }
}

/** The folder of an experiment on a cluster, copied to this machine or mounted on it. */
export class RecordReader extends FolderReader {
  override async experiment(): Promise<Run['experiment']> {
    return (await this.read()).experiment;
  }

  override read(): Promise<Run> {
    return readRecord(this.dir, this.dir, this.dir);
  }

  override async follow(): Promise<FollowedRun> {
    throw new InputError("a cluster's folder cannot be followed; give the Experiment's name");
  }
}
