import { because, type Cause } from '../../reasons/table.ts';
import type { Experiment } from '../api/experiment.ts';
import type { Metadata } from '../api/metadata.ts';
import { STATUS_FORMAT } from '../api/names.ts';
import { specSchema } from '../api/spec.ts';
import { type RequestContext, StaleState } from './context.ts';
import { hasFinalizer, setFinalizer } from './deletion/finalizer.ts';
import { Purge } from './deletion/purge.ts';
import { deleteIfExpired } from './deletion/ttl.ts';
import { blockedStatus } from './driver/blocked-status.ts';
import { ExperimentDriver } from './driver/driver.ts';
import { StatusStore } from './driver/status-store.ts';
import { deleteLeftoverPods, updateFinishedStatus } from './finished/reconcile.ts';
import { type FinishedExperiment, hasRun, isFinished, specHashOf } from './finished/state.ts';
import { isTransient, messageOf } from './kube/api-error.ts';
import { pathOf } from './kube/paths.ts';
import type { Pod } from './kube/pod.ts';
import { storedValues } from './monitoring/metrics.ts';
import { asOwner, keyOf, type Owner, ownerOf } from './ownership.ts';
import { KeyedQueue } from './queue.ts';
import { requestContextFor, type Services } from './services.ts';
import { isLiveWorker } from './workers/pod-set.ts';

const CONCURRENCY = 8;
const BLOCKED_RECHECK_MS = 5000;
/** A driver that ran this long before it failed starts again with no back-off. */
const HEALTHY_MS = 60_000;
const FAILURES_TO_REPORT = 4;

/** What is kept of each Experiment. A finished one has no `work`. */
interface Entry {
  owner: Owner;
  generation?: number;
  work?: ExperimentDriver | Purge;
  /** Why its driver keeps failing. */
  repeatedError?: Cause;
  /** The spec that was found invalid. An edit of only the TTL does not check it again, which might start it. */
  invalid?: { specHash: string; cause: Cause };
}

/** Gives each Experiment what it needs now: a driver, a purge, or clean-up after it has finished. */
export class Controller {
  readonly #services: Services;
  readonly #entries = new Map<string, Entry>();
  readonly #queue: KeyedQueue;

  constructor(services: Services) {
    this.#services = services;
    const timed = async (key: string): Promise<void> => {
      const done = services.metrics.time('reconcile');
      await this.#reconcile(key).finally(done);
    };
    this.#queue = new KeyedQueue(timed, (key, error) => this.#failed(key, error), CONCURRENCY);
  }

  get load(): { queue: number; drivers: number; workers: number } {
    const drivers = this.#drivers(undefined);
    const workers = drivers.reduce((sum, driver) => sum + driver.workers, 0);
    return { queue: this.#queue.depth, drivers: drivers.length, workers };
  }

  /** The watch shows a change. The operator's own status writes arrive here too, and are ignored. */
  onExperimentChange(metadata: Metadata, deleted: boolean): void {
    const entry = this.#entries.get(keyOf(metadata));
    const known = entry?.owner.uid === metadata.uid && entry?.generation === metadata.generation;
    if (deleted || !known) this.#queue.add(keyOf(metadata));
  }

  onPodChange(pod: Pod, deleted: boolean): void {
    const entry = this.#entryOf(pod.metadata);
    if (entry?.work) entry.work.observePod(pod, deleted);
    else if (entry && !deleted && isLiveWorker(pod)) this.#queue.addAfter(keyOf(entry.owner), 1000);
  }

  onTrialDeleted(metadata: Metadata): void {
    const work = this.#entryOf(metadata)?.work;
    if (work instanceof ExperimentDriver) work.onTrialDeleted(metadata);
  }

  resync(what: 'pods' | 'trials', namespace: string | undefined): void {
    for (const driver of this.#drivers(namespace)) driver.resync(what);
  }

  /** Lists all Experiments, and queues those that changed. Finished ones come last, since no GPU waits for them. */
  async relist(namespace: string | undefined): Promise<void> {
    const missing = new Set(this.#entriesIn(namespace).map(({ owner }) => keyOf(owner)));
    const finished: Metadata[] = [];
    const pages = this.#services.api.pages<Experiment>(pathOf('experiments', namespace), { query: { limit: 100 } });
    for await (const page of pages) {
      for (const experiment of page.items) {
        const { name, namespace, uid, generation } = experiment.metadata;
        missing.delete(keyOf(experiment.metadata));
        if (isFinished(experiment)) finished.push({ name, namespace, uid, generation });
        else this.onExperimentChange(experiment.metadata, false);
      }
    }
    for (const key of missing) this.#queue.add(key);
    for (const metadata of finished) this.onExperimentChange(metadata, false);
  }

  close(): void {
    this.#queue.close();
    for (const key of this.#entries.keys()) this.#drop(key);
  }

  async #reconcile(key: string): Promise<void> {
    const { api, events, term } = this.#services;
    const [namespace, name] = key.split('/');
    let experiment = await api.find<Experiment>(pathOf('experiments', namespace, name));
    if (experiment?.metadata.uid !== this.#entries.get(key)?.owner.uid) this.#drop(key);
    if (!experiment || !term.isCurrent()) return;
    const entry = this.#entries.get(key) ?? { owner: asOwner(experiment.metadata) };
    this.#entries.set(key, entry);
    entry.generation = experiment.metadata.generation;

    if (experiment.metadata.deletionTimestamp) return this.#finalize(entry, experiment);
    const format = experiment.status?.format ?? 0;
    if (format > STATUS_FORMAT) {
      const message = `its status has format ${format}, and this release reads up to ${STATUS_FORMAT}; upgrade Tunelet`;
      this.#stopWork(entry);
      return events.record(entry.owner, 'Warning', because('NewerFormat', message));
    }
    if (entry.work instanceof ExperimentDriver) return entry.work.update(experiment);
    if (experiment.spec.storage?.onDelete === 'Delete' && !hasFinalizer(experiment.metadata)) {
      experiment = await setFinalizer(api, experiment.metadata, true);
    }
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
      if (error === undefined || performance.now() - started > HEALTHY_MS) this.#queue.forget(key);
      // It has finished, so its TTL starts, unless an edit has come meanwhile.
      if (error === undefined) this.#queue.add(key);
      else this.#failed(key, error);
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

  async #refuse(entry: Entry, experiment: Experiment, cause: Cause): Promise<void> {
    entry.invalid = { specHash: specHashOf(experiment), cause };
    await this.#applyTtl(entry, await this.#block(entry, experiment, cause));
  }

  async #block({ owner }: Entry, experiment: Experiment, cause: Cause): Promise<Experiment> {
    const { api, events, metrics } = this.#services;
    const blocked = { ...experiment, status: blockedStatus(experiment, cause, new Date()) };
    await new StatusStore(api, experiment).save(blocked.status);
    metrics.show(owner, storedValues(blocked));
    events.record(owner, 'Warning', cause);
    return blocked;
  }

  async #reconcileFinished(entry: Entry, experiment: FinishedExperiment): Promise<void> {
    const context = this.#contextOf(entry);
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

  #finalize(entry: Entry, experiment: Experiment): void {
    if (entry.work instanceof Purge) return;
    this.#stopWork(entry);
    if (!hasFinalizer(experiment.metadata)) return;
    const purge = new Purge(this.#services, experiment);
    entry.work = purge;
    const spec = hasRun(experiment.status)
      ? (specSchema.safeParse(experiment.spec).data ?? experiment.spec)
      : undefined;
    purge
      .run(spec)
      .catch((error) => entry.work === purge && this.#failed(keyOf(entry.owner), error))
      .finally(() => entry.work === purge && this.#stopWork(entry));
  }

  #failed(key: string, error: unknown): void {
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

  #drop(key: string): void {
    const entry = this.#entries.get(key);
    this.#entries.delete(key);
    this.#queue.forget(key);
    if (!entry) return;
    this.#stopWork(entry);
    this.#services.metrics.hide(entry.owner);
    this.#services.events.forget(entry.owner);
  }

  #entryOf(child: Metadata): Entry | undefined {
    const owner = ownerOf(child);
    const entry = owner && this.#entries.get(keyOf(owner));
    return entry?.owner.uid === owner?.uid ? entry : undefined;
  }

  #entriesIn(namespace: string | undefined): Entry[] {
    return [...this.#entries.values()].filter(({ owner }) => namespace === undefined || owner.namespace === namespace);
  }

  #drivers(namespace: string | undefined): ExperimentDriver[] {
    return this.#entriesIn(namespace).flatMap(({ work }) => (work instanceof ExperimentDriver ? [work] : []));
  }
}
