import { setMaxListeners } from 'node:events';
import type { Experiment } from '../../api/experiment.ts';
import type { Metadata } from '../../api/metadata.ts';
import type { Spec } from '../../api/spec.ts';
import { validateSpec } from '../../api/validate.ts';
import type { Cause, Command, Input } from '../../engine/contract.ts';
import { Engine } from '../../engine/engine.ts';
import type { SearchClient } from '../../search/suggester.ts';
import type { ExperimentContext } from '../context.ts';
import { messageOf } from '../kube/api-error.ts';
import { retryUntilDone, wait } from '../kube/backoff.ts';
import type { Pod } from '../kube/pod.ts';
import { Scoreboard } from '../monitoring/scoreboard.ts';
import { asOwner } from '../ownership.ts';
import { contextFor, type Services } from '../services.ts';
import { PodSet, workersIn } from '../workers/pod-set.ts';
import { isFinished } from './blocked-status.ts';
import { dryRun } from './dry-run.ts';
import { preflight } from './preflight.ts';
import { invalidSpec, readSnapshot } from './snapshot.ts';
import { StatusStore } from './status-store.ts';
import { TrialStore } from './trial-store.ts';
import { WriteRetrier } from './write-retrier.ts';

const RECHECK_MS = 5000;
/** A longer delay would overflow a timer. */
const MAX_SLEEP_MS = 3_600_000;

interface Parts {
  engine: Engine;
  search: SearchClient;
  /** The latest valid one. */
  spec: Spec;
  trials: TrialStore;
  status: StatusStore;
  board: Scoreboard;
}

/** One experiment's engine at work: what the cluster shows goes in as inputs, and its commands are carried out. */
export class ExperimentDriver {
  /** The generation that was last looked at, valid or not. */
  generation?: number;
  readonly #services: Services;
  readonly #onEnd: (error?: unknown) => void;
  readonly #life = new AbortController();
  readonly #context: ExperimentContext;
  readonly #podSet: PodSet;
  readonly #trouble: WriteRetrier;
  #parts?: Parts;
  /** What happens while the snapshot is being read. */
  #backlog: ((parts: Parts) => void)[] = [];
  #turn?: NodeJS.Immediate;
  #alarm?: NodeJS.Timeout;
  /** The spec whose preflight should be repeated. */
  #recheck?: Spec;

  /** `onEnd` has no error when the experiment has ended, and nothing is left to do. */
  constructor(services: Services, metadata: Metadata, onEnd: (error?: unknown) => void) {
    this.#services = services;
    this.#onEnd = onEnd;
    setMaxListeners(0, this.#life.signal);
    this.#context = contextFor(services, asOwner(metadata), {
      signal: this.#life.signal,
      notify: (input) => this.#later(({ engine }) => this.#handle(engine, input)),
      fail: (error) => this.#end(error),
    });
    this.#podSet = new PodSet(this.#context);
    this.#trouble = new WriteRetrier(this.#context);
  }

  get workers(): number {
    return this.#podSet.size;
  }

  /** Undefined once the engine runs. Otherwise why none can be made. */
  async open(experiment: Experiment): Promise<Cause | undefined> {
    const context = this.#context;
    const reading = await readSnapshot(context, experiment);
    if ('held' in reading) return reading.held;
    const { snapshot, trials, pods, inputs } = reading;
    const { spec } = snapshot.experiment;
    if (!isFinished(experiment)) inputs.push(...(await this.#preflight(spec)));
    context.signal.throwIfAborted();
    this.generation = experiment.metadata.generation;
    const engine = new Engine(snapshot);
    for (const trial of trials) engine.loadTrial(trial);
    engine.start(workersIn(pods), Date.now());
    this.#parts = {
      spec,
      trials: new TrialStore(context, trials),
      status: new StatusStore(context.api, experiment),
      board: new Scoreboard({ experiment: snapshot.experiment, trials }),
      engine,
      search: this.#services.suggester.open(),
    };
    this.#services.metrics.show(context.owner, this.#parts.board);
    this.#podSet.adopt(pods);
    for (const input of inputs) context.notify(input);
    for (const step of this.#backlog.splice(0)) this.#later(step);
    this.#soon();
    this.#background(this.#repeatPreflight(this.#parts));
    return undefined;
  }

  /** An invalid edit stalls the experiment, which keeps its last valid spec. */
  async update({ spec: edited, metadata }: Experiment): Promise<void> {
    const context = this.#context;
    const parts = this.#parts;
    if (!parts || metadata.generation === this.generation) return;
    const checked = validateSpec(edited, 'cluster');
    const errors = checked.ok ? await dryRun(context, checked.spec) : checked.errors;
    let findings: Input[];
    if (checked.ok && errors.length === 0) {
      findings = await this.#preflight(checked.spec);
      findings.push(...checked.warnings.map((cause): Input => ({ type: 'warning', cause })));
      parts.spec = checked.spec;
    } else {
      // Whatever else is wrong, the user can give the GPUs back.
      parts.spec = { ...parts.spec, suspend: edited.suspend === true };
      // What the earlier template asked for is no longer the cause to show.
      findings = [{ type: 'stall', key: 'capacity' }];
    }
    this.generation = metadata.generation;
    parts.board.noteSpec(parts.spec);
    context.notify({ type: 'specChanged', spec: parts.spec, generation: metadata.generation ?? 0 });
    for (const input of findings) context.notify(input);
    context.notify({
      type: 'stall',
      key: 'spec',
      cause: errors.length > 0 ? invalidSpec(errors) : undefined,
      blocks: true,
    });
  }

  observePod(pod: Pod, deleted: boolean): void {
    this.#later(() => this.#podSet.observe(pod, deleted));
  }

  onTrialDeleted(metadata: Metadata): void {
    this.#later(({ trials }) => trials.onDeleted(metadata));
  }

  /** A watch may have missed changes. */
  resync(what: 'pods' | 'trials'): void {
    const { signal, log } = this.#context;
    const logFailure = (error: unknown): void => log.warn({ err: error }, 'the Trials were not listed');
    if (what === 'pods') this.#later(() => this.#podSet.resync());
    else this.#later(({ trials }) => this.#background(retryUntilDone(signal, () => trials.verify(), logFailure)));
  }

  /** Leaves the pods running. */
  close(): void {
    this.#life.abort();
    clearImmediate(this.#turn);
    clearTimeout(this.#alarm);
    this.#parts?.board.freeze();
    this.#parts?.search.close();
  }

  #end(error?: unknown): void {
    if (this.#life.signal.aborted) return;
    this.close();
    this.#onEnd(error);
  }

  /** The one way in to the engine, so that no exception gets further than this session. */
  #later(step: (parts: Parts) => void): void {
    if (this.#life.signal.aborted) return;
    try {
      if (this.#parts) step(this.#parts);
      else this.#backlog.push(step);
    } catch (error) {
      this.#end(error);
    }
  }

  #background(work: Promise<unknown>): void {
    work.catch((error) => this.#end(error));
  }

  #handle(engine: Engine, input: Input): void {
    this.#context.log.trace({ input }, 'input');
    if (input.type === 'trialDeleted') this.#parts?.board.forget(input.trial);
    engine.handle(input, Date.now());
    this.#soon();
  }

  /** All the inputs of one turn of the event loop share a decision. */
  #soon(): void {
    this.#turn ??= setImmediate(() => {
      this.#turn = undefined;
      if (this.#services.term.isCurrent()) this.#later((parts) => this.#decide(parts));
    });
  }

  #decide(parts: Parts): void {
    const { engine } = parts;
    const done = this.#services.metrics.time('decide');
    for (const command of engine.decide(Date.now())) this.#carryOut(command, parts);
    done();
    clearTimeout(this.#alarm);
    const { idle, wakeAt } = engine;
    if (idle && this.#podSet.size === 0) this.#end();
    else if (wakeAt !== undefined) {
      this.#alarm = setTimeout(() => this.#soon(), Math.max(1, Math.min(wakeAt - Date.now(), MAX_SLEEP_MS)));
    }
  }

  #carryOut(command: Command, { spec, search, trials, status, board }: Parts): void {
    const { notify, owner, log } = this.#context;
    log.trace({ command }, 'command');
    switch (command.type) {
      case 'saveTrial':
        board.noteTrial(command.name, command.spec, command.status);
        this.#store(`Trial ${command.name}`, () => trials.save(command), { type: 'trialSaved', trial: command.trial });
        break;
      case 'saveStatus':
        board.status = command.status;
        this.#store('the status', () => status.save(command.status), { type: 'statusSaved' });
        break;
      case 'suggest':
        search.answer(command.request).then(
          (values) => notify({ type: 'suggested', id: command.id, values }),
          (error) => notify({ type: 'suggested', id: command.id, error: messageOf(error) }),
        );
        break;
      case 'startWorker':
        this.#podSet.start({ ...command, name: command.worker, spec });
        break;
      case 'stopWorker':
        // Its answer may come at once, and the engine hears nothing until its commands are through.
        queueMicrotask(() => this.#later(() => this.#podSet.stop(command.worker)));
        break;
      case 'send':
        this.#podSet.send(command.worker, command.order);
        break;
      case 'event':
        this.#services.events.record(owner, command.level, command.cause);
        break;
    }
  }

  #store(what: string, write: () => Promise<void>, then: Input): void {
    this.#background(this.#trouble.retryWrite(what, write).then(() => this.#context.notify(then)));
  }

  async #preflight(spec: Spec): Promise<Input[]> {
    const { inputs, recheck } = await preflight(this.#context, this.#services.nodes, spec);
    if (recheck) this.#recheck = spec;
    else if (this.#recheck === spec) this.#recheck = undefined;
    return inputs;
  }

  async #repeatPreflight(parts: Parts): Promise<void> {
    const { signal, notify } = this.#context;
    while (!signal.aborted) {
      await wait(RECHECK_MS, signal);
      const { spec } = parts;
      const inputs = spec === this.#recheck ? await this.#preflight(spec).catch(() => []) : [];
      if (spec === parts.spec) for (const input of inputs) notify(input);
    }
  }
}
