import type { Report } from '../../../trial-runner/protocol/notices.ts';
import { median } from '../../search/numerics/statistics.ts';
import type { Placement } from './placement.ts';
import type { Worker } from './worker.ts';

const SAMPLES = 9;

interface Watched {
  /** The iteration that it started from. */
  from: number;
  /** Its first report with a step. */
  first?: Pick<Report, 'iteration' | 'seconds' | 'stepSeconds'>;
  isMeasured?: boolean;
}

/**
 * Measures what it costs to start an attempt. A function or a command starts up inside its first step, so that is the
 * time to the first result, less what the later steps show that training took. A new leader measures again.
 */
export class StartUpTimes {
  readonly #watched = new WeakMap<Placement, Watched>();
  readonly #samples = { inSlot: [] as number[], forWorker: [] as number[] };
  readonly #usual = { inSlot: 0, forWorker: 0 };

  /** The part that counts in a trial's `seconds`. */
  get inSlot(): number {
    return this.#usual.inSlot;
  }

  /** With the start of its pod, if it needs a new one. */
  get whole(): number {
    return this.#usual.inSlot + this.#usual.forWorker;
  }

  /** `before` is the trial's iteration before this report. */
  onReport(worker: Worker, placement: Placement, report: Report, before: number, now: number): void {
    const { iteration, seconds, stepSeconds } = report;
    let watched = this.#watched.get(placement);
    if (!watched) {
      this.#add('forWorker', worker.plan.single ? (now - worker.createdAt) / 1000 - seconds : 0);
      watched = { from: Math.min(before, iteration) };
      this.#watched.set(placement, watched);
    }
    const { first, from } = watched;
    if (watched.isMeasured || iteration <= (first?.iteration ?? from)) return;
    watched.first = { iteration, seconds, stepSeconds };
    if (!first) return;
    const pace = (stepSeconds - first.stepSeconds) / (iteration - first.iteration);
    this.#add('inSlot', first.seconds - pace * (first.iteration - from));
    watched.isMeasured = true;
  }

  #add(part: 'inSlot' | 'forWorker', seconds: number): void {
    this.#samples[part] = [...this.#samples[part].slice(1 - SAMPLES), Math.max(0, seconds)];
    this.#usual[part] = median(this.#samples[part]);
  }
}
