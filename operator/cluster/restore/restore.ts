import { setMaxListeners } from 'node:events';
import { because, type Cause } from '../../../reasons/table.ts';
import { VOLUME_PATH } from '../../../trial-runner/protocol/layout.ts';
import type { Experiment } from '../../api/experiment.ts';
import { STATUS_BOUNDS } from '../../api/limits.ts';
import { nameList } from '../../api/rules/findings.ts';
import { traitsOf } from '../../api/scheduler.ts';
import type { Spec } from '../../api/spec.ts';
import { validateChange, validateSpec } from '../../api/validate.ts';
import type { ExperimentContext } from '../context.ts';
import { StatusStore } from '../driver/status-store.ts';
import { hasRun } from '../finished/state.ts';
import { hasCode, messageOf } from '../kube/api-error.ts';
import { wait } from '../kube/backoff.ts';
import { pathOf } from '../kube/paths.ts';
import type { Pod } from '../kube/pod.ts';
import type { Owner } from '../ownership.ts';
import { experimentOfFolder, FOLDER_ANNOTATION, RESTORE_ANNOTATION } from '../record/folder.ts';
import { FolderClient, FolderError } from '../record/folder-client.ts';
import { annotate } from '../record/marks.ts';
import { parseExperiment, type RecordedExperiment } from '../record/objects.ts';
import { contextFor, type Services } from '../services.ts';
import { listPods } from '../workers/pod-requests.ts';
import { PodSet } from '../workers/pod-set.ts';
import { restoredStatus } from './merge.ts';
import { findOrigin, type Origin, RESTORE_GAP_MS } from './origin.ts';
import { Takeover } from './takeover.ts';
import { TrialRestore } from './trials.ts';

const SOON_MS = 1000;
const STALLED_MS = 3000;

/** A cause is shown as `Stalled`. After it, and after `again`, the step is repeated. */
type Step = Cause | 'again' | 'done';

export interface RestoreHooks {
  block(experiment: Experiment, cause: Cause): Promise<unknown>;
  /** The Experiment of this cluster whose UID is in a folder's name. */
  namedAfter(folder: string): Owner | undefined;
}

const cannot = (message: string): Cause => because('CannotRestore', message);

/**
 * Lets a new Experiment continue an earlier one: takes the folder over through a helper pod, stores the Trials, and
 * last the status. Until that is stored, it can begin again from any point.
 */
export class Restore {
  readonly #life = new AbortController();
  readonly #services: Services;
  readonly #hooks: RestoreHooks;
  readonly #context: ExperimentContext;
  readonly #podSet: PodSet;
  readonly #client: FolderClient;
  readonly #takeover: Takeover;

  constructor(services: Services, owner: Owner, hooks: RestoreHooks) {
    setMaxListeners(0, this.#life.signal);
    this.#services = services;
    this.#hooks = hooks;
    this.#context = contextFor(services, owner, {
      signal: this.#life.signal,
      notify: (input) => this.#client.onInput(input),
      fail: (error) => this.#life.abort(error),
    });
    this.#podSet = new PodSet(this.#context);
    this.#client = new FolderClient(this.#context, this.#podSet);
    this.#takeover = new Takeover(this.#context, hooks.namedAfter);
  }

  observePod(pod: Pod, deleted: boolean): void {
    this.#podSet.observe(pod, deleted);
  }

  close(): void {
    this.#life.abort();
  }

  async run(): Promise<void> {
    const { api, owner, signal } = this.#context;
    this.#podSet.adopt(await listPods(this.#context));
    await this.#stopPods();
    for (;;) {
      const experiment = await api.find<Experiment>(pathOf('experiments', owner.namespace, owner.name));
      if (experiment?.metadata.uid !== owner.uid) return;
      const origin = await findOrigin(this.#context, experiment);
      const step = origin ? await this.#step(experiment, origin).catch(stepAfter) : 'done';
      if (step === 'done') break;
      if (step !== 'again') await this.#hooks.block(experiment, step);
      await wait(step === 'again' ? SOON_MS : STALLED_MS, signal);
    }
    await this.#stopPods();
  }

  async #stopPods(): Promise<void> {
    const { signal } = this.#context;
    this.#podSet.stopAll();
    while (this.#podSet.size > 0 && !signal.aborted) await wait(100, signal);
  }

  async #step(experiment: Experiment, { evidence, folder }: Origin): Promise<Step> {
    const { owner } = this.#context;
    // The entries are checked once the status is back.
    const checked = validateSpec(experiment.spec, 'cluster', { accepted: Infinity });
    if (!checked.ok) return cannot(`The spec is invalid:\n${checked.errors.join('\n')}`);
    const { spec } = checked;
    if (evidence === 'request' && !spec.storage) return cannot(`${RESTORE_ANNOTATION}: needs spec.storage.`);
    if (!folder && !hasRun(experiment.status)) return 'again';
    if (folder === undefined || !spec.storage) return this.#restoreObjects(experiment, spec, folder);
    const name = experimentOfFolder(folder);
    if (!name) return cannot(`${RESTORE_ANNOTATION}: must be a folder's name, such as ${owner.name}-0123abcd.`);
    if (name !== owner.name) return cannot(`Only an Experiment named ${name} can continue from the folder ${folder}.`);

    if (!this.#client.isConnected) {
      this.#client.startHelper(spec, 'restore');
      return this.#client.helperCause ?? 'again';
    }
    const root = `${VOLUME_PATH}/${folder}`;
    const origin = { evidence, folder };
    const { survey, owner: earlier } = await this.#client.ask(root, { kind: 'survey' });
    if (!survey) return this.#refuse(origin, `The claim ${spec.storage.claimName} has no folder ${folder}.`);
    let record: RecordedExperiment | undefined;
    try {
      record = survey.experiment && parseExperiment(survey.experiment, root);
    } catch (error) {
      return cannot(`The folder ${folder} cannot be read: ${messageOf(error)}`);
    }
    const recorded = record?.experiment;
    // The claim may have another name now.
    const changes = recorded ? validateChange({ ...recorded.spec, storage: spec.storage }, spec) : [];
    if (changes.length > 0) {
      const fields = changes.map((change) => change.split(':')[0]).join(', ');
      return this.#refuse(origin, `The experiment in the folder ${folder} differs in ${fields}.`);
    }

    const obstacle = await this.#takeover.obstacle({ origin, owner: earlier, survey, recorded });
    if (obstacle) return obstacle === 'watching' ? 'again' : obstacle;
    if (earlier?.uid === owner.uid)
      return this.#restoreObjects(experiment, spec, folder, { term: earlier.term, record });
    await this.#client.ask(root, { kind: 'claim', term: (earlier?.term ?? 0) + 1 });
    // The next survey shows whether the claim holds, and whether a pod of the earlier owner began meanwhile.
    return 'again';
  }

  /** A copy of an Experiment that was edited, or applied to another volume, is a new experiment. */
  async #refuse({ evidence }: Origin, problem: string): Promise<Step> {
    const { api, owner } = this.#context;
    if (evidence !== 'annotation')
      return cannot(
        `${problem} Delete the Experiment. To continue, create it with the spec and the code that it had. To start anew, delete its Trials too, and apply its own file.`,
      );
    await annotate(api, owner, { [FOLDER_ANNOTATION]: null });
    this.#services.events.record(owner, 'Warning', because('NotRestored', `${problem} So this is a new experiment.`));
    return 'done';
  }

  async #restoreObjects(
    experiment: Experiment,
    spec: Spec,
    folder: string | undefined,
    volume?: { term: number; record?: RecordedExperiment },
  ): Promise<Step> {
    const { api, owner, sidecar } = this.#context;
    const root = `${VOLUME_PATH}/${folder}`;
    const { term = 1, record } = volume ?? {};
    // Trials that have an owner no longer show a new leader where this came from.
    if (volume && folder) await annotate(api, owner, { [FOLDER_ANNOTATION]: folder });
    const trials = new TrialRestore(this.#context, {
      folder,
      root,
      from: record?.from ?? root,
      hasRecord: record !== undefined,
      isPopulation: traitsOf(spec.scheduler).population,
    });
    for (let from = 0; volume; ) {
      const { trials: page = [] } = await this.#client.ask(root, { kind: 'read', from });
      const last = page.at(-1)?.number ?? -1;
      if (last < from) break;
      await trials.addFound(page);
      from = last + 1;
    }
    await trials.addRest();
    if (trials.cause || trials.racedCollector) return trials.cause ?? 'again';

    const earlier = record?.experiment.status ?? (hasRun(experiment.status) ? experiment.status : undefined);
    const created = [...trials.unknown, ...trials.deleted].reduce(
      (most, n) => Math.max(most, n + 1),
      earlier?.created ?? 0,
    );
    const missing = Array.from({ length: created }, (_, n) => n).filter(
      (n) => !trials.present.has(n) && !trials.deleted.has(n),
    );
    const lost = missing.length > 0 ? `No Trial or record was found for trial ${nameList(missing.map(String))}.` : '';
    if (lost && trials.present.size === 0) return cannot(`${lost} Restore the Trials too.`);
    const arrival = Math.max(trials.latestArrival, Date.parse(experiment.metadata.creationTimestamp ?? '') || 0);
    // With neither a folder nor a status, nothing tells how many Trials are still to come.
    if ((lost || (!volume && !earlier)) && Date.now() - arrival < RESTORE_GAP_MS)
      return lost ? cannot(`${lost} Waiting a minute for the backup's Trials.`) : 'again';

    const sources = {
      earlier: earlier && { ...earlier, sidecarImage: sidecar.image },
      created,
      // A backup's status and Trials may be of different moments, so only a failure is taken on trust.
      isCurrent: !lost && trials.allOver && (trials.allRecorded || earlier?.phase === 'Failed'),
      directory: volume && root,
      folder: { owner: owner.uid, term, recorded: (trials.allRecorded && trials.highestVersion) || undefined },
    };
    const status = restoredStatus(experiment, sources, new Date());
    if (volume && trials.withoutFiles.length > 0) {
      const which = nameList(trials.withoutFiles.map(String));
      const warning = because('FilesMissing', `The folder ${folder} has no results or checkpoints of trial ${which}.`);
      const others = status.warnings?.filter(({ reason }) => reason !== warning.reason) ?? [];
      status.warnings = [warning, ...others].slice(0, STATUS_BOUNDS.warnings);
      this.#services.events.record(owner, 'Warning', warning);
    }
    await new StatusStore(api, experiment).save(status);
    const from = volume ? `the folder ${folder}` : 'a backup';
    const message = `Continues from ${from}, with ${trials.present.size} trials. ${lost && `${lost} Those count as stopped.`}`;
    this.#services.events.record(owner, lost ? 'Warning' : 'Normal', because('Restored', message.trim()));
    return 'done';
  }
}

function stepAfter(error: unknown): Step {
  if (error instanceof FolderError) return cannot(`The folder cannot be used: ${error.message}`);
  // A backup is creating the same Trial, or the garbage collector is deleting it.
  if (hasCode(error, 404, 409)) return 'again';
  throw error;
}
