import { debuglog } from 'node:util';
import { API_VERSION } from '../../operator/api/names.ts';
import { podsOf } from '../../operator/api/spec.ts';
import type { Trial } from '../../operator/api/trial.ts';
import { podNameOf } from '../../operator/cluster/pods/membership.ts';
import type { Command, Input, Snapshot } from '../../operator/engine/contract.ts';
import { Engine } from '../../operator/engine/engine.ts';
import { Search } from '../../operator/search/search.ts';
import type { Order } from '../../trial-runner/protocol/orders.ts';
import { Groups } from './groups.ts';
import { checkTask, checkWrite } from './invariants/book-keeping.ts';
import { checkExploit } from './invariants/decisions.ts';
import { SearchHistoryCheck } from './invariants/search-history.ts';
import type { Kubelet } from './kubelet.ts';
import { recordCommand, recordWrite } from './recording.ts';
import { GRACE_MS } from './runner/halts.ts';
import { type Place, Pod } from './runner/pod.ts';
import { hasError, invariant, ROOT, type World } from './world.ts';

/** `NODE_DEBUG=simulator` prints all that goes into and out of the engine. */
const trace = debuglog('simulator');

const RETRY_MS = 700;
const SHORT_GRACE_MS = 2000;
const SCHEDULER_MS = 50;
const UNSCHEDULABLE = { reason: 'Unschedulable', message: 'Insufficient nvidia.com/gpu' } as const;

interface Stream {
  /** When the latest message in each direction arrives, since a stream keeps its order. */
  up: number;
  down: number;
}

/** One operator process: the real engine, behind a model of the cluster driver. */
export class Leader {
  alive = true;
  readonly #world: World;
  readonly #kubelet: Kubelet;
  readonly #engine: Engine;
  readonly #groups: Groups;
  readonly #search = new Search();
  readonly #searchHistory = new SearchHistoryCheck();
  readonly #streams = new Map<string, Stream>();
  /** Pod creations in flight, which a deletion has to wait for. */
  readonly #creating = new Set<string>();
  /** The Trials that it has seen exist. A write to one that was deleted since is not a create. */
  readonly #known: Set<number>;
  /** The pods of which the engine was last told that they cannot be scheduled. */
  readonly #unschedulable = new Set<Pod>();
  #wakeAt?: number;

  constructor(world: World, kubelet: Kubelet, sources: Snapshot['sources']) {
    this.#world = world;
    this.#kubelet = kubelet;
    this.#groups = new Groups(world, kubelet, {
      send: (pod, order) => this.#send(pod, order),
      stop: (pod, atOnce) => this.#stopPod(pod, atOnce ? SHORT_GRACE_MS : GRACE_MS),
      notify: (input) => this.#toEngine(input),
      later: (delay, action) => this.#later(delay, action),
    });
    const found = [...Map.groupBy(kubelet.pods.values(), ({ name, place }) => place?.worker ?? name)];
    const workers = found.map(([name, pods]) => ({
      name,
      plan: (pods[0] as Pod).plan,
      started: pods.every(({ state }) => state !== 'pending'),
    }));
    this.#known = new Set(world.trials.keys());
    const freshSeed = world.random.int(2 ** 31);
    this.#engine = new Engine({ experiment: world.experiment, root: ROOT, durable: true, freshSeed, sources });
    for (const trial of world.trials.values()) this.#engine.loadTrial(trial);
    this.#engine.start(workers, world.timeline.now);
    for (const pod of kubelet.pods.values()) this.observe(pod);
    const groups = found.flatMap(([, pods]) =>
      pods[0]?.place ? this.#groups.add(pods as (Pod & { place: Place })[]) : [],
    );
    for (const group of groups) group.open();
    this.#decide();
  }

  /** An event from a watch, which lags behind the world and may repeat itself. */
  notify(input: Input): void {
    const repeats = input.type !== 'specChanged' && input.type !== 'trialDeleted' && hasError(this.#world);
    this.#later(this.#delay(), () => this.#handle(input));
    if (repeats) this.#later(this.#delay(), () => this.#handle(input));
  }

  /** The pod has changed. */
  observe(pod: Pod): void {
    if (this.#kubelet.pods.get(pod.name) !== pod) {
      if (pod.end && !hasError(this.#world)) this.notify(pod.end);
      this.notify({ type: 'workerGone', worker: pod.name });
    } else if (pod.end) this.notify(pod.end);
    else if (pod.state === 'running') this.#later(this.#delay(), () => this.#connect(pod));
    else this.#later(SCHEDULER_MS, () => this.#reportScheduling(pod));
  }

  /** Whatever is in flight on the pod's stream is lost. */
  cut(pod: Pod): void {
    if (!this.#streams.delete(pod.name)) return;
    pod.connect(undefined);
    this.#handle({ type: 'disconnected', worker: pod.name });
    this.observe(pod);
  }

  die(): void {
    trace('the leader dies');
    this.alive = false;
    this.#world.history.operatorRestarted = true;
    for (const pod of this.#kubelet.pods.values()) {
      pod.deleting = pod.terminating;
      pod.connect(undefined);
    }
  }

  #delay(): number {
    return 1 + this.#world.random.int(hasError(this.#world) ? 4000 : 20);
  }

  #later(delay: number, action: () => void): void {
    this.#world.timeline.after(delay, () => this.alive && action());
  }

  #handle(input: Input): void {
    if (!this.#groups.route(input)) this.#toEngine(input);
  }

  #toEngine(input: Input): void {
    if (trace.enabled) trace('%d in  %j', this.#world.timeline.now % 1e7, input);
    this.#engine.handle(input, this.#world.timeline.now);
    this.#decide();
  }

  #decide(): void {
    const { now } = this.#world.timeline;
    for (const command of this.#engine.decide(now)) this.#execute(command);
    const { wakeAt } = this.#engine;
    if (wakeAt === undefined || (this.#wakeAt !== undefined && this.#wakeAt > now && this.#wakeAt <= wakeAt)) return;
    invariant(wakeAt > now, () => 'the engine asks to be woken in the past');
    this.#wakeAt = wakeAt;
    this.#later(wakeAt - now, () => this.#decide());
  }

  #reportScheduling(pod: Pod): void {
    const waits = this.#kubelet.isUnschedulable(pod);
    if (this.#kubelet.pods.get(pod.name) !== pod || waits === this.#unschedulable.has(pod)) return;
    if (waits) this.#unschedulable.add(pod);
    else this.#unschedulable.delete(pod);
    this.#handle({ type: 'workerState', worker: pod.name, cause: waits ? UNSCHEDULABLE : undefined });
  }

  #connect(pod: Pod): void {
    if (pod.state !== 'running' || pod.isCutOff || this.#streams.has(pod.name)) return;
    const stream = { up: 0, down: 0 };
    this.#streams.set(pod.name, stream);
    pod.connect((notice) => {
      const deliver = (): void => this.#handle({ type: 'notice', worker: pod.name, notice });
      this.#transmit(pod.name, stream, 'up', deliver);
      if (notice.type === 'report' && hasError(this.#world))
        this.#later(this.#delay() + stream.up - this.#world.timeline.now, deliver);
    });
  }

  #transmit(worker: string, stream: Stream, direction: keyof Stream, deliver: () => void): void {
    const { now } = this.#world.timeline;
    stream[direction] = Math.max(stream[direction], now + this.#delay());
    this.#later(stream[direction] - now, () => this.#streams.get(worker) === stream && deliver());
  }

  #send(worker: string, order: Order): void {
    const stream = this.#streams.get(worker);
    const pod = this.#kubelet.pods.get(worker);
    if (order.type === 'task') checkTask(this.#world, order.task);
    if (!stream || !pod) return;
    const deliver = (): void => (order.type === 'peers' ? this.#kubelet.join(pod) : pod.handle(order));
    this.#transmit(worker, stream, 'down', deliver);
    if (hasError(this.#world)) this.#transmit(worker, stream, 'down', deliver);
  }

  #startWorker({ worker, plan, boot }: Extract<Command, { type: 'startWorker' }>): void {
    const size = plan.role === 'trials' ? podsOf(this.#world.experiment.spec) : 1;
    const pods = Array.from({ length: size }, (_, rank) => ({
      name: podNameOf(worker, rank),
      place: { worker, rank, size },
    }));
    if (size > 1) this.#groups.add(pods).open();
    for (const { name, place } of pods) {
      const own = place.rank === 0 ? boot : { ...boot, assignments: [] };
      this.#creating.add(name);
      this.#write(() => {
        if (!this.#creating.delete(name) || this.#kubelet.pods.has(name)) return;
        this.#kubelet.create(new Pod(this.#world, name, plan, own, size > 1 ? place : undefined));
      });
    }
  }

  #stopPod(name: string, graceMs: number): void {
    const pod = this.#kubelet.pods.get(name);
    this.#creating.delete(name);
    if (pod) {
      pod.deleting = true;
      this.#write(() => this.#kubelet.delete(pod, graceMs));
    } else this.notify({ type: 'workerGone', worker: name });
  }

  /** A write fails some number of times, then lands, and its answer takes a while to come back. */
  #write(land: () => void, answer?: () => void): void {
    let delay = this.#delay();
    while (hasError(this.#world)) delay += RETRY_MS;
    this.#later(delay, () => {
      land();
      if (answer) this.#later(this.#delay(), answer);
    });
  }

  #saveTrial({ trial, name, spec, status }: Extract<Command, { type: 'saveTrial' }>): void {
    const { trials } = this.#world;
    const store = (change: Partial<Trial>): void => {
      const before = trials.get(trial);
      if (!before && this.#known.has(trial)) return;
      const after: Trial = { apiVersion: API_VERSION, kind: 'Trial', metadata: { name }, spec, ...before, ...change };
      checkWrite(this.#world, before, after);
      checkExploit(this.#world, before, after);
      trials.set(trial, after);
      recordWrite(this.#world, after);
      this.#known.add(trial);
    };
    const saved = (): void => this.#handle({ type: 'trialSaved', trial });
    // Spec and status are two writes, and the leader may die between them.
    this.#write(
      () => store({ spec }),
      () => (status ? this.#write(() => store({ status }), saved) : saved()),
    );
  }

  #saveStatus({ status }: Extract<Command, { type: 'saveStatus' }>): void {
    const world = this.#world;
    const { spec } = world.experiment;
    const store = (): void => {
      world.history.firstSpec ??= spec;
      world.experiment = { ...world.experiment, status };
    };
    this.#write(store, () => this.#handle({ type: 'statusSaved' }));
  }

  /** The search gets its requests in order. An answer may take long, and may be an error. */
  #suggest({ id, request }: Extract<Command, { type: 'suggest' }>): void {
    const world = this.#world;
    this.#searchHistory.check(world, request);
    const answer = this.#search.answer(request);
    const fails = world.random.uniform() < world.searchErrorRate;
    world.history.searchFailed ||= fails;
    world.history.explored ||= request.kind === 'explore';
    const reply = fails ? { error: 'The search ran out of time.' } : { answer };
    this.#later(world.timing('search'), () => this.#handle({ type: 'suggested', id, ...reply }));
  }

  #execute(command: Command): void {
    const world = this.#world;
    if (trace.enabled) trace('%d out %j', world.timeline.now % 1e7, command);
    recordCommand(world, command);
    switch (command.type) {
      case 'saveTrial':
        this.#saveTrial(command);
        return;
      case 'saveStatus':
        this.#saveStatus(command);
        return;
      case 'suggest':
        this.#suggest(command);
        return;
      case 'startWorker':
        this.#startWorker(command);
        return;
      case 'stopWorker': {
        const group = this.#groups.get(command.worker);
        if (group) group.stop();
        else this.#stopPod(command.worker, GRACE_MS);
        return;
      }
      case 'send':
        this.#send(command.worker, command.order);
        return;
      case 'event':
    }
  }
}
