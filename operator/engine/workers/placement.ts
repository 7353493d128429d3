import type { Reason } from '../../../reasons/table.ts';
import type { Report } from '../../../trial-runner/protocol/notices.ts';
import type { Assignment, Order } from '../../../trial-runner/protocol/orders.ts';

export interface Halt {
  mode: 'pause' | 'stop' | 'drop';
  reason: Reason;
  message?: string;
}

export const attemptKey = ({ trial, attempt }: Pick<Report, 'trial' | 'attempt'>): string => `${trial}/${attempt}`;

/** One attempt on one worker. It takes a slot until it ends, and is kept until its outcome is stored. */
export class Placement {
  readonly worker: string;
  readonly trial: number;
  readonly attempt: number;
  #template?: string;
  #sequence = -1;
  #canSave = false;
  #halt?: Halt;
  #silence?: string;
  #meanStepSeconds = 0;
  #reportedAt?: number;
  #unansweredSince?: number;
  #waitingSince?: number;
  #endRevision?: number;
  /** What the runner has been told on the current connection. */
  #sent: { assignment: boolean; decided: number; halt?: Halt['mode'] } = { assignment: false, decided: 0 };

  constructor(worker: string, trial: number, attempt: number) {
    this.worker = worker;
    this.trial = trial;
    this.attempt = attempt;
  }

  get canSave(): boolean {
    return this.#canSave;
  }

  get halt(): Halt | undefined {
    return this.#halt;
  }

  /** Set while its trainable seems to hang. */
  get silence(): string | undefined {
    return this.#silence;
  }

  /** It may be too low for an attempt that has resumed. */
  get meanStepSeconds(): number {
    return this.#meanStepSeconds;
  }

  get reportedAt(): number | undefined {
    return this.#reportedAt;
  }

  /** Since when the runner has had a halt for it, and has sent no report. */
  get unansweredSince(): number | undefined {
    return this.#unansweredSince;
  }

  /** Since when it has kept its slot while it waits for a decision. */
  get waitingSince(): number | undefined {
    return this.#waitingSince;
  }

  /** The trial table's revision when it ended. The runner may forget the attempt once that is stored. */
  get endRevision(): number | undefined {
    return this.#endRevision;
  }

  /** The hash of the template that it ran with, if its final report says so. */
  get template(): string | undefined {
    return this.#template;
  }

  /** A final report may be the one that an earlier worker left in the attempt's folder, with that worker's own count. */
  isOutdated(report: Report): boolean {
    return this.#endRevision !== undefined || (!report.outcome && report.sequence <= this.#sequence);
  }

  onReport(report: Report, now: number): void {
    this.#reportedAt = now;
    this.#sequence = report.sequence;
    this.#canSave = report.canSave ?? this.#canSave;
    this.#sent.assignment = true;
    this.#silence = report.silence;
    this.#template = report.template;
    this.#meanStepSeconds = report.stepSeconds / Math.max(1, report.iteration);
    this.#unansweredSince = undefined;
  }

  expectAnswer(now: number): void {
    if (this.#sent.halt) this.#unansweredSince ??= now;
  }

  /** Orders that were in flight on the last connection may have been lost. */
  onConnect(runnerHasIt: boolean): void {
    this.#sent = { assignment: runnerHasIt, decided: 0 };
  }

  /** A pause may become a stop, but no halt is taken back: the runner may already have obeyed it. */
  requestHalt(halt: Halt): void {
    if (!this.#halt || (this.#halt.mode === 'pause' && halt.mode !== 'pause')) this.#halt = halt;
  }

  startWaiting(now: number): void {
    this.#waitingSince ??= now;
  }

  stopWaiting(): void {
    this.#waitingSince = undefined;
  }

  end(revision: number): void {
    this.#endRevision = revision;
  }

  /** Sends what the runner has not been told of the trial's current attempt. */
  sync(send: (order: Order) => void, assignment: () => Assignment, decided: number): void {
    const { trial, attempt } = this;
    if (!this.#sent.assignment) send({ type: 'assign', assignment: assignment() });
    this.#sent.assignment = true;
    if (this.#halt) this.sendHalt(send, this.#halt);
    else if (decided > this.#sent.decided) {
      send({ type: 'proceed', trial, attempt, iteration: decided });
      this.#sent.decided = decided;
    }
  }

  sendHalt(send: (order: Order) => void, halt: Halt): void {
    if (this.#sent.halt !== halt.mode) send({ type: 'halt', trial: this.trial, attempt: this.attempt, ...halt });
    this.#sent.halt = halt.mode;
  }
}
