import type { Experiment } from '../api/experiment.ts';
import type { Metadata } from '../api/metadata.ts';
import { ExperimentDriver } from './driver/driver.ts';
import { isFinished } from './finished/state.ts';
import { pathOf } from './kube/paths.ts';
import type { Pod } from './kube/pod.ts';
import { keyOf, ownerOf } from './ownership.ts';
import { KeyedQueue } from './queue.ts';
import { type Entry, Reconciler } from './reconciler.ts';
import { marksOf } from './record/marks.ts';
import { numberIfOrdinary, Strays } from './restore/strays.ts';
import type { Services } from './services.ts';
import { isLiveWorker } from './workers/pod-set.ts';

const CONCURRENCY = 8;

/** Passes what the watches show to the work of the Experiment that it concerns, or queues that for the reconciler. */
export class Controller {
  readonly #services: Services;
  readonly #entries = new Map<string, Entry>();
  readonly #queue: KeyedQueue;
  readonly #reconciler: Reconciler;
  readonly #strays: Strays;

  constructor(services: Services) {
    this.#services = services;
    const timed = async (key: string): Promise<void> => {
      const done = services.metrics.time('reconcile');
      await this.#reconciler.reconcile(key).finally(done);
    };
    this.#queue = new KeyedQueue(timed, (key, error) => this.#reconciler.failed(key, error), CONCURRENCY);
    this.#reconciler = new Reconciler(services, this.#entries, this.#queue);
    this.#strays = new Strays(services, (owner) => {
      const entry = this.#entries.get(keyOf(owner));
      if (entry) entry.hasNewTrial = true;
      this.#queue.add(keyOf(owner));
    });
  }

  get load(): { queue: number; drivers: number; workers: number } {
    const drivers = this.#drivers(undefined);
    const workers = drivers.reduce((sum, driver) => sum + driver.workers, 0);
    return { queue: this.#queue.depth, drivers: drivers.length, workers };
  }

  /** The watch shows a change. The operator's own status writes arrive here too, and are ignored. */
  onExperimentChange(metadata: Metadata, deleted: boolean, marks = marksOf(metadata)): void {
    const entry = this.#entries.get(keyOf(metadata));
    const known = entry?.owner.uid === metadata.uid && entry?.generation === metadata.generation;
    const isQuiet = entry?.marks === marks && !(entry.restored && !entry.work);
    if (deleted || !known || !isQuiet) this.#queue.add(keyOf(metadata));
  }

  onPodChange(pod: Pod, deleted: boolean): void {
    const entry = this.#entryOf(pod.metadata);
    if (entry?.work) entry.work.observePod(pod, deleted);
    else if (entry && !deleted && isLiveWorker(pod)) this.#queue.addAfter(keyOf(entry.owner), 1000);
  }

  /** Finds the Trials that the operator did not create. Those of a deleted Experiment are the garbage collector's. */
  onTrialChange(metadata: Metadata): void {
    const number = numberIfOrdinary(metadata);
    const entry = this.#entryOf(metadata);
    const stray = (): void => this.#strays.add(metadata);
    if (number === undefined) stray();
    else if (entry?.work instanceof ExperimentDriver) entry.work.checkTrial(number, stray);
    else if (number >= (entry?.created ?? Infinity)) stray();
  }

  /** Finds those that the watch may have missed. A driver reads its ordinary Trials itself. */
  async relistTrials(namespace: string | undefined): Promise<void> {
    const pages = this.#services.api.pages<{ metadata: Metadata }>(pathOf('trials', namespace), { metadataOnly: true });
    for await (const { items } of pages)
      for (const { metadata } of items) if (numberIfOrdinary(metadata) === undefined) this.#strays.add(metadata);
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
    const finished: [Metadata, marks: string][] = [];
    const pages = this.#services.api.pages<Experiment>(pathOf('experiments', namespace), { query: { limit: 100 } });
    for await (const page of pages) {
      for (const experiment of page.items) {
        const { name, namespace, uid, generation } = experiment.metadata;
        const marks = marksOf(experiment.metadata);
        missing.delete(keyOf(experiment.metadata));
        if (isFinished(experiment)) finished.push([{ name, namespace, uid, generation }, marks]);
        else this.onExperimentChange(experiment.metadata, false);
      }
    }
    for (const key of missing) this.#queue.add(key);
    for (const [metadata, marks] of finished) this.onExperimentChange(metadata, false, marks);
  }

  close(): void {
    this.#queue.close();
    this.#strays.close();
    for (const key of this.#entries.keys()) this.#reconciler.drop(key);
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
