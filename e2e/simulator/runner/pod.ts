import type { Input, WorkerPlan } from '../../../operator/engine/contract.ts';
import type { Notice, Outcome, Report } from '../../../trial-runner/protocol/notices.ts';
import type { Assignment, Order, Settings } from '../../../trial-runner/protocol/orders.ts';
import type { Boot } from '../../../trial-runner/protocol/pod.ts';
import { terminationMessageText } from '../../../trial-runner/sidecar/termination-message.ts';
import { checkAck, checkStart } from '../invariants/book-keeping.ts';
import { invariant, type World } from '../world.ts';
import { Attempt, reportFromFolder, type Worker } from './attempt.ts';
import { GRACE_MS, SHORT_GRACE_MS } from './halts.ts';
import { Tasks } from './tasks.ts';

const TERMINATED: Outcome = { kind: 'Disrupted', reason: 'Terminated' };
const HALT_GRACE_MS = { pause: Infinity, stop: GRACE_MS, drop: SHORT_GRACE_MS };

const keyOf = ({ trial, attempt }: { trial: number; attempt: number }): string => `${trial}/${attempt}`;

/** In a worker of several pods. */
export interface Place {
  worker: string;
  rank: number;
  size: number;
}

/** A model of a pod and its sidecar. */
export class Pod implements Worker {
  readonly name: string;
  readonly plan: WorkerPlan;
  readonly place: Place | undefined;
  /** The pod that runs its attempts: itself, or rank 0 once that has connected. */
  lead: Pod = this;
  /** Of rank 0, once it has connected to them. */
  followers: Pod[] | undefined;
  hasStarted = false;
  settings: Settings;
  state: 'pending' | 'running' | 'ended' = 'pending';
  /** Its deletion has been asked for. */
  deleting = false;
  /** That request has reached the API server. */
  terminating = false;
  /** The operator cannot reach it. */
  isCutOff = false;
  /** How it ended, as its status shows. */
  end?: Extract<Input, { type: 'workerEnded' }>;
  readonly #world: World;
  readonly #boot: Boot;
  readonly #tasks: Tasks;
  /** Those that run, or wait for an earlier attempt of their trial. */
  readonly #attempts = new Map<string, Attempt>();
  /** Final reports, until they are acknowledged. */
  readonly #ended = new Map<string, Report>();
  /** The operator's end of the stream, while there is one. */
  #peer?: (notice: Notice) => void;
  /** Set once it drains. */
  #onDrained?: () => void;
  #hasLostPeer = false;

  constructor(world: World, name: string, plan: WorkerPlan, boot: Boot, place?: Place) {
    this.place = place;
    this.#world = world;
    this.name = name;
    this.plan = plan;
    this.#boot = boot;
    this.settings = boot.settings;
    this.#tasks = new Tasks(world, name, (notice) => this.#peer?.(notice));
  }

  get running(): Attempt[] {
    return [...this.#attempts.values()].filter((attempt) => attempt.running);
  }

  get connected(): boolean {
    return this.#peer !== undefined;
  }

  start(): void {
    this.state = 'running';
    this.hasStarted = true;
    for (const assignment of this.#boot.assignments) this.#assign(assignment);
  }

  /** With no peer, the stream is closed. */
  connect(peer: ((notice: Notice) => void) | undefined): void {
    this.#peer = peer;
    if (peer) {
      const reports = [...this.#attempts.values()].map((attempt) => attempt.nextReport());
      peer({ type: 'hello', reports: [...reports, ...this.#ended.values()], draining: this.#onDrained !== undefined });
    }
    for (const attempt of this.running) attempt.wake();
  }

  handle(order: Order): void {
    if (this.state !== 'running') return;
    switch (order.type) {
      case 'settings':
        this.#changeSettings(order.settings);
        break;
      case 'assign':
        this.#assign(order.assignment);
        break;
      case 'proceed':
        this.#attempts.get(keyOf(order))?.proceed(order.iteration);
        break;
      case 'halt':
        this.#halt(order);
        break;
      case 'ack':
        checkAck(this.#world, order);
        this.#acknowledge(order);
        break;
      case 'task':
        this.#tasks.run(order.id, order.task);
    }
  }

  /** Rank 0 has reached the others, so its attempts can start. */
  join(followers: Pod[]): void {
    this.followers = followers;
    for (const follower of followers) follower.lead = this;
    this.#startWaiting();
  }

  /** Another pod of its group has ended, so its attempts can neither step nor save. */
  losePeer(): void {
    this.#hasLostPeer = true;
    for (const attempt of this.running) attempt.kill();
  }

  /** What SIGTERM does. */
  drain(graceMs: number, onDrained: () => void): void {
    if (this.#onDrained) return;
    this.#onDrained = onDrained;
    this.#peer?.({ type: 'draining' });
    this.#tasks.stop('drain');
    const waiting = [...this.#attempts.values()].filter((attempt) => !attempt.running);
    if (this.#attempts.size === 0) onDrained();
    for (const attempt of waiting) this.onAttemptEnded({ ...attempt.nextReport(), outcome: TERMINATED });
    for (const attempt of this.running) attempt.halt('drain', TERMINATED, graceMs);
  }

  /** Only a sidecar that exits in good order leaves a termination message. */
  stop(how: 'exit' | 'follow' | 'crash' | 'nodeLost'): void {
    if (this.state === 'ended') return;
    const outcomes = how === 'exit' || how === 'follow' ? [...this.#ended.values()] : [];
    const reports = outcomes.length > 0 ? JSON.parse(terminationMessageText(outcomes)).reports : [];
    const crash = how === 'crash';
    const { single, attempts } = this.plan;
    if (crash) this.#world.history.crashes.push(...(single ? attempts.map(({ trial }) => trial) : ['any' as const]));
    for (const attempt of this.running) attempt.kill();
    this.#tasks.stop('kill');
    this.state = 'ended';
    this.#peer = undefined;
    const cause = { reason: crash ? 'SidecarExited' : how === 'follow' ? 'Finished' : 'Evicted', message: '' } as const;
    this.end = { type: 'workerEnded', worker: this.name, reports, crash, cause };
  }

  sendReport(report: Report): void {
    this.#peer?.({ type: 'report', report });
  }

  onAttemptEnded(report: Report): void {
    this.#attempts.delete(keyOf(report));
    this.#ended.set(keyOf(report), report);
    this.sendReport(report);
    if (!this.#onDrained) this.#startWaiting();
    else if (this.#attempts.size === 0) this.#onDrained();
  }

  #acknowledge(id: { trial: number; attempt: number }): void {
    const truth = this.#world.history.attempts.findLast(
      ({ trial, attempt }) => trial === id.trial && attempt === id.attempt,
    );
    if (this.#ended.delete(keyOf(id)) && truth) truth.acknowledged = true;
  }

  #changeSettings(settings: Settings): void {
    const durationChanged = settings.trialSeconds !== this.settings.trialSeconds;
    this.settings = settings;
    for (const attempt of this.running) {
      if (durationChanged) attempt.watchDuration();
      attempt.wake();
    }
  }

  #assign(assignment: Assignment): void {
    const { trial, attempt } = assignment;
    const key = keyOf(assignment);
    if (this.#attempts.has(key) || this.#ended.has(key)) return;
    if (this.#onDrained) this.onAttemptEnded(reportFromFolder(this.#world, trial, attempt, TERMINATED));
    else {
      this.#attempts.set(key, new Attempt(this.#world, this, assignment));
      this.#startWaiting();
    }
  }

  #startWaiting(): void {
    if (this.place && (!this.followers || this.#hasLostPeer)) return;
    for (const attempt of this.#attempts.values()) {
      // An attempt waits for the last checkpoint of the one before it.
      if (this.running.some(({ assignment }) => assignment.trial === attempt.assignment.trial)) continue;
      attempt.start();
      if (!attempt.running) continue;
      invariant(this.running.length <= this.plan.slots, () => `${this.name} runs more attempts than it has slots`);
      checkStart(this.#world, attempt.assignment);
    }
  }

  #halt({ type, trial, attempt: number, mode, ...cause }: Extract<Order, { type: 'halt' }>): void {
    const key = keyOf({ trial, attempt: number });
    const outcome: Outcome = { kind: mode === 'pause' ? 'Paused' : 'Stopped', ...cause };
    const attempt = this.#attempts.get(key);
    if (attempt?.running) attempt.halt(mode, outcome, HALT_GRACE_MS[mode]);
    else if (attempt) this.onAttemptEnded({ ...attempt.nextReport(), outcome });
    else this.onAttemptEnded(this.#ended.get(key) ?? reportFromFolder(this.#world, trial, number, outcome));
  }
}
