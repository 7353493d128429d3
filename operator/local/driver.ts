import type { Trial } from '../api/trial.ts';
import type { Cause, Command, Input, Snapshot } from '../engine/contract.ts';
import { Engine } from '../engine/engine.ts';
import { Suggester } from '../search/suggester.ts';
import type { RunFolder } from './folder.ts';
import { LocalWorkers, type WorkerOptions } from './workers.ts';

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface Listener {
  trial?(trial: Trial): void;
  announce?(level: 'Normal' | 'Warning', cause: Cause): void;
}

/** The engine on child processes and a folder. */
export class LocalDriver {
  readonly #snapshot: Snapshot;
  readonly #folder: RunFolder;
  readonly #listener: Listener;
  readonly #engine: Engine;
  readonly #workers: LocalWorkers;
  readonly #suggester = new Suggester();
  readonly #search = this.#suggester.open();
  readonly #inbox: Input[] = [];
  readonly #done = Promise.withResolvers<void>();
  #timer?: NodeJS.Timeout;
  #over = false;

  constructor(snapshot: Snapshot, folder: RunFolder, workers: WorkerOptions, listener: Listener) {
    this.#snapshot = snapshot;
    this.#folder = folder;
    this.#listener = listener;
    this.#engine = new Engine(snapshot);
    for (const trial of folder.run.trials) this.#engine.loadTrial(trial);
    this.#engine.start([], Date.now());
    this.#workers = new LocalWorkers(workers, (input) => this.tell(input));
  }

  /** Settles when the experiment has ended or is suspended, and no process is left. */
  async run(): Promise<void> {
    setImmediate(() => this.#turn());
    try {
      await this.#done.promise;
    } finally {
      this.#over = true;
      clearTimeout(this.#timer);
      await Promise.all([this.#workers.stopAll(), this.#suggester.close()]);
    }
  }

  /** Inputs are queued, since a runner may answer an order before the engine's other commands are carried out. */
  tell(input: Input): void {
    if (this.#inbox.push(input) === 1) setImmediate(() => this.#turn());
  }

  /** Saves every trial at its next step boundary, and ends the run. */
  suspend(): void {
    const { experiment } = this.#folder;
    const generation = (experiment.metadata.generation ?? 1) + 1;
    this.#folder.experiment = { ...experiment, metadata: { ...experiment.metadata, generation } };
    this.tell({ type: 'specChanged', spec: { ...this.#snapshot.experiment.spec, suspend: true }, generation });
  }

  #turn(): void {
    if (this.#over) return;
    try {
      do {
        for (const input of this.#inbox.splice(0)) this.#engine.handle(input, Date.now());
        for (const command of this.#engine.decide(Date.now())) this.#carryOut(command);
      } while (this.#inbox.length > 0);
    } catch (error) {
      this.#done.reject(error);
      return;
    }
    const { status, metadata } = this.#folder.experiment;
    const suspended = status?.phase === 'Suspended' && status.observedGeneration === metadata.generation;
    if (this.#engine.idle || suspended) this.#done.resolve();
    clearTimeout(this.#timer);
    const delay = Math.min((this.#engine.wakeAt ?? Infinity) - Date.now(), LONGEST_TIMER_MS);
    this.#timer = setTimeout(() => this.#turn(), Math.max(0, delay));
  }

  #carryOut(command: Command): void {
    switch (command.type) {
      case 'saveTrial': {
        const trial = this.#folder.saveTrial(command.spec, command.status);
        this.#inbox.push({ type: 'trialSaved', trial: command.trial });
        this.#listener.trial?.(trial);
        return;
      }
      case 'saveStatus':
        this.#folder.saveExperiment({ ...this.#folder.experiment, status: command.status });
        this.#inbox.push({ type: 'statusSaved' });
        return;
      case 'suggest': {
        const { id } = command;
        this.#search.answer(command.request).then(
          (values) => this.tell({ type: 'suggested', id, values }),
          (error: Error) => this.tell({ type: 'suggested', id, error: error.message }),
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
        this.#listener.announce?.(command.level, command.cause);
    }
  }
}
