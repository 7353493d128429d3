import { because } from '../../../reasons/table.ts';
import type { Experiment } from '../../api/experiment.ts';
import { LIMITS } from '../../api/limits.ts';
import type { Metadata } from '../../api/metadata.ts';
import { API_VERSION, EXPERIMENT_LABEL, OBJECT_NAME, trialName } from '../../api/names.ts';
import type { Trial } from '../../api/trial.ts';
import { isRefused, REFUSED } from '../driver/trial-reads.ts';
import { messageOf } from '../kube/api-error.ts';
import { pathOf } from '../kube/paths.ts';
import { asOwner, belongsTo, keyOf, type Owner, ownerOf } from '../ownership.ts';
import { KeyedQueue } from '../queue.ts';
import { folderNameOf, folderOfTrial, hasOwnStatus, RESTORE_ANNOTATION } from '../record/folder.ts';
import { requestContextFor, type Services } from '../services.ts';
import { isNamedAsTrialOf } from './origin.ts';
import { stateOf, storeTrial } from './trials.ts';

const CONCURRENCY = 4;
const UNDECIDED_MS = 10_000;

/** The number of a Trial that has the owner, the label and the name that the operator gives one. */
export function numberIfOrdinary(metadata: Metadata): number | undefined {
  const owner = ownerOf(metadata);
  const number = Number(/-(\d+)$/.exec(metadata.name)?.[1]);
  const isLabelled = owner && metadata.labels?.[EXPERIMENT_LABEL] === owner.name;
  return isLabelled && metadata.name === trialName(owner.name, number) ? number : undefined;
}

/** Undefined if the experiment can take the Trial up. */
function objectionTo(trial: Trial, experiment: Experiment): string | undefined {
  const { metadata, status } = experiment;
  const { number } = trial.spec;
  const theirs = folderOfTrial(trial);
  const isRestored = (status?.folder?.term ?? 0) > 0;
  // Without storage, a restored experiment does not remember the name that its Trials carry.
  const isSameRun = theirs === folderNameOf(experiment) || (isRestored && (!theirs || !status?.directory));
  if (theirs && !isSameRun) {
    return `It is from an earlier experiment. To continue that, create the Experiment with ${RESTORE_ANNOTATION}=${theirs}.`;
  }
  const wasCreated = number < (status?.created ?? 0);
  const isOurs = belongsTo(trial.metadata, asOwner(metadata)) || (isSameRun && (wasCreated || theirs !== undefined));
  const fits = number >= 0 && (wasCreated || number < (status?.planned ?? LIMITS.trials));
  if (isOurs && fits && isNamedAsTrialOf(trial, metadata)) return undefined;
  return 'The operator creates the Trials. Delete this one, and list its parameters in spec.search.initial.';
}

/** Takes up or refuses each Trial that the operator did not create: a user's, or one that a restore brings late. */
export class Strays {
  readonly #services: Services;
  readonly #onTakenUp: (owner: Owner) => void;
  readonly #queue: KeyedQueue;
  /** Those that looked like the operator's own when they were added, but that it did not know. */
  readonly #lookalikes = new Set<string>();

  constructor(services: Services, onTakenUp: (owner: Owner) => void) {
    this.#services = services;
    this.#onTakenUp = onTakenUp;
    const failed = (key: string, error: unknown): void => {
      services.log.info({ trial: key, problem: messageOf(error) }, 'cannot take up or refuse a Trial');
      this.#queue.retry(key);
    };
    const work = async (key: string): Promise<void> => {
      await this.#decide(key);
      this.#queue.forget(key);
      this.#lookalikes.delete(key);
    };
    this.#queue = new KeyedQueue(work, failed, CONCURRENCY);
  }

  add(metadata: Metadata): void {
    if (numberIfOrdinary(metadata) !== undefined) this.#lookalikes.add(keyOf(metadata));
    this.#queue.add(keyOf(metadata));
  }

  close(): void {
    this.#queue.close();
  }

  async #decide(key: string): Promise<void> {
    const { term, events } = this.#services;
    const api = this.#services.api.within({ lane: 'strays' });
    const [namespace, name] = key.split('/');
    const trial = await api.find<Trial>(pathOf('trials', namespace, name));
    const isLookalike = this.#lookalikes.has(key);
    if (!trial || trial.metadata.deletionTimestamp) return;
    // A restore has taken it up meanwhile.
    if (!isLookalike && numberIfOrdinary(trial.metadata) !== undefined) return;
    const named = trial.spec.experiment;
    const experiment = OBJECT_NAME.test(named)
      ? await api.find<Experiment>(pathOf('experiments', namespace, named))
      : undefined;
    if (!term.isCurrent() || experiment?.metadata.deletionTimestamp) return;
    if (!experiment) {
      // One from a backup waits for its Experiment.
      if (!folderOfTrial(trial)) await this.#refuse(trial, `There is no Experiment ${named} in this namespace.`);
      return;
    }
    // The experiment is being restored, or has yet to find out whether it is.
    if (!hasOwnStatus(experiment)) return this.#queue.addAfter(key, UNDECIDED_MS);

    const owner = asOwner(experiment.metadata);
    const objection = objectionTo(trial, experiment);
    if (objection) {
      events.record(owner, 'Warning', because(REFUSED, `Trial ${name} is not run. ${objection}`));
      return this.#refuse(trial, objection);
    }
    const context = requestContextFor(this.#services, owner, term.signal);
    await storeTrial(context, trial, stateOf(trial), folderOfTrial(trial) ?? folderNameOf(experiment));
    this.#onTakenUp(owner);
  }

  /** A status with results is not replaced. */
  async #refuse(trial: Trial, message: string): Promise<void> {
    const { metadata, spec, status } = trial;
    if (status && (!isRefused(trial) || status.message === message)) return;
    await this.#services.api.replace(`${pathOf('trials', metadata.namespace, metadata.name)}/status`, {
      apiVersion: API_VERSION,
      kind: 'Trial',
      metadata: { name: metadata.name, resourceVersion: metadata.resourceVersion },
      spec,
      status: { phase: 'Failed', reason: REFUSED, message, attempt: spec.attempt, iteration: 0 },
    });
  }
}
