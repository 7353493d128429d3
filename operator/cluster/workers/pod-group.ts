import { because, type Cause } from '../../../reasons/table.ts';
import type { Report } from '../../../trial-runner/protocol/notices.ts';
import type { Order, PeerAddress } from '../../../trial-runner/protocol/orders.ts';
import type { Input } from '../../engine/contract.ts';

/** A pod's status shows within this time why it has ended, if its node is alive. */
const CAUSE_TICKS = 5;
/** After this, a group frees its pods for an older one. The scheduler takes a moment to place them all. */
const YIELD_TICKS = 3;

type End = Omit<Extract<Input, { type: 'workerEnded' }>, 'type' | 'worker'>;

/** One pod of a group. */
export interface Member {
  /** Known once both of its containers have started. */
  readonly address: PeerAddress | undefined;
  /** It exists, and so counts against a quota. */
  readonly exists: boolean;
  readonly hasNode: boolean;
  /** It has started, and its sidecar does not answer. */
  readonly isSilent: boolean;
  /** The report, with what this pod's status says about a disruption. */
  explain(report: Report): Report;
  send(order: Order): void;
  /** With `atOnce` it gets no time to save. */
  stop(atOnce: boolean): void;
}

export interface GroupOptions {
  name: string;
  size: number;
  /** How long it keeps some pods while others find no room. It should differ between groups, so that one of two gives way first. */
  patienceTicks: number;
  /** Those that it may give way to, and itself, oldest first. */
  groups(): IteratorObject<PodGroup>;
  notify(input: Input): void;
}

/** It has ended only because another pod had: no container of it failed, and nothing disrupted it. */
const hasFollowed = ({ cause }: End): boolean => cause.reason === 'Finished';

/** Shows the pods of one trial to the engine as one worker. It has no I/O and no clock. */
export class PodGroup {
  readonly #options: GroupOptions;
  /** By rank, until they are gone. */
  readonly #members = new Map<number, Member>();
  readonly #causes: (Cause | undefined)[] = [];
  /** By rank, in the order in which they came. */
  readonly #ends = new Map<number, End>();
  /** Rank 0's stream, for as long as the engine has to see the worker as starting. */
  #withheld: Input[] | undefined = [];
  #imageID: string | undefined;
  #reported = '{}';
  #state: 'forming' | 'active' | 'ended' | 'gone' = 'forming';
  #isStopping = false;
  #partialTicks = 0;
  #endingTicks = 0;

  constructor(options: GroupOptions) {
    this.#options = options;
  }

  /** Otherwise `tick` changes nothing. */
  get countsTicks(): boolean {
    return this.#waitsForRoom || (this.#state === 'active' && (this.#ends.size > 0 || this.#withheld !== undefined));
  }

  add(rank: number, member: Member): void {
    this.#members.set(rank, member);
  }

  /** Call it once every pod that exists, or is about to, has been added and has given its first inputs. */
  open(): void {
    const { size, name } = this.#options;
    this.#state = 'active';
    for (let rank = 0; rank < size; rank++) {
      if (this.#members.has(rank) || this.#ends.has(rank)) continue;
      const cause = because('PeerLost', `the pod of rank ${rank} of ${name} is missing`);
      this.#ends.set(rank, { cause, crash: false, reports: [] });
    }
    this.#update();
  }

  /** What the pod of that rank would tell the engine if it were a worker by itself. */
  onInput(rank: number, input: Input): void {
    if (input.type === 'workerState') {
      this.#causes[rank] = input.cause;
      if (rank === 0) this.#imageID = input.imageID;
    } else if (input.type === 'workerEnded') {
      if (!this.#ends.has(rank)) this.#ends.set(rank, input);
    } else if (input.type === 'workerGone') {
      const cause = because('WorkerLost', `pod ${input.worker} disappeared`);
      if (!this.#ends.has(rank)) this.#ends.set(rank, { cause, crash: false, reports: [] });
      this.#members.delete(rank);
    } else if (!('worker' in input)) this.#options.notify(input);
    else if (rank === 0) this.#onStream(input);
    this.#update();
  }

  /** After a loss, the others can neither step nor save. */
  stop(): void {
    this.#isStopping = true;
    for (const member of [...this.#members.values()]) member.stop(this.#state === 'ended');
  }

  /** Once a second. */
  tick(): void {
    if (this.#ends.size > 0) this.#endingTicks++;
    this.#partialTicks = this.#isPartial ? this.#partialTicks + 1 : 0;
    if (this.#partialTicks < YIELD_TICKS) return void this.#update();
    const first = this.#options.groups().find((group) => group.#waitsForRoom);
    if ((first ?? this) === this && this.#partialTicks < this.#options.patienceTicks) return void this.#update();
    const { name, size } = this.#options;
    const message = `there was room for only some of the ${size} pods of ${name}, so it has freed them: ${this.#shortage?.message}`;
    this.#end({ cause: because('GroupIncomplete', message), crash: false });
  }

  /** Some of its pods cannot be created or scheduled for want of room. */
  get #waitsForRoom(): boolean {
    return this.#state === 'active' && !this.#isStopping && this.#shortage !== undefined;
  }

  get #shortage(): Cause | undefined {
    return this.#causes.find((cause) => cause?.reason === 'Unschedulable' || cause?.reason === 'QuotaExceeded');
  }

  /** It keeps room that it cannot use, and that another group may be waiting for. */
  get #isPartial(): boolean {
    const isQuota = this.#shortage?.reason === 'QuotaExceeded';
    return this.#waitsForRoom && this.#members.values().some(({ exists, hasNode }) => (isQuota ? exists : hasNode));
  }

  #onStream(input: Input): void {
    if (this.#state === 'ended' || this.#state === 'gone') return;
    if (this.#withheld) {
      this.#withheld = input.type === 'disconnected' ? [] : [...this.#withheld, input];
      return;
    }
    const notice = input.type === 'notice' ? input.notice : undefined;
    if (notice?.type === 'hello') this.#sendPeers();
    if (notice?.type !== 'report') return void this.#options.notify(input);
    const report = this.#explained(notice.report);
    this.#options.notify({ type: 'notice', worker: this.#options.name, notice: { ...notice, report } });
  }

  #explained(report: Report): Report {
    return this.#members.values().reduce((explained, member) => member.explain(explained), report);
  }

  #addresses(): PeerAddress[] | undefined {
    const pods = Array.from({ length: this.#options.size }, (_, rank) => this.#members.get(rank)?.address);
    return pods.every((pod) => pod !== undefined) ? pods : undefined;
  }

  #sendPeers(): void {
    const pods = this.#addresses();
    if (pods) this.#members.get(0)?.send({ type: 'peers', pods: pods.slice(1) });
  }

  #update(): void {
    if (this.#state === 'active') {
      this.#reportState();
      const withheld = this.#withheld;
      if (withheld && this.#addresses()) {
        this.#withheld = undefined;
        for (const input of withheld) this.#onStream(input);
      }
      const cause = this.#firstCause();
      if (cause) this.#end(cause);
    }
    if (this.#state !== 'ended' || this.#members.size > 0) return;
    this.#state = 'gone';
    this.#options.notify({ type: 'workerGone', worker: this.#options.name });
  }

  #reportState(): void {
    const state = { cause: this.#causes.find(Boolean), imageID: this.#imageID };
    const text = JSON.stringify(state);
    if (text === this.#reported) return;
    this.#reported = text;
    this.#options.notify({ type: 'workerState', worker: this.#options.name, ...state });
  }

  /** Undefined while the group runs, or a pod may still show why the others have ended. */
  #firstCause(): Omit<End, 'reports'> | undefined {
    const { name, size } = this.#options;
    // Rank 0 may still be saving, and has the reports.
    if (this.#ends.size === 0 || (this.#isStopping && !this.#ends.has(0))) return undefined;
    const first = this.#ends.values().find((end) => !hasFollowed(end));
    if (first) return first;
    const mayExplain = ([rank, { isSilent }]: [number, Member]): boolean => isSilent && !this.#ends.has(rank);
    if (this.#ends.size < size && (this.#endingTicks < CAUSE_TICKS || this.#members.entries().some(mayExplain)))
      return undefined;
    return { cause: because('PeerLost', `the pods of ${name} could not reach each other`), crash: false };
  }

  #end({ cause, crash }: Omit<End, 'reports'>): void {
    const reports = (this.#ends.get(0)?.reports ?? []).map((report) => this.#explained(report));
    this.#state = 'ended';
    this.#options.notify({ type: 'workerEnded', worker: this.#options.name, cause, crash, reports });
  }
}
