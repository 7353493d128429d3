import { checkpointDir } from '../../trial-runner/protocol/layout.ts';
import type { Outcome, Report } from '../../trial-runner/protocol/notices.ts';
import { type Assignment, isDecisionPoint, type Order, type Settings } from '../../trial-runner/protocol/orders.ts';
import { insist, ROOT, type Saved, type World } from './world.ts';

const VERDICT_WAIT_MS = 5000;
/** Training with a rate above this diverges. */
const CLIFF = 0.95;

export interface Surroundings {
  settings(): Settings;
  connected(): boolean;
  send(report: Report): void;
}

/** A model of the runner's side of one attempt, on a deterministic trainable whose whole state is one number. */
export class Attempt {
  report: Report;
  readonly #world: World;
  readonly #around: Surroundings;
  readonly #assignment: Assignment;
  #weight = 0;
  #judged: number;
  #waiting = false;
  #halt?: { mode: 'pause' | 'stop' | 'drop' | 'drain'; reason: string };
  #dead = false;

  constructor(world: World, assignment: Assignment, around: Surroundings) {
    this.#world = world;
    this.#around = around;
    this.#assignment = assignment;
    this.#judged = assignment.judged;
    const { trial, attempt } = assignment;
    this.report = {
      trial,
      attempt,
      sequence: 0,
      iteration: 0,
      metrics: {},
      values: [null],
      curve: [],
      marks: [],
      checkpoints: [],
      seconds: 0,
      stepSeconds: 0,
      blank: true,
    };
  }

  get running(): boolean {
    return !this.report.outcome && !this.#dead;
  }

  start(): void {
    const { trial, attempt } = this.#assignment;
    const key = `${trial}/${attempt}`;
    if (this.#world.attempts.has(key)) {
      const final = this.#world.attempts.get(key);
      this.#tell(final ?? { outcome: { kind: 'Disrupted', reason: 'StartedElsewhere' } });
      return;
    }
    this.#world.attempts.set(key, undefined);
    this.#restore();
    this.#boundary();
  }

  obey(order: Extract<Order, { type: 'proceed' | 'halt' }>): void {
    if (order.type === 'proceed') this.#judged = Math.max(this.#judged, order.iteration);
    else this.#halt = order;
    if (this.#waiting) this.#boundary();
  }

  drain(): void {
    this.#halt ??= { mode: 'drain', reason: 'Terminated' };
    if (this.#waiting) this.#boundary();
  }

  crash(): void {
    if (this.running) this.#end({ kind: 'Crashed', reason: 'TrainableError' });
  }

  kill(): void {
    this.#dead = true;
  }

  #restore(): void {
    const { trial, attempt, restore, expect } = this.#assignment;
    const { checkpoints } = this.#world;
    let own: Saved | undefined;
    for (const saved of checkpoints.values()) {
      const made = saved.report;
      if (made.trial !== trial || made.attempt >= attempt || made.attempt < (restore?.sinceAttempt ?? 0)) continue;
      if (!own || (made.attempt - own.report.attempt || made.iteration - own.report.iteration) > 0) own = saved;
    }
    const source = own ?? (restore && checkpoints.get(restore.checkpoint));
    insist(own || !expect, () => `trial ${trial} lost its own checkpoint ${JSON.stringify(expect)}`);
    insist(source || !restore, () => `trial ${trial} needs the pruned checkpoint ${restore?.checkpoint}`);
    this.#weight = source?.weight ?? 0;
    const inherited = source && { iteration: source.report.iteration, curve: source.report.curve };
    const adopted = own && { ...own.report, checkpoints: own.report.checkpoints.slice(-1), seconds: 0, stepSeconds: 0 };
    this.#tell({ ...inherited, ...adopted, attempt, blank: undefined, canSave: true, canExport: true });
  }

  #boundary(timedOut = false): void {
    if (!this.running) return;
    const { iteration, marks } = this.report;
    const { pace } = this.#assignment;
    const wasWaiting = this.#waiting;
    this.#waiting = false;
    if (this.#halt?.mode === 'drop') this.#end({ kind: 'Stopped', reason: this.#halt.reason });
    else if (iteration >= (this.#around.settings().iterations ?? 1))
      this.#end({ kind: 'Completed', reason: 'IterationsReached' }, this.#around.settings().checkpoints.atEnd);
    else if (this.#halt) {
      const kind = ({ pause: 'Paused', stop: 'Stopped', drain: 'Disrupted' } as const)[this.#halt.mode];
      this.#end({ kind, reason: this.#halt.reason }, true);
    } else if (
      marks.at(-1)?.iteration === iteration &&
      iteration > this.#judged &&
      !timedOut &&
      (pace?.barrier || this.#around.connected())
    ) {
      this.#waiting = true;
      if (pace?.barrier || wasWaiting) return;
      this.#world.timeline.after(VERDICT_WAIT_MS, () => {
        if (this.#waiting && this.report.iteration === iteration) this.#boundary(true);
      });
    } else this.#world.timeline.after(100 + this.#world.random.int(900), () => this.#step());
  }

  #step(): void {
    if (!this.running) return;
    const { attempt, parameters, pace } = this.#assignment;
    const { report } = this;
    const iteration = report.iteration + 1;
    const time = { iteration, seconds: report.seconds + 1, stepSeconds: report.stepSeconds + 1 };
    if (parameters.rate > CLIFF) {
      this.report = { ...report, ...time };
      this.#end({ kind: 'Diverged', reason: 'Diverged' });
      return;
    }
    this.#weight = 0.8 * this.#weight + Math.sin(3 * parameters.rate + 0.3 * iteration);
    const point = { attempt, iteration, value: this.#weight };
    const peak = report.peak && report.peak.value >= point.value ? report.peak : point;
    const settings = this.#around.settings();
    const value = settings.objectives[0]?.scope === 'best' ? peak.value : point.value;
    const decides = isDecisionPoint(pace, iteration);
    this.report = {
      ...report,
      ...time,
      values: [value],
      peak,
      curve: [...report.curve, [iteration, point.value]],
      marks: decides ? [...report.marks, pace?.latest ? point : { ...point, value }] : report.marks,
    };
    const { every, atPeak } = settings.checkpoints;
    if ((decides && pace?.checkpoint) || (every && iteration % every === 0) || (atPeak && peak === point)) this.#save();
    this.#tell({});
    this.#boundary();
  }

  #save(): void {
    const { trial, attempt, iteration, checkpoints, values } = this.report;
    if (iteration === 0 || checkpoints.at(-1)?.iteration === iteration || values[0] === null) return;
    this.report = { ...this.report, checkpoints: [...checkpoints, { attempt, iteration, value: values[0] }] };
    this.#world.checkpoints.set(checkpointDir(ROOT, { trial, attempt, iteration }), {
      weight: this.#weight,
      report: this.report,
    });
  }

  #end(outcome: Outcome, save = false): void {
    if (save) this.#save();
    this.#world.attempts.set(`${this.report.trial}/${this.report.attempt}`, { ...this.report, outcome });
    this.#tell({ outcome });
  }

  #tell(change: Partial<Report>): void {
    this.report = { ...this.report, ...change, sequence: this.report.sequence + 1 };
    this.#around.send(this.report);
  }
}
