import { setMaxListeners } from 'node:events';
import type { Cause } from '../../../reasons/table.ts';
import type { Experiment } from '../../api/experiment.ts';
import { withoutIgnored } from '../../api/ignored-warnings.ts';
import type { Metadata } from '../../api/metadata.ts';
import type { Spec } from '../../api/spec.ts';
import { validateSpec } from '../../api/validate.ts';
import { SteadyClock } from '../../engine/clock.ts';
import type { Command, Input } from '../../engine/contract.ts';
import { Engine } from '../../engine/engine.ts';
import type { SearchClient } from '../../search/suggester.ts';
import type { ExperimentContext } from '../context.ts';
import { isFinalPhase, specHashOf } from '../finished/state.ts';
import { messageOf } from '../kube/api-error.ts';
import { retryUntilDone } from '../kube/backoff.ts';
import type { Pod } from '../kube/pod.ts';
import { Scoreboard } from '../monitoring/scoreboard.ts';
import { asOwner } from '../ownership.ts';
import { gpusOf } from '../pods/gpus.ts';
import { templateOf } from '../pods/template.ts';
import { folderNameOf } from '../record/folder.ts';
import { Recorder } from '../record/recorder.ts';
import { contextFor, type Services } from '../services.ts';
import { listPods } from '../workers/pod-requests.ts';
import { PodSet, workersIn } from '../workers/pod-set.ts';
import { dryRun } from './dry-run.ts';
import { LeavingPods } from './leaving-pods.ts';
import { Preflights } from './preflights.ts';
import { invalidSpec, readSnapshot } from './snapshot.ts';
import { StatusSaver } from './status-saver.ts';
import { forEachTrial } from './trial-reads.ts';
import { TrialStore } from './trial-store.ts';
import { WriteRetrier } from './write-retrier.ts';

/** A longer delay would overflow a timer. */
const MAX_SLEEP_MS = 3_600_000;

interface Loaded {
  engine: Engine;
  search: SearchClient;
  /** The latest valid spec. */
  spec: Spec;
  /** Of the latest spec, valid or not. */
  specHash: string;
  trials: TrialStore;
  status: StatusSaver;
  /** Absent without storage. */
  recorder?: Recorder;
  leaving: LeavingPods;
  board: Scoreboard;
}

/** Runs one experiment's engine: passes it the changes in the cluster as inputs, and executes its commands. */
export class ExperimentDriver {
  readonly #services: Services;
  readonly #onEnd: (error?: unknown) => void;
  readonly #life = new AbortController();
  readonly #clock = new SteadyClock();
  readonly #context: ExperimentContext;
  readonly #podSet: PodSet;
  readonly #writes: WriteRetrier;
  readonly #preflights: Preflights;
  #loaded?: Loaded;
  /** The generation that was last checked, valid or not. */
  #generation?: number;
  /** Steps that wait until the experiment is loaded. */
  #backlog: ((loaded: Loaded) => void)[] = [];
  #nextDecision?: NodeJS.Immediate;
  #wakeTimer?: NodeJS.Timeout;

  /** `onEnd` has no error when the experiment has finished, and nothing is left to do. */
  constructor(services: Services, metadata: Metadata, onEnd: (error?: unknown) => void) {
    this.#services = services;
    this.#onEnd = onEnd;
    setMaxListeners(0, this.#life.signal);
    this.#context = contextFor(services, asOwner(metadata), {
      signal: this.#life.signal,
      notify: (input) => this.#whenLoaded((loaded) => this.#handle(loaded, input)),
      fail: (error) => this.#end(error),
    });
    this.#podSet = new PodSet(this.#context);
    this.#writes = new WriteRetrier(this.#context);
    this.#preflights = new Preflights(this.#context, services.nodes);
  }

  get workers(): number {
    return this.#podSet.size;
  }

  /** Loads the experiment and starts its engine. If no engine can be created, returns the cause. */
  async open(experiment: Experiment): Promise<Cause | undefined> {
    const context = this.#context;
    const reading = await readSnapshot(context, experiment);
    if ('blocked' in reading) return reading.blocked;
    const { snapshot, inputs } = reading;
    const { spec } = snapshot.experiment;
    inputs.push(...(await this.#preflights.run(spec)));
    const engine = new Engine({ ...snapshot, gpusPerWorker: this.#gpusPerPod(spec) });
    const trials = new TrialStore(context, folderNameOf(experiment));
    const recorder = snapshot.durable ? new Recorder(context, this.#podSet, experiment) : undefined;
    const board = new Scoreboard(snapshot.experiment, this.#preflights.claimedGpus);
    await forEachTrial(context.api, context.owner, (trial) => {
      trials.remember(trial);
      board.record(trial.spec, trial.status);
      recorder?.loadTrial(trial);
      engine.loadTrial(trial);
    });
    recorder?.start((number) => trials.versionOf(number) !== undefined);
    const pods = await listPods(context);
    context.signal.throwIfAborted();
    this.#generation = experiment.metadata.generation;
    engine.start(workersIn(pods), this.#clock.now());
    this.#loaded = {
      spec,
      specHash: specHashOf(experiment),
      trials,
      status: new StatusSaver({ context, writes: this.#writes, board, recorder }, experiment),
      recorder,
      leaving: new LeavingPods(recorder, (worker) => this.#whenLoaded(() => this.#podSet.stop(worker))),
      board,
      engine,
      search: this.#services.suggester.open(),
    };
    this.#services.metrics.show(context.owner, board);
    this.#podSet.adopt(pods, spec.workers.autoscaler);
    for (const input of inputs) context.notify(input);
    for (const step of this.#backlog.splice(0)) this.#whenLoaded(step);
    this.#scheduleDecision();
    const loaded = this.#loaded;
    this.#background(this.#preflights.repeat(loaded, (findings) => this.#onRechecked(loaded, findings)));
    return undefined;
  }

  /** An invalid edit stalls the experiment, which keeps its last valid spec. */
  async update(experiment: Experiment): Promise<void> {
    const { spec: edited, metadata, status } = experiment;
    const context = this.#context;
    const loaded = this.#loaded;
    if (!loaded || metadata.generation === this.#generation) return;
    const checked = validateSpec(edited, 'cluster', { accepted: loaded.spec.search.initial?.length });
    const errors = checked.ok ? await dryRun(context, checked.spec) : checked.errors;
    // This driver is about to end, and would take the refusal with it. The next one refuses the edit instead.
    if (errors.length > 0 && isFinalPhase(status) && status?.observedGeneration === this.#generation) return;
    let findings: Input[];
    if (checked.ok && errors.length === 0) {
      findings = await this.#preflights.run(checked.spec);
      findings.push(...withoutIgnored(checked.warnings, metadata).map((cause): Input => ({ type: 'warning', cause })));
      loaded.spec = checked.spec;
    } else {
      // Even with an invalid spec, the user can suspend the experiment to free its GPUs.
      loaded.spec = { ...loaded.spec, suspend: edited.suspend === true };
      // A capacity stall from the earlier template would hide the new cause.
      findings = [{ type: 'stall', key: 'capacity' }];
    }
    this.#generation = metadata.generation;
    loaded.specHash = specHashOf(experiment);
    loaded.board.useSpec(loaded.spec, this.#preflights.claimedGpus);
    const annotations = errors.length === 0 ? { ...metadata.annotations } : undefined;
    context.notify({ type: 'specChanged', spec: loaded.spec, generation: metadata.generation ?? 0, annotations });
    context.notify({ type: 'gpusChanged', perWorker: this.#gpusPerPod(loaded.spec) });
    for (const input of findings) context.notify(input);
    context.notify({
      type: 'stall',
      key: 'spec',
      cause: errors.length > 0 ? invalidSpec(errors) : undefined,
      blocks: true,
    });
  }

  observePod(pod: Pod, deleted: boolean): void {
    this.#whenLoaded(() => this.#podSet.observe(pod, deleted));
  }

  onTrialDeleted(metadata: Metadata): void {
    this.#whenLoaded(({ trials }) => trials.onDeleted(metadata));
  }

  /** Calls `onUnknown` if the Trial with that number was neither loaded nor created by this driver. */
  checkTrial(number: number, onUnknown: () => void): void {
    this.#whenLoaded(({ trials }) => trials.knows(number) || onUnknown());
  }

  /** A watch may have missed changes. */
  resync(what: 'pods' | 'trials'): void {
    const { signal, log } = this.#context;
    const logFailure = (error: unknown): void => log.warn({ err: error }, 'cannot list the Trials');
    if (what === 'pods') this.#whenLoaded(() => this.#podSet.resync());
    else this.#whenLoaded(({ trials }) => this.#background(retryUntilDone(signal, () => trials.verify(), logFailure)));
  }

  /** Leaves the pods running. */
  close(): void {
    this.#life.abort();
    clearImmediate(this.#nextDecision);
    clearTimeout(this.#wakeTimer);
    if (!this.#loaded) return;
    const { board, search } = this.#loaded;
    search.close();
    // The series stay, without the scoreboard's entries for each trial.
    const { status, objective, summary } = board;
    this.#services.metrics.show(this.#context.owner, { status, objective, summary });
  }

  #end(error?: unknown): void {
    if (this.#life.signal.aborted) return;
    this.close();
    this.#onEnd(error);
  }

  /** Every call to the engine goes through here, so that an exception affects only this experiment. */
  #whenLoaded(step: (loaded: Loaded) => void): void {
    if (this.#life.signal.aborted) return;
    try {
      if (this.#loaded) step(this.#loaded);
      else this.#backlog.push(step);
    } catch (error) {
      this.#end(error);
    }
  }

  #background(work: Promise<unknown>): void {
    work.catch((error) => this.#end(error));
  }

  #handle({ engine, board, recorder, spec }: Loaded, input: Input): void {
    this.#context.log.trace({ input }, 'input');
    if (input.type === 'trialDeleted') board.forget(input.trial);
    recorder?.onInput(input);
    this.#preflights.onInput(input, spec);
    engine.handle(input, this.#clock.now());
    this.#scheduleDecision();
  }

  /** All the inputs of one turn of the event loop share a decision. */
  #scheduleDecision(): void {
    this.#nextDecision ??= setImmediate(() => {
      this.#nextDecision = undefined;
      if (this.#services.term.isCurrent()) this.#whenLoaded((loaded) => this.#decide(loaded));
    });
  }

  #decide(loaded: Loaded): void {
    const { engine } = loaded;
    const done = this.#services.metrics.time('decide');
    const commands = engine.decide(this.#clock.now()).map((command) => this.#clock.withSystemTimes(command));
    for (const command of commands) this.#execute(command, loaded);
    loaded.leaving.release(loaded.status.busy && !commands.some(({ type }) => type === 'startWorker'));
    done();
    clearTimeout(this.#wakeTimer);
    const { idle, wakeAt } = engine;
    if (idle && this.#podSet.size === 0) this.#end();
    else if (wakeAt !== undefined) {
      this.#wakeTimer = setTimeout(
        () => this.#scheduleDecision(),
        Math.max(1, Math.min(wakeAt - this.#clock.now(), MAX_SLEEP_MS)),
      );
    }
  }

  #execute(command: Command, loaded: Loaded): void {
    const { spec, search, board, recorder } = loaded;
    const { notify, owner, log } = this.#context;
    log.trace({ command }, 'command');
    switch (command.type) {
      case 'saveTrial':
        board.record(command.spec, command.status);
        this.#background(this.#saveTrial(command, loaded));
        break;
      case 'saveStatus':
        board.status = command.status;
        this.#background(loaded.status.save(command.status, loaded).then(() => notify({ type: 'statusSaved' })));
        break;
      case 'suggest':
        search.answer(command.request).then(
          (answer) => notify({ type: 'suggested', id: command.id, answer }),
          (error) => notify({ type: 'suggested', id: command.id, error: messageOf(error) }),
        );
        break;
      case 'startWorker':
        this.#podSet.start({
          ...command,
          name: command.worker,
          spec,
          hasSaved: board.hasSaved,
          boot: recorder?.withRecord(command.boot) ?? command.boot,
        });
        break;
      case 'stopWorker':
        loaded.leaving.add(command.worker);
        break;
      case 'send':
        recorder?.beforeOrder(command.worker, command.order);
        this.#podSet.send(command.worker, command.order);
        break;
      case 'event':
        this.#services.events.record(owner, command.level, command.cause);
        break;
    }
  }

  async #saveTrial(save: Extract<Command, { type: 'saveTrial' }>, { trials, recorder }: Loaded): Promise<void> {
    if (!trials.isDeleted(save.trial)) recorder?.onSavingTrial(save.trial);
    await this.#writes.retryWrite(`Trial ${save.name}`, () => trials.save(save));
    recorder?.onTrialSaved(save, trials.versionOf(save.trial));
    this.#context.notify({ type: 'trialSaved', trial: save.trial });
  }

  #onRechecked({ spec, board }: Loaded, inputs: Input[]): void {
    board.useSpec(spec, this.#preflights.claimedGpus);
    this.#context.notify({ type: 'gpusChanged', perWorker: this.#gpusPerPod(spec) });
    for (const input of inputs) this.#context.notify(input);
  }

  #gpusPerPod(spec: Spec): number {
    return gpusOf(templateOf(spec)) + this.#preflights.claimedGpus;
  }
}
