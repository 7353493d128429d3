import { BATCH_BYTES, type Entry } from '../../../trial-runner/protocol/record.ts';
import { isNewer } from '../kube/watch.ts';

/** Further Trials are read from the API server again when their turn comes, so a long backlog takes little memory. */
const KEPT_ENTRIES = 500;

interface Waiting {
  /** The record lacks no change of this Trial up to this resourceVersion. */
  recorded: string;
  /** A write to the API server is in flight, so an entry is still to come. */
  writing?: boolean;
  /** Absent while there is nothing to record, or the Trial has to be read. */
  entry?: Entry;
}

/** The Trials whose stored state is not known to be in the record. */
export class Backlog {
  /** In the order of their `recorded`. */
  readonly #waiting = new Map<number, Waiting>();
  readonly #unsent = new Set<number>();
  readonly #unread = new Set<number>();
  readonly #atStart: string;
  #highest: string;

  constructor(recorded = '') {
    this.#atStart = recorded;
    this.#highest = recorded;
  }

  get isEmpty(): boolean {
    return this.#waiting.size === 0;
  }

  /** The next leader has to record only the Trials that are newer than this. */
  get recorded(): string {
    return this.#waiting.values().next().value?.recorded ?? this.#highest;
  }

  get highest(): string {
    return this.#highest;
  }

  /** The Trials that have to be read before they can be recorded, as many as there is room for. */
  get unread(): number[] {
    return this.#unread
      .values()
      .take(Math.max(0, KEPT_ENTRIES - this.#unsent.size))
      .toArray();
  }

  onLoaded(trial: number, version = ''): void {
    this.#raise(version);
    if (!isNewer(version, this.#atStart)) return;
    this.#waiting.set(trial, { recorded: this.#atStart });
    this.#unread.add(trial);
  }

  onWriting(trial: number): void {
    this.#waitingOf(trial).writing = true;
  }

  onStored(trial: number, entry: Entry): void {
    const waiting = this.#waitingOf(trial);
    const isKept = entry.object === null || this.#unsent.has(trial) || this.#unsent.size < KEPT_ENTRIES;
    Object.assign(waiting, { writing: false, entry: isKept ? entry : undefined });
    if (isKept) this.#unread.delete(trial);
    (isKept ? this.#unsent : this.#unread).add(trial);
    this.#raise(entry.version);
  }

  /** Does nothing if a later state has been stored since the read began. */
  onRead(trial: number, entry: Entry): void {
    const waiting = this.#waiting.get(trial);
    if (!waiting || !this.#unread.delete(trial)) return;
    waiting.entry = entry;
    this.#unsent.add(trial);
  }

  /** The Trial is gone, and its last state stays in the record until its deletion is recorded. */
  forget(trial: number): void {
    for (const index of [this.#waiting, this.#unsent, this.#unread]) index.delete(trial);
  }

  unsentEntry(trial: number): Entry | undefined {
    return this.#unsent.has(trial) ? this.#waiting.get(trial)?.entry : undefined;
  }

  /** The entries for one order. Each comes back through `onAnswer`. */
  take(): Entry[] {
    const entries: Entry[] = [];
    let bytes = 0;
    for (const trial of this.#unsent) {
      if (bytes > BATCH_BYTES) break;
      const entry = this.unsentEntry(trial) as Entry;
      this.#unsent.delete(trial);
      entries.push(entry);
      bytes += Buffer.byteLength(JSON.stringify(entry));
    }
    return entries;
  }

  onAnswer(entry: Entry, written: boolean): void {
    const trial = entry.key as number;
    const waiting = this.#waiting.get(trial);
    if (waiting?.entry !== entry) return;
    if (!written) this.#unsent.add(trial);
    else if (waiting.writing) waiting.entry = undefined;
    else this.#waiting.delete(trial);
  }

  #waitingOf(trial: number): Waiting {
    const waiting = this.#waiting.get(trial) ?? { recorded: this.#highest };
    this.#waiting.set(trial, waiting);
    return waiting;
  }

  #raise(version: string): void {
    if (isNewer(version, this.#highest)) this.#highest = version;
  }
}
