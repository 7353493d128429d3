import type { Cause } from '../../../reasons/table.ts';
import type { Report } from '../../../trial-runner/protocol/notices.ts';
import type { Order, PeerAddress } from '../../../trial-runner/protocol/orders.ts';
import type { ExperimentContext } from '../context.ts';
import { countsAsGone, isTerminal, type Pod, statusOf } from '../kube/pod.ts';
import { isNewer } from '../kube/watch.ts';
import { NodeLoss } from '../nodes/node-loss.ts';
import { crashingSidecar } from '../pods/init-containers.ts';
import { trainableOf } from '../pods/template.ts';
import {
  finalReportsOf,
  hasStarted,
  sidecarExit,
  stageOf,
  type Termination,
  terminationOf,
  withDisruptionCause,
} from '../pods/termination.ts';
import { awaitsSandbox, waitingCause } from '../pods/waiting.ts';
import type { Member } from './pod-group.ts';
import { causeFromEvents, createPod, deletePod } from './pod-requests.ts';
import { type Reach, SidecarClient } from './sidecar-client.ts';

/** Added to the pod's grace period, which is the time that one container gets to save after the other has exited. */
const STOPPING_TICKS = 5;

export interface WorkerOwner {
  reach: Reach;
  /** Whether a pod of the same experiment is about to free its resources. */
  isFreeingCapacity(): boolean;
  onGone(): void;
}

/** One pod, from the first request to create it until it is gone. Its changes go to the engine, or to its group, as inputs. */
export class Worker implements Member {
  pod?: Pod;
  readonly #context: ExperimentContext;
  readonly #name: string;
  readonly #owner: WorkerOwner;
  readonly #sidecar: SidecarClient;
  readonly #nodeLoss: NodeLoss;
  readonly #stopped = new AbortController();
  #state: 'creating' | 'active' | 'terminated' | 'gone' = 'creating';
  /** What the watch showed before the create request returned. */
  #early?: { pod: Pod; deleted: boolean };
  #refusal?: Cause;
  #eventCause?: Cause;
  #lossCause?: Cause;
  #reported = '{}';
  #hasWarned = false;
  #stopsAtOnce = false;
  #sandboxTicks = 0;
  #stoppingTicks = 0;

  constructor(context: ExperimentContext, name: string, owner: WorkerOwner) {
    this.#context = context;
    this.#name = name;
    this.#owner = owner;
    this.#sidecar = new SidecarClient(context, name, owner.reach);
    this.#nodeLoss = new NodeLoss(context.nodeHealth);
  }

  /** It has resources that another pod can get once it is gone. Those of a lost node are of no use. */
  get holdsCapacity(): boolean {
    return Boolean(this.pod?.spec.nodeName) && !this.#lossCause;
  }

  /** It uses a node's resources, and is about to free them. */
  get terminating(): boolean {
    const stopping = this.#state === 'terminated' || this.#sidecar.draining || this.#stopped.signal.aborted;
    return this.holdsCapacity && (stopping || Boolean(this.pod?.metadata.deletionTimestamp));
  }

  get address(): PeerAddress | undefined {
    return this.#sidecar.address;
  }

  get exists(): boolean {
    return this.pod !== undefined;
  }

  get hasNode(): boolean {
    return Boolean(this.pod?.spec.nodeName);
  }

  get isSilent(): boolean {
    return this.address !== undefined && !this.#sidecar.answers;
  }

  explain(report: Report): Report {
    return this.pod ? withDisruptionCause(report, this.pod) : report;
  }

  async create(manifest: Pod): Promise<void> {
    const wanted = AbortSignal.any([this.#context.signal, this.#stopped.signal]);
    const pod = await createPod(this.#context, manifest, wanted, (cause) => {
      this.#refusal = cause;
      this.#report();
    });
    if (this.#context.signal.aborted) return;
    this.#refusal = undefined;
    if (!pod) return this.markGone();
    this.adopt(pod);
    if (this.#early) this.observe(this.#early.pod, this.#early.deleted);
    if (this.#stopped.signal.aborted) this.#delete();
  }

  adopt(pod: Pod): void {
    this.#state = 'active';
    this.pod = pod;
    this.#update();
  }

  observe(pod: Pod, deleted: boolean): void {
    const early = this.#early?.pod.metadata.resourceVersion;
    if (!this.pod && isNewer(pod.metadata.resourceVersion, early)) this.#early = { pod, deleted };
    if (pod.metadata.uid !== this.pod?.metadata.uid) return;
    if (isNewer(pod.metadata.resourceVersion, this.pod?.metadata.resourceVersion)) this.pod = pod;
    if (deleted) this.markGone();
    else this.#update();
  }

  send(order: Order): void {
    this.#sidecar.send(order);
  }

  stop(atOnce = false): void {
    if (this.#stopped.signal.aborted) return;
    this.#stopsAtOnce = atOnce;
    this.#stopped.abort();
    this.#delete();
  }

  /** Its pod no longer exists. */
  markGone(): void {
    if (this.#state === 'gone') return;
    if (this.#state === 'active' && this.pod) {
      const deletionTimestamp = this.pod.metadata.deletionTimestamp ?? new Date().toISOString();
      this.pod = { ...this.pod, metadata: { ...this.pod.metadata, deletionTimestamp } };
      this.#end(this.pod, terminationOf(this.pod));
    }
    this.#state = 'gone';
    this.#owner.onGone();
    this.#context.notify({ type: 'workerGone', worker: this.#name });
  }

  /** Once a second. Every timeout is counted in ticks, so none runs while the operator is away. */
  tick(): void {
    if (this.#state === 'active' && this.pod) {
      this.#sidecar.tick();
      this.#lossCause = this.#nodeLoss.tick(this.pod, this.#sidecar.answers);
      if (stageOf(this.pod, this.#context.sidecar.image) === 'stopping') this.#stoppingTicks++;
      if (awaitsSandbox(this.pod)) this.#pollEvents(this.pod);
    }
    this.#update();
  }

  close(): void {
    this.#sidecar.close();
  }

  #update(): void {
    const { pod } = this;
    if (!pod || this.#state === 'gone' || this.#context.signal.aborted) return;
    if (this.#state === 'active') {
      const unreachable = this.#lossCause ?? (this.#sidecar.lost && this.#sidecar.cause);
      const overdue = this.#stoppingTicks >= STOPPING_TICKS + (pod.spec.terminationGracePeriodSeconds ?? 0);
      if (stageOf(pod, this.#context.sidecar.image) === 'terminated' || overdue) {
        this.#end(pod, terminationOf(pod));
        if (this.#stopped.signal.aborted && !isTerminal(pod)) this.#delete();
      } else if (unreachable) this.#end(pod, { cause: unreachable, crash: false });
      else {
        this.#report();
        this.#sidecar.update(pod);
        this.#warnOfCrashingSidecar(pod);
      }
    }
    if (countsAsGone(pod, Date.now())) this.markGone();
  }

  #end(pod: Pod, termination: Termination): void {
    this.#report();
    this.#state = 'terminated';
    this.#sidecar.close();
    const reports = finalReportsOf(pod).map((report) => withDisruptionCause(report, pod));
    this.#context.log.debug({ pod: this.#name, ...termination }, 'worker ended');
    this.#context.notify({ type: 'workerEnded', worker: this.#name, reports, ...termination });
  }

  #report(): void {
    const imageID = (this.pod && statusOf(this.pod, trainableOf(this.pod.spec)?.name)?.imageID) || undefined;
    const state = { cause: this.#cause(), imageID };
    const text = JSON.stringify(state);
    if (text === this.#reported) return;
    this.#reported = text;
    this.#context.notify({ type: 'workerState', worker: this.#name, ...state });
  }

  /** Its trial may train well without it, so once the pod has started this is no stall. */
  #warnOfCrashingSidecar(pod: Pod): void {
    const cause = !this.#hasWarned && hasStarted(pod) && crashingSidecar(pod, Date.now());
    if (!cause) return;
    this.#hasWarned = true;
    this.#context.notify({ type: 'warning', cause });
  }

  #cause(): Cause | undefined {
    const { pod } = this;
    if (pod && (pod.metadata.deletionTimestamp || sidecarExit(pod))) return undefined;
    const cause = pod
      ? (waitingCause(pod) ?? (awaitsSandbox(pod) ? this.#eventCause : this.#sidecar.cause))
      : this.#refusal;
    const needsCapacity = cause?.reason === 'Unschedulable' || cause?.reason === 'QuotaExceeded';
    // Once reported, the cause stays. Otherwise it would come and go with each pod that terminates.
    return needsCapacity && !this.#reported.includes(cause.reason) && this.#owner.isFreeingCapacity()
      ? undefined
      : cause;
  }

  #pollEvents(pod: Pod): void {
    const ticks = ++this.#sandboxTicks;
    if (ticks % (ticks < 30 ? 4 : 8) !== 0) return;
    causeFromEvents(this.#context, pod).then(
      (cause) => {
        this.#eventCause = cause;
        this.#update();
      },
      (error) => this.#context.log.debug({ err: error, pod: this.#name }, "cannot read the pod's Events"),
    );
  }

  #delete(): void {
    const { pod } = this;
    if (!pod || this.#state === 'gone') return;
    deletePod(this.#context, pod, this.#stopsAtOnce || this.#lossCause !== undefined)
      .then((left) => (left ? this.observe(left, false) : this.markGone()))
      .catch((error) => this.#context.fail(error));
  }
}
