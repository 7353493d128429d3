import { because, type Cause } from '../../../reasons/table.ts';
import type { Order } from '../../../trial-runner/protocol/orders.ts';
import type { Boot } from '../../../trial-runner/protocol/pod.ts';
import type { Entry, FolderOwner } from '../../../trial-runner/protocol/record.ts';
import type { Experiment, ExperimentStatus } from '../../api/experiment.ts';
import { STATUS_BOUNDS } from '../../api/limits.ts';
import type { Spec } from '../../api/spec.ts';
import type { Trial } from '../../api/trial.ts';
import type { Input } from '../../engine/contract.ts';
import type { ExperimentContext } from '../context.ts';
import { findTrial } from '../driver/trial-reads.ts';
import { isFinalPhase } from '../finished/state.ts';
import { messageOf } from '../kube/api-error.ts';
import { wait } from '../kube/backoff.ts';
import { isNewer } from '../kube/watch.ts';
import type { PodSet } from '../workers/pod-set.ts';
import { requireAlive } from './alive.ts';
import { Backlog } from './backlog.ts';
import { folderOf } from './folder.ts';
import { FolderClient } from './folder-client.ts';
import { recordedExperiment, type TrialState } from './objects.ts';

const INTERVAL_MS = 2000;
const POLL_MS = 10;
/** The last status waits this long, outside a queue, for the record to make progress. Then it gets a warning. */
const PATIENCE_MS = 60_000;

/** Another experiment owns the folder now. */
export class FolderLost extends Error {
  override readonly name = 'FolderLost';
  readonly takenBy: string;

  constructor({ namespace, name }: FolderOwner) {
    super('another experiment has taken over the folder');
    this.takenBy = `${namespace}/${name}`;
  }
}

const entryOf = (key: Entry['key'], version = '', object: object | null = null): Entry => ({
  key,
  version,
  time: Date.now(),
  object: object as Entry['object'],
});

const isAtRest = (status: ExperimentStatus | undefined): boolean =>
  isFinalPhase(status) || status?.phase === 'Suspended';

/** Copies an experiment's stored objects into its folder, through the sidecars that are there anyway. */
export class Recorder {
  readonly client: FolderClient;
  readonly #context: ExperimentContext;
  readonly #root: string;
  readonly #backlog: Backlog;
  readonly #createdAtStart: number;
  /** Deleted Trials, until it is certain that they did not go with the Experiment or its namespace. */
  readonly #deleted = new Set<number>();
  #version: string;
  /** The Experiment's latest entry, until it is written. */
  #experiment?: { entry: Entry; sent: boolean };
  /** The phase in which it came to rest, unless a trial has changed since. No pod is started to record that again. */
  #restedAs?: ExperimentStatus['phase'];
  #problem?: string;
  #writtenAt = 0;
  #catchingUp = false;

  constructor(context: ExperimentContext, podSet: PodSet, experiment: Experiment) {
    const { metadata, status } = experiment;
    this.#context = context;
    this.#root = folderOf(experiment);
    this.#version = metadata.resourceVersion ?? '';
    this.#createdAtStart = status?.created ?? 0;
    this.#backlog = new Backlog(status?.folder?.recorded);
    if (!status?.warnings?.some(({ reason }) => reason === 'NotRecorded')) this.#restedAs = status?.phase;
    this.client = new FolderClient(context, podSet);
    this.client.onAnswer = ({ owner }) => {
      // An earlier owner shows only while a network file system has not seen the takeover.
      if (owner && owner.uid !== metadata.uid && owner.term >= (status?.folder?.term ?? 0))
        context.fail(new FolderLost(owner));
    };
    const timer = setInterval(() => this.#catchUp(), INTERVAL_MS);
    context.signal.addEventListener('abort', () => clearInterval(timer));
  }

  /** For `status.folder.recorded`. */
  get recorded(): string | undefined {
    return this.#backlog.recorded || undefined;
  }

  loadTrial({ metadata, spec }: Trial): void {
    this.#backlog.onLoaded(spec.number, metadata.resourceVersion);
  }

  /** The Trials that were deleted while no operator ran are those that were not loaded. */
  start(isLoaded: (trial: number) => boolean): void {
    for (let trial = 0; trial < this.#createdAtStart; trial++) if (!isLoaded(trial)) this.#deleted.add(trial);
  }

  onInput(input: Input): void {
    this.client.onInput(input);
    if (input.type === 'trialDeleted') {
      this.#backlog.forget(input.trial);
      this.#deleted.add(input.trial);
    }
    if (input.type !== 'notice' || input.notice.type !== 'hello') return;
    this.#restedAs = undefined;
    this.flush();
  }

  onSavingTrial(trial: number): void {
    this.#restedAs = undefined;
    this.#backlog.onWriting(trial);
  }

  /** `version` is absent if the Trial has been deleted. */
  onTrialSaved({ spec, status }: TrialState, version: string | undefined): void {
    if (version !== undefined) this.#backlog.onStored(spec.number, entryOf(spec.number, version, { spec, status }));
  }

  /** The record gets a trial's parameters before its attempt starts, and its checkpoints before others are deleted. */
  beforeOrder(worker: string, order: Order): void {
    const starts = order.type === 'assign' && this.#backlog.unsentEntry(order.assignment.trial);
    if (starts || (order.type === 'task' && order.task.kind === 'prune')) this.flush(worker);
  }

  /** A new pod starts its first attempts before it is connected. */
  withRecord(boot: Boot): Boot {
    const entries = boot.assignments.flatMap(({ trial }) => this.#backlog.unsentEntry(trial) ?? []);
    return entries.length > 0
      ? { ...boot, record: this.client.orderFor(this.#root, { kind: 'write', entries }) }
      : boot;
  }

  /** Sends what is known, without waiting for the answer. */
  flush(worker?: string): void {
    if (!this.client.isConnected) return;
    const experiment = this.#experiment;
    // After a deletion the status lacks that trial's results.
    if (experiment && !experiment.sent && this.#deleted.size === 0) {
      experiment.sent = true;
      this.#write([experiment.entry], worker, (written) => {
        experiment.sent = written;
        if (written && this.#experiment === experiment) this.#experiment = undefined;
      });
    }
    for (let entries = this.#backlog.take(); entries.length > 0; entries = this.#backlog.take()) {
      const sent = entries;
      this.#write(sent, worker, (written) => {
        for (const entry of sent) this.#backlog.onAnswer(entry, written);
      });
    }
  }

  /**
   * Records a status that is about to be stored. One that says that the experiment is at rest waits for the record,
   * since the Experiment may be deleted as soon as it is seen. Returns the status to store.
   */
  async recordStatus({ metadata, spec }: Experiment, status: ExperimentStatus): Promise<ExperimentStatus> {
    this.#version = metadata.resourceVersion ?? this.#version;
    const entry = entryOf('experiment', this.#version, recordedExperiment(metadata, spec, status));
    this.#experiment = { entry, sent: false };
    if (!isAtRest(status) || this.#restedAs === status.phase || !status.startTime) return status;
    const problem = await this.#complete(spec, isFinalPhase(status));
    // Also after a failure, whose warning changes the status once more.
    this.#restedAs = status.phase;
    if (problem === undefined) return status;
    const warning = because('NotRecorded', `The record in ${this.#root} is not up to date: ${problem}`.slice(0, 1024));
    this.#context.notify({ type: 'warning', cause: warning });
    const others = status.warnings?.filter(({ reason }) => reason !== 'NotRecorded') ?? [];
    return { ...status, warnings: [...others.slice(0, STATUS_BOUNDS.warnings - 1), warning] };
  }

  /** Returns what prevents it, if anything does. A suspended experiment's status follows from its Trials. */
  async #complete(spec: Spec, withStatus: boolean): Promise<string | undefined> {
    const { signal, notify } = this.#context;
    let began = performance.now();
    let queued: Cause | undefined;
    this.#problem = undefined;
    try {
      while (!this.#backlog.isEmpty || (withStatus && this.#experiment)) {
        signal.throwIfAborted();
        if (this.#problem) return this.#problem;
        if (!this.client.isConnected) this.client.startHelper(spec, 'record');
        const cause = this.client.helperCause?.reason === 'Queued' ? this.client.helperCause : undefined;
        if (cause !== queued) notify({ type: 'stall', key: 'record', cause });
        queued = cause;
        if (queued) began = performance.now();
        if (performance.now() - Math.max(began, this.#writtenAt) > PATIENCE_MS)
          return this.client.helperCause?.message ?? 'no pod has answered';
        this.#catchUp();
        await wait(POLL_MS, signal);
      }
      return undefined;
    } finally {
      if (queued) notify({ type: 'stall', key: 'record' });
      if (!signal.aborted) this.client.stopHelper();
    }
  }

  #write(entries: Entry[], worker: string | undefined, then: (written: boolean) => void): void {
    this.client.ask(this.#root, { kind: 'write', entries }, worker).then(
      ({ owner }) => {
        const written = owner?.uid === this.#context.owner.uid;
        if (written) this.#writtenAt = performance.now();
        else this.#problem = "the volume does not show this experiment as the folder's owner";
        then(written);
      },
      (error) => {
        if (this.client.isConnected) this.#problem = messageOf(error);
        then(false);
      },
    );
  }

  #catchUp(): void {
    this.flush();
    const { unread } = this.#backlog;
    if (this.#catchingUp || !this.client.isConnected || (unread.length === 0 && this.#deleted.size === 0)) return;
    this.#catchingUp = true;
    const { signal, log } = this.#context;
    this.#readBacklog(unread)
      .catch((error) => {
        log.debug({ err: error }, 'cannot read what the record lacks');
        return wait(INTERVAL_MS, signal);
      })
      .finally(() => (this.#catchingUp = false));
  }

  async #readBacklog(unread: number[]): Promise<void> {
    const { api, owner } = this.#context;
    for (const number of unread) {
      const trial = await findTrial(api, owner, number);
      if (!trial) this.#backlog.forget(number);
      else {
        const { metadata, spec, status } = trial;
        this.#backlog.onRead(number, entryOf(number, metadata.resourceVersion, { spec, status }));
      }
    }
    const deleted = [...this.#deleted];
    if (deleted.length === 0) return;
    await requireAlive(this.#context);
    const { highest } = this.#backlog;
    for (const number of deleted) {
      this.#backlog.onStored(number, entryOf(number, isNewer(highest, this.#version) ? highest : this.#version));
      this.#deleted.delete(number);
    }
  }
}
