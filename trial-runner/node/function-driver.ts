import type { HostReply, Start } from '../protocol/host.ts';
import { finishCheckpoint, readCheckpoint } from './checkpoint.ts';
import type { FunctionContext, TrainableFunction } from './trainable.ts';
import type { CurrentTrial, Driver } from './trial.ts';
import { ContractError, parseConfig, snapshotMetrics } from './wire.ts';

class TrialEnded extends Error {
  override name = 'TrialEnded';
}

interface Reported {
  type: 'reported';
  metrics: Record<string, unknown>;
  checkpoint: unknown;
  done: boolean;
  resume(): void;
  unwind(reason: TrialEnded): void;
}
type Event = Reported | { type: 'returned'; value: unknown } | { type: 'threw'; error: unknown };

/** One call of the function, which runs from each report to the next. */
class Call {
  /** More than one only when the function does not await its reports. */
  readonly #events: Event[] = [];
  #wake: (() => void) | undefined;
  #waiting: Reported | undefined;
  #unwinding = false;
  #over = false;

  constructor(trainable: TrainableFunction, request: Start, trial: CurrentTrial) {
    const report: FunctionContext['report'] = (metrics, options) => {
      const resumed = new Promise<void>((resume, unwind) => {
        const copy = snapshotMetrics(metrics, 'report() was given');
        const { checkpoint } = options ?? {};
        this.#push({ type: 'reported', metrics: copy, checkpoint, done: trial.stopped, resume, unwind });
      });
      resumed.catch((error) => error instanceof TrialEnded || this.#push({ type: 'threw', error }));
      return resumed;
    };
    const run = async (): Promise<unknown> => {
      const checkpoint = request.restore && readCheckpoint(request.restore.dir);
      return trainable(parseConfig(request.config), Object.assign(trial.context(), { report, checkpoint }));
    };
    run().then(
      (value) => this.#push({ type: 'returned', value }),
      (error) => this.#push({ type: 'threw', error }),
    );
  }

  get over(): boolean {
    return this.#over;
  }

  #push(event: Event): void {
    this.#events.push(event);
    this.#wake?.();
  }

  async next(): Promise<Event> {
    if (this.#unwinding) this.#waiting?.unwind(new TrialEnded('the trial is over'));
    else this.#waiting?.resume();
    if (this.#events.length === 0) await new Promise<void>((wake) => (this.#wake = wake));
    const event = this.#events.shift() as Event;
    this.#waiting = event.type === 'reported' ? event : undefined;
    this.#over = event.type !== 'reported';
    return event;
  }

  /** A function that catches the rejection and reports again is left waiting there for ever. */
  async unwind(): Promise<void> {
    if (this.over || !this.#waiting) return;
    this.#unwinding = true;
    const event = await this.next();
    if (event.type === 'threw' && !(event.error instanceof TrialEnded)) console.error(event.error);
  }
}

export class FunctionDriver implements Driver {
  readonly loaded = { type: 'loaded', kind: 'function', canSave: true, canReset: true, canExport: false } as const;
  readonly #trial: CurrentTrial;
  readonly #trainable: TrainableFunction;
  #call: Call | undefined;
  #offer: unknown;

  constructor(trial: CurrentTrial, trainable: TrainableFunction) {
    this.#trial = trial;
    this.#trainable = trainable;
  }

  async start(request: Start): Promise<boolean> {
    await this.end();
    this.#trial.enter(request);
    this.#trial.iteration = request.restore?.iteration ?? 0;
    return true;
  }

  async step(): Promise<HostReply> {
    if (this.#call?.over) return { type: 'finished' };
    const began = performance.now();
    this.#call ??= new Call(this.#trainable, this.#trial.request as Start, this.#trial);
    const event = await this.#call.next();
    const seconds = (performance.now() - began) / 1000;
    if (event.type === 'threw') throw event.error;
    if (event.type === 'returned' && event.value === undefined) return { type: 'finished' };
    this.#trial.iteration += 1;
    if (event.type === 'returned') {
      this.#offer = undefined;
      return { type: 'result', metrics: snapshotMetrics(event.value, 'the function returned'), seconds, done: true };
    }
    this.#offer = event.checkpoint;
    return { type: 'result', metrics: event.metrics, seconds, done: event.done, wantsSave: this.#offer !== undefined };
  }

  async save(dir: string): Promise<boolean> {
    return finishCheckpoint(dir, typeof this.#offer === 'function' ? await this.#offer(dir) : this.#offer);
  }

  async export(): Promise<void> {
    throw new ContractError('call', 'a function has no exportModel; only a class can export');
  }

  async end(): Promise<void> {
    const call = this.#call;
    this.#call = undefined;
    this.#offer = undefined;
    await call?.unwind();
  }

  cleanup(): Promise<void> {
    return this.end();
  }
}
