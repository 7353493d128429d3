import type { Cause } from '../../reasons/table.ts';
import type { Spec } from '../api/spec.ts';
import type { Trial } from '../api/trial.ts';
import { SteadyClock } from '../engine/clock.ts';
import type { Command, Input, Snapshot } from '../engine/contract.ts';
import { Engine } from '../engine/engine.ts';
import { Suggester } from '../search/suggester.ts';
import type { RunFolder } from './folder.ts';
import { type Edit, edited } from './open-run.ts';
import { LocalWorkers, type WorkerOptions } from './workers.ts';

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface Listener {
  /** For each trial that the folder already had, before anything runs. */
  onTrialLoaded?(trial: Trial): void;
  onTrialSaved?(trial: Trial): void;
  onEvent?(level: 'Normal' | 'Warning', cause: Cause): void;
}

/** Runs the engine with child processes as its workers, and a folder as its store. */
export class LocalDriver {
  /** As the engine has it: fitted to this machine. */
  #spec: Spec;
  readonly #folder: RunFolder;
  readonly #listener: Listener;
  readonly #engine: Engine;
  readonly #clock = new SteadyClock();
  readonly #workers: LocalWorkers;
  readonly #suggester = new Suggester();
  readonly #search = this.#suggester.open();
  readonly #inputs: Input[] = [];
  readonly #done = Promise.withResolvers<void>();
  #timer?: NodeJS.Timeout;
  #closed = false;

  constructor(snapshot: Snapshot, folder: RunFolder, workers: WorkerOptions, listener: Listener) {
    this.#spec = snapshot.experiment.spec;
    this.#folder = folder;
    this.#listener = listener;
    this.#engine = new Engine(snapshot);
    for (const trial of folder.trials()) {
      listener.onTrialLoaded?.(trial);
      this.#engine.loadTrial(trial);
    }
    this.#engine.start([], this.#clock.now());
    this.#workers = new LocalWorkers(workers, (input) => this.enqueue(input));
  }

  /** Resolves when the experiment has finished or is suspended, and no process is left. */
  async run(): Promise<void> {
    setImmediate(() => this.#decide());
    try {
      await this.#done.promise;
    } finally {
      this.#closed = true;
      clearTimeout(this.#timer);
      await Promise.all([this.#workers.stopAll(), this.#suggester.close()]);
    }
  }

  /** Inputs are queued, because a runner may answer an order before the engine's other commands are executed. */
  enqueue(input: Input): void {
    if (this.#inputs.push(input) === 1) setImmediate(() => this.#decide());
  }

  /** Saves every trial at the end of its current step, and ends the run. */
  suspend(): void {
    const { experiment } = this.#folder;
    const generation = (experiment.metadata.generation ?? 1) + 1;
    this.#folder.experiment = { ...experiment, metadata: { ...experiment.metadata, generation } };
    this.#spec = { ...this.#spec, suspend: true };
    this.enqueue({ type: 'specChanged', spec: this.#spec, generation });
  }

  /** Stores the edit and applies it. False if the run is ending. */
  edit(edit: Edit): boolean {
    if (this.#closed || this.#spec.suspend) return false;
    this.#folder.saveExperiment(edited(this.#folder.experiment, edit));
    const { spec, metadata } = this.#folder.experiment;
    const { budget, workers } = this.#spec;
    this.#spec = { ...spec, budget: { ...spec.budget, parallel: budget.parallel }, workers };
    const { generation = 1, annotations = {} } = metadata;
    this.enqueue({ type: 'specChanged', spec: this.#spec, generation, annotations });
    return true;
  }

  #decide(): void {
    if (this.#closed) return;
    try {
      do {
        for (const input of this.#inputs.splice(0)) this.#engine.handle(input, this.#clock.now());
        for (const command of this.#engine.decide(this.#clock.now()))
          this.#execute(this.#clock.withSystemTimes(command));
      } while (this.#inputs.length > 0);
    } catch (error) {
      this.#done.reject(error);
      return;
    }
    const { status, metadata } = this.#folder.experiment;
    const suspended = status?.phase === 'Suspended' && status.observedGeneration === metadata.generation;
    if (this.#engine.idle || suspended) this.#done.resolve();
    clearTimeout(this.#timer);
    const delay = Math.min((this.#engine.wakeAt ?? Infinity) - this.#clock.now(), LONGEST_TIMER_MS);
    this.#timer = setTimeout(() => this.#decide(), Math.max(0, delay));
  }

  #execute(command: Command): void {
    switch (command.type) {
      case 'saveTrial': {
        const trial = this.#folder.saveTrial(command.spec, command.status);
        this.#inputs.push({ type: 'trialSaved', trial: command.trial });
        this.#listener.onTrialSaved?.(trial);
        return;
      }
      case 'saveStatus':
        this.#folder.saveExperiment({ ...this.#folder.experiment, status: command.status });
        this.#inputs.push({ type: 'statusSaved' });
        return;
      case 'suggest': {
        const { id } = command;
        this.#search.answer(command.request).then(
          (answer) => this.enqueue({ type: 'suggested', id, answer }),
          (error: Error) => this.enqueue({ type: 'suggested', id, error: error.message }),
        );
        return;
      }
      case 'startWorker':
        this.#workers.start(command.worker, command.boot);
        return;
      case 'stopWorker':
        this.#workers.stop(command.worker).catch(this.#done.reject);
        return;
      case 'send':
        this.#workers.send(command.worker, command.order);
        return;
      case 'event':
        this.#listener.onEvent?.(command.level, command.cause);
    }
  }
}
