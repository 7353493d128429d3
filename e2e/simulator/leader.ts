import { debuglog } from 'node:util';
import { API_VERSION } from '../../operator/api/names.ts';
import type { Trial } from '../../operator/api/trial.ts';
import type { Command, Input, Snapshot } from '../../operator/engine/contract.ts';
import { Engine } from '../../operator/engine/engine.ts';
import { Search } from '../../operator/search/search.ts';
import type { Order } from '../../trial-runner/protocol/orders.ts';
import { Pod } from './pod.ts';
import { checkPods, checkWrite } from './promises.ts';
import { insist, ROOT, type World } from './world.ts';

/** `NODE_DEBUG=simulator` prints all that goes into and out of the engine. */
const trace = debuglog('simulator');

const RETRY_MS = 700;
const GRACE_MS = 2000;

/** How unreliable everything between the engine and the world is just now. */
export interface Weather {
  /** The chance that a write fails and is retried, that a message is very late, and that it comes twice. */
  trouble: number;
}

interface Stream {
  /** When the latest message in each direction arrives, since a stream keeps its order. */
  up: number;
  down: number;
}

/** One operator process: the real engine, behind a model of the cluster driver. */
export class Leader {
  alive = true;
  readonly #world: World;
  readonly #weather: Weather;
  readonly #engine: Engine;
  readonly #search = new Search();
  readonly #streams = new Map<string, Stream>();
  /** Pod creations in flight, which a deletion has to wait for. */
  readonly #creating = new Set<string>();
  /** The Trials that it has seen exist. A write to one that was deleted since is not a create. */
  readonly #known: Set<number>;
  #wakeAt?: number;

  constructor(world: World, weather: Weather, sources: Snapshot['sources']) {
    this.#world = world;
    this.#weather = weather;
    const workers = [...world.pods.values()].map(({ name, plan, state }) => ({
      name,
      plan,
      started: state !== 'pending',
    }));
    this.#known = new Set(world.trials.keys());
    const freshSeed = world.random.int(2 ** 31);
    this.#engine = new Engine({ experiment: world.experiment, root: ROOT, durable: true, freshSeed, sources });
    for (const trial of world.trials.values()) this.#engine.loadTrial(trial);
    this.#engine.start(workers, world.timeline.now);
    for (const pod of world.pods.values()) this.observe(pod);
    this.#decide();
  }

  /** News from a watch, which lags behind the world and may repeat itself. */
  hear(input: Input): void {
    const repeats = input.type !== 'specChanged' && input.type !== 'trialDeleted' && this.#troubled();
    this.#later(this.#delay(), () => this.#tell(input));
    if (repeats) this.#later(this.#delay(), () => this.#tell(input));
  }

  /** The pod has changed. */
  observe(pod: Pod): void {
    if (this.#world.pods.get(pod.name) !== pod) {
      if (pod.end && !this.#troubled()) this.hear(pod.end);
      this.hear({ type: 'workerGone', worker: pod.name });
    } else if (pod.end) this.hear(pod.end);
    else if (pod.state === 'running') this.#later(this.#delay(), () => this.#connect(pod));
  }

  /** Whatever is in flight on the pod's stream is lost. */
  cut(pod: Pod): void {
    if (!this.#streams.delete(pod.name)) return;
    pod.peer = undefined;
    this.#tell({ type: 'disconnected', worker: pod.name });
    this.observe(pod);
  }

  die(): void {
    trace('the leader dies');
    this.alive = false;
    for (const pod of this.#world.pods.values()) Object.assign(pod, { peer: undefined, deleting: pod.terminating });
  }

  #troubled(): boolean {
    return this.#world.random.uniform() < this.#weather.trouble;
  }

  #delay(): number {
    return 1 + this.#world.random.int(this.#troubled() ? 4000 : 20);
  }

  #later(delay: number, action: () => void): void {
    this.#world.timeline.after(delay, () => this.alive && action());
  }

  #tell(input: Input): void {
    if (trace.enabled) trace('%d in  %j', this.#world.timeline.now % 1e7, input);
    this.#engine.handle(input, this.#world.timeline.now);
    this.#decide();
  }

  #decide(): void {
    const { now } = this.#world.timeline;
    for (const command of this.#engine.decide(now)) this.#carryOut(command);
    const { wakeAt } = this.#engine;
    if (wakeAt === undefined || (this.#wakeAt !== undefined && this.#wakeAt > now && this.#wakeAt <= wakeAt)) return;
    insist(wakeAt > now, () => 'the engine asks to be woken in the past');
    this.#wakeAt = wakeAt;
    this.#later(wakeAt - now, () => this.#decide());
  }

  #connect(pod: Pod): void {
    if (pod.state !== 'running' || this.#streams.has(pod.name)) return;
    const stream = { up: 0, down: 0 };
    this.#streams.set(pod.name, stream);
    pod.connect((notice) => {
      const deliver = (): void => this.#tell({ type: 'notice', worker: pod.name, notice });
      this.#carry(pod.name, stream, 'up', deliver);
      if (notice.type === 'report' && this.#troubled())
        this.#later(this.#delay() + stream.up - this.#world.timeline.now, deliver);
    });
  }

  #carry(worker: string, stream: Stream, direction: keyof Stream, deliver: () => void): void {
    const { now } = this.#world.timeline;
    stream[direction] = Math.max(stream[direction], now + this.#delay());
    this.#later(stream[direction] - now, () => this.#streams.get(worker) === stream && deliver());
  }

  #send(worker: string, order: Order): void {
    const stream = this.#streams.get(worker);
    const pod = this.#world.pods.get(worker);
    if (!stream || !pod) return;
    this.#carry(worker, stream, 'down', () => pod.obey(order));
    if (this.#troubled()) this.#carry(worker, stream, 'down', () => pod.obey(order));
  }

  /** A write fails some number of times, then lands, and its answer takes a while to come back. */
  #write(land: () => void, answer: () => void): void {
    let delay = this.#delay();
    while (this.#troubled()) delay += RETRY_MS;
    this.#later(delay, () => {
      land();
      this.#later(this.#delay(), answer);
    });
  }

  #saveTrial({ trial, name, spec, status }: Extract<Command, { type: 'saveTrial' }>): void {
    const { trials, deleted } = this.#world;
    const store = (change: Partial<Trial>): void => {
      const before = trials.get(trial);
      if (!before && this.#known.has(trial)) return;
      const after: Trial = { apiVersion: API_VERSION, kind: 'Trial', metadata: { name }, spec, ...before, ...change };
      checkWrite(this.#world, before, after);
      trials.set(trial, after);
      this.#known.add(trial);
      if (!before) deleted.delete(trial);
    };
    const saved = (): void => this.#tell({ type: 'trialSaved', trial });
    // Spec and status are two writes, and the leader may die between them.
    this.#write(
      () => store({ spec }),
      () => (status ? this.#write(() => store({ status }), saved) : saved()),
    );
  }

  #carryOut(command: Command): void {
    const world = this.#world;
    if (trace.enabled) trace('%d out %j', world.timeline.now % 1e7, command);
    switch (command.type) {
      case 'saveTrial':
        this.#saveTrial(command);
        return;
      case 'saveStatus':
        this.#write(
          () => Object.assign(world, { experiment: { ...world.experiment, status: command.status } }),
          () => this.#tell({ type: 'statusSaved' }),
        );
        return;
      case 'suggest': {
        const values = this.#search.answer(command.request);
        this.#later(this.#delay(), () => this.#tell({ type: 'suggested', id: command.id, values }));
        return;
      }
      case 'startWorker':
        this.#creating.add(command.worker);
        this.#write(
          () => {
            if (!this.#creating.delete(command.worker) || world.pods.has(command.worker)) return;
            world.pods.set(command.worker, new Pod(world, command.worker, command.plan, command.boot));
            checkPods(world);
            world.kubelet.schedule();
          },
          () => {},
        );
        return;
      case 'stopWorker': {
        const pod = world.pods.get(command.worker);
        this.#creating.delete(command.worker);
        if (pod) {
          pod.deleting = true;
          this.#write(
            () => world.kubelet.remove(pod, GRACE_MS),
            () => {},
          );
        } else this.hear({ type: 'workerGone', worker: command.worker });
        return;
      }
      case 'send':
        this.#send(command.worker, command.order);
        return;
      case 'event':
    }
  }
}
