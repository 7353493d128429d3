import { because, type Cause } from '../../reasons/table.ts';
import type { Experiment, ExperimentStatus } from '../api/experiment.ts';
import { STATUS_FORMAT } from '../api/names.ts';
import { specSchema } from '../api/spec.ts';
import { type RequestContext, StaleState } from './context.ts';
import { deletedWithoutFinalizer, hasFinalizer, setFinalizer } from './deletion/finalizer.ts';
import { Purge } from './deletion/purge.ts';
import { deleteIfExpired } from './deletion/ttl.ts';
import { blockedStatus } from './driver/blocked-status.ts';
import { ExperimentDriver } from './driver/driver.ts';
import { StatusStore } from './driver/status-store.ts';
import { deleteLeftoverPods, updateFinishedStatus } from './finished/reconcile.ts';
import { type FinishedExperiment, isFinished, specHashOf } from './finished/state.ts';
import { isTransient, messageOf } from './kube/api-error.ts';
import { pathOf } from './kube/paths.ts';
import { storedValues } from './monitoring/metrics.ts';
import { asOwner, keyOf, type Owner } from './ownership.ts';
import { rootOf } from './pods/worker-pod.ts';
import type { KeyedQueue } from './queue.ts';
import { folderNameOf, folderOf, hasOwnStatus } from './record/folder.ts';
import { keepMarks, marksOf } from './record/marks.ts';
import { FolderLost } from './record/recorder.ts';
import { reopened } from './restore/merge.ts';
import { findOrigin } from './restore/origin.ts';
import { Restore } from './restore/restore.ts';
import { folderTaken } from './restore/takeover.ts';
import { requestContextFor, type Services } from './services.ts';

const BLOCKED_RECHECK_MS = 5000;
/** A driver that ran this long before it failed starts again with no back-off. */
const HEALTHY_MS = 60_000;
const FAILURES_TO_REPORT = 4;

/** What is kept of each Experiment. A finished one has no `work`. */
export interface Entry {
  owner: Owner;
  generation?: number;
  marks?: string;
  work?: ExperimentDriver | Purge | Restore;
  /** `status.created`, while it is finished. */
  created?: number;
  /** It was restored, so a backup's status may still be written over its own. */
  restored?: boolean;
  /** Found out, but not yet stored: it has a new Trial, or another experiment has its folder. */
  hasNewTrial?: boolean;
  takenBy?: string;
  /** Under `onDelete: Delete`: its folder, until a purge has begun. */
  toPurge?: string;
  /** Why its driver keeps failing. */
  repeatedError?: Cause;
  /** The spec that was found invalid. An edit of only the TTL does not check it again, which might start it. */
  invalid?: { specHash: string; cause: Cause };
}

/** Gives each Experiment what it needs now: a driver, a restore, a purge, or clean-up after it has finished. */
export class Reconciler {
  readonly #services: Services;
  readonly #entries: Map<string, Entry>;
  readonly #queue: KeyedQueue;

  constructor(services: Services, entries: Map<string, Entry>, queue: KeyedQueue) {
    this.#services = services;
    this.#entries = entries;
    this.#queue = queue;
  }

  async reconcile(key: string): Promise<void> {
    const { api, events, term } = this.#services;
    const [namespace, name] = key.split('/');
    let experiment = await api.find<Experiment>(pathOf('experiments', namespace, name));
    const known = this.#entries.get(key);
    if (experiment?.metadata.uid !== known?.owner.uid) {
      if (known?.toPurge) events.record(known.owner, 'Warning', deletedWithoutFinalizer(known.toPurge));
      this.drop(key);
    }
    if (!experiment || !term.isCurrent()) return;
    const entry = this.#entries.get(key) ?? { owner: asOwner(experiment.metadata) };
    this.#entries.set(key, entry);
    entry.generation = experiment.metadata.generation;
    entry.marks = marksOf(experiment.metadata);
    entry.created = undefined;

    if (experiment.metadata.deletionTimestamp) return this.#finalize(entry, experiment);
    const format = experiment.status?.format ?? 0;
    if (format > STATUS_FORMAT) {
      const message = `its status has format ${format}, and this release reads up to ${STATUS_FORMAT}; upgrade Tunelet`;
      this.#stopWork(entry);
      return events.record(entry.owner, 'Warning', because('NewerFormat', message));
    }
    entry.toPurge = experiment.spec.storage?.onDelete === 'Delete' ? folderOf(experiment) : undefined;
    experiment = await keepMarks(api, experiment);
    if (!experiment || entry.work instanceof Restore) return;
    entry.marks = marksOf(experiment.metadata);
    if (entry.hasNewTrial) this.#stopWork(entry);
    if (entry.work instanceof ExperimentDriver) return entry.work.update(experiment);
    if (await findOrigin(this.#contextOf(entry), experiment)) return this.#startRestore(entry);
    const takenBy = entry.takenBy ?? experiment.status?.folder?.takenBy;
    if (takenBy) return this.#giveUpFolder(entry, experiment, takenBy);
    if (entry.hasNewTrial && isFinished(experiment)) {
      await new StatusStore(api, experiment).save(reopened(experiment.status));
      experiment = await api.find<Experiment>(pathOf('experiments', namespace, name));
    }
    entry.hasNewTrial = false;
    if (experiment && isFinished(experiment)) return this.#reconcileFinished(entry, experiment);
    if (experiment && entry.invalid && entry.invalid.specHash === specHashOf(experiment)) {
      return this.#refuse(entry, experiment, entry.invalid.cause);
    }
    entry.invalid = undefined;
    if (experiment && entry.repeatedError) {
      await this.#block(entry, experiment, entry.repeatedError);
      experiment = await api.find<Experiment>(pathOf('experiments', namespace, name));
      entry.repeatedError = undefined;
    }
    if (experiment?.metadata.uid === entry.owner.uid && term.isCurrent()) await this.#startDriver(entry, experiment);
  }

  async #startDriver(entry: Entry, experiment: Experiment): Promise<void> {
    const key = keyOf(entry.owner);
    const started = performance.now();
    const driver = new ExperimentDriver(this.#services, experiment.metadata, (error) => {
      entry.work = undefined;
      if (error instanceof FolderLost) entry.takenBy = error.takenBy;
      if (error === undefined || performance.now() - started > HEALTHY_MS) this.#queue.forget(key);
      // It has finished, so its TTL starts, unless an edit has come meanwhile.
      if (error === undefined || entry.takenBy) this.#queue.add(key);
      else this.failed(key, error);
    });
    entry.work = driver;
    let blocked: Cause | undefined;
    try {
      blocked = await driver.open(experiment);
    } catch (error) {
      this.#stopWork(entry);
      throw error;
    }
    if (!blocked) return;
    this.#stopWork(entry);
    if (blocked.reason === 'InvalidSpec') return this.#refuse(entry, experiment, blocked);
    await this.#block(entry, experiment, blocked);
    this.#queue.addAfter(key, BLOCKED_RECHECK_MS);
  }

  #startRestore(entry: Entry): void {
    const key = keyOf(entry.owner);
    const restore = new Restore(this.#services, entry.owner, {
      block: (experiment, cause) => this.#block(entry, experiment, cause),
      namedAfter: (folder) =>
        this.#entries.values().find(({ owner }) => owner !== entry.owner && rootOf(owner).endsWith(`/${folder}`))
          ?.owner,
    });
    Object.assign(entry, { work: restore, restored: true, takenBy: undefined });
    const ended = (then: () => void): void => {
      if (entry.work !== restore) return;
      this.#stopWork(entry);
      then();
    };
    restore.run().then(
      () => ended(() => this.#queue.add(key)),
      (error) => ended(() => this.failed(key, error)),
    );
  }

  /** Its Trials no longer describe the folder, so it does not run again unless it is restored from there. */
  async #giveUpFolder(entry: Entry, experiment: Experiment, takenBy: string): Promise<void> {
    const { status } = experiment;
    await deleteLeftoverPods(this.#contextOf(entry));
    const folder = { owner: entry.owner.uid, term: status?.folder?.term ?? 0, takenBy };
    await this.#block(entry, experiment, folderTaken(folderNameOf(experiment), takenBy), { folder });
    entry.takenBy = undefined;
  }

  async #refuse(entry: Entry, experiment: Experiment, cause: Cause): Promise<void> {
    entry.invalid = { specHash: specHashOf(experiment), cause };
    await this.#applyTtl(entry, await this.#block(entry, experiment, cause));
  }

  async #block(
    { owner }: Entry,
    experiment: Experiment,
    cause: Cause,
    more: Partial<ExperimentStatus> = {},
  ): Promise<Experiment> {
    const { api, events, metrics } = this.#services;
    const blocked = { ...experiment, status: { ...blockedStatus(experiment, cause, new Date()), ...more } };
    await new StatusStore(api, experiment).save(blocked.status);
    metrics.show(owner, storedValues(blocked));
    events.record(owner, 'Warning', cause);
    return blocked;
  }

  async #reconcileFinished(entry: Entry, experiment: FinishedExperiment): Promise<void> {
    const context = this.#contextOf(entry);
    entry.created = experiment.status.created;
    await deleteLeftoverPods(context);
    const updated = await updateFinishedStatus(context, experiment);
    this.#services.metrics.show(entry.owner, storedValues(updated));
    await this.#applyTtl(entry, updated);
    entry.repeatedError = undefined;
    this.#queue.forget(keyOf(entry.owner));
  }

  async #applyTtl(entry: Entry, experiment: Experiment): Promise<void> {
    if (!this.#services.term.isCurrent()) return;
    const waitMs = await deleteIfExpired(this.#contextOf(entry), experiment);
    if (waitMs !== undefined) this.#queue.addAfter(keyOf(entry.owner), waitMs);
  }

  #contextOf({ owner }: Entry): RequestContext {
    return requestContextFor(this.#services, owner, this.#services.term.signal);
  }

  async #finalize(entry: Entry, experiment: Experiment): Promise<void> {
    if (entry.work instanceof Purge) return;
    this.#stopWork(entry);
    if (!hasFinalizer(experiment.metadata)) return;
    entry.toPurge = undefined;
    // `onDelete` may have been changed just before the deletion.
    if (experiment.spec.storage?.onDelete !== 'Delete') {
      await setFinalizer(this.#services.api, experiment.metadata, false);
      return;
    }
    const purge = new Purge(this.#services, experiment);
    entry.work = purge;
    const spec = hasOwnStatus(experiment) ? (specSchema.safeParse(experiment.spec).data ?? experiment.spec) : undefined;
    purge
      .run(spec)
      .catch((error) => entry.work === purge && this.failed(keyOf(entry.owner), error))
      .finally(() => entry.work === purge && this.#stopWork(entry));
  }

  failed(key: string, error: unknown): void {
    const { log, metrics, term } = this.#services;
    if (term.signal.aborted) return;
    const failures = this.#queue.retry(key);
    if (error instanceof StaleState || (error as Error)?.name === 'AbortError') {
      log.info({ experiment: key, cause: messageOf(error) }, 'loading the experiment again');
      return;
    }
    metrics.countError();
    log.error({ experiment: key, err: error }, 'the experiment will be loaded again');
    const entry = this.#entries.get(key);
    if (entry && failures >= FAILURES_TO_REPORT && !isTransient(error)) {
      entry.repeatedError = because(
        'OperatorError',
        `the operator keeps failing on this experiment: ${messageOf(error)}`,
      );
    }
  }

  #stopWork(entry: Entry): void {
    entry.work?.close();
    entry.work = undefined;
  }

  drop(key: string): void {
    const entry = this.#entries.get(key);
    this.#entries.delete(key);
    this.#queue.forget(key);
    if (!entry) return;
    this.#stopWork(entry);
    this.#services.metrics.hide(entry.owner);
    this.#services.events.forget(entry.owner);
  }
}
