import type { Report } from '../../../trial-runner/protocol/notices.ts';
import { median } from '../../search/numerics/statistics.ts';
import type { Placement } from './placement.ts';
import type { Worker } from './worker.ts';

const SAMPLES = 9;

interface Watched {
  /** The seconds that its new worker took to start, and the iteration that it started from. */
  forWorker: number;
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
  #samples: { inSlot: number; whole: number }[] = [];
  #usual = { inSlot: 0, whole: 0 };

  /** The part that counts in a trial's `seconds`. */
  get inSlot(): number {
    return this.#usual.inSlot;
  }

  /** With the start of its pod, if it needs a new one. */
  get whole(): number {
    return this.#usual.whole;
  }

  /** `before` is the trial's iteration before this report. */
  onReport(worker: Worker, placement: Placement, report: Report, before: number, now: number): void {
    const { iteration, seconds, stepSeconds } = report;
    let watched = this.#watched.get(placement);
    if (!watched) {
      const forWorker = worker.plan.single ? Math.max(0, (now - worker.createdAt) / 1000 - seconds) : 0;
      watched = { forWorker, from: Math.min(before, iteration) };
      this.#watched.set(placement, watched);
    }
    const { first, from, forWorker } = watched;
    if (watched.isMeasured || iteration <= (first?.iteration ?? from)) return;
    watched.first = { iteration, seconds, stepSeconds };
    if (!first) return;
    const pace = (stepSeconds - first.stepSeconds) / (iteration - first.iteration);
    const inSlot = Math.max(0, first.seconds - pace * (first.iteration - from));
    this.#samples = [...this.#samples.slice(1 - SAMPLES), { inSlot, whole: inSlot + forWorker }];
    const medianOf = (part: 'inSlot' | 'whole'): number => median(this.#samples.map((sample) => sample[part]));
    this.#usual = { inSlot: medianOf('inSlot'), whole: medianOf('whole') };
    watched.isMeasured = true;
  }
}
