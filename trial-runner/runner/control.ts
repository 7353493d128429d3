import type { Outcome } from '../protocol/notices.ts';
import type { Order } from '../protocol/orders.ts';
import { clip, outcomeOf } from './outcomes.ts';

/** A reason to end an attempt at its next step boundary. */
export interface Halt {
  cause: (typeof PRECEDENCE)[number];
  outcome: Outcome;
  /** How long a step may continue before its process is killed. */
  graceSeconds: number;
}

/** When there are two halts, the one that comes later in this list gives the attempt's outcome. */
const PRECEDENCE = ['drain', 'pause', 'duration', 'stop', 'writeFailure', 'drop'] as const;

/** Long enough for a fast step to end, so that its process can be reused for the next trial. */
export const SHORT_GRACE_SECONDS = 0.25;
/** A large model takes far longer to save than a step is given to end. */
export const SAVE_GRACE_SECONDS = 600;

export function orderedHalt({ mode, reason, message }: Extract<Order, { type: 'halt' }>, graceSeconds: number): Halt {
  // The attempt's watch limits a pause, since that depends on how the step behaves.
  const grace = { pause: Infinity, stop: graceSeconds, drop: SHORT_GRACE_SECONDS };
  const outcome: Outcome = { kind: mode === 'pause' ? 'Paused' : 'Stopped', reason };
  if (message) outcome.message = clip(message);
  return { cause: mode, outcome, graceSeconds: grace[mode] };
}

/** The step in progress gets a tenth of the limit, or `stepSeconds` if that is more, and `longestGrace` at most. */
export function durationHalt(seconds: number, stepSeconds: number, longestGrace: number): Halt {
  const message = `The trial has used its ${seconds} s.`;
  const graceSeconds = Math.min(longestGrace, Math.max(1, seconds / 10, stepSeconds));
  return { cause: 'duration', outcome: outcomeOf('TrialDuration', message), graceSeconds };
}

/** Owns what a running attempt has been told from outside: halts, with their kill timers, and decisions. */
export class Control {
  #decidedUpTo: number;
  readonly #kill: (cause: Halt['cause']) => void;
  readonly #halts = new Map<Halt['cause'], Halt>();
  readonly #timers = new Map<Halt['cause'], NodeJS.Timeout>();
  #halt: Halt | undefined;
  #locked = false;
  #wake: (() => void) | undefined;

  constructor(decidedUpTo: number, kill: (cause: Halt['cause']) => void) {
    this.#decidedUpTo = decidedUpTo;
    this.#kill = kill;
  }

  /** The scheduler has decided at every decision point up to this iteration. */
  get decidedUpTo(): number {
    return this.#decidedUpTo;
  }

  get halt(): Halt | undefined {
    return this.#halt;
  }

  get mustNotSave(): boolean {
    return this.#halts.has('drop') || this.#halts.has('writeFailure');
  }

  get isDraining(): boolean {
    return this.#halts.has('drain');
  }

  /** A later attempt will resume from here, so the last step is saved even without `atEnd`. */
  get isResumable(): boolean {
    return this.#halt?.cause === 'pause' || this.#halt?.cause === 'drain';
  }

  /** A crash is not the trial's failure if a halt killed the process, or if its worker is shutting down. */
  outcomeInsteadOfCrash(killed: boolean): Outcome | undefined {
    const outcome = this.#halt?.outcome;
    if (outcome?.kind === 'Stopped' || (killed && !this.isResumable)) return outcome;
    return this.#halts.get('drain')?.outcome ?? (killed ? outcome : undefined);
  }

  request(halt: Halt): void {
    const { cause } = halt;
    const earlier = this.#halts.get(cause);
    if ((this.#locked && cause !== 'drain') || (earlier && halt.graceSeconds >= earlier.graceSeconds)) return;
    this.#killAfter(cause, halt.graceSeconds);
    this.#halts.set(cause, halt);
    if (!this.#halt || PRECEDENCE.indexOf(cause) > PRECEDENCE.indexOf(this.#halt.cause)) this.#halt = halt;
    this.wake();
  }

  /** The steps are over, and the last save begins. Every halt but a drain gives it more time. */
  allowSave(): void {
    for (const cause of this.#timers.keys()) if (cause !== 'drain') this.#killAfter(cause, SAVE_GRACE_SECONDS);
  }

  /**
   * Later halts no longer change the outcome. The host has its own grace period to clean up, which only a drain
   * shortens.
   */
  lockOutcome(): void {
    this.#locked = true;
    for (const [cause, timer] of this.#timers) if (cause !== 'drain') clearTimeout(timer);
  }

  proceed(iteration: number): void {
    this.#decidedUpTo = Math.max(this.#decidedUpTo, iteration);
    this.wake();
  }

  wake(): void {
    this.#wake?.();
  }

  /** Resolves at the next `wake`, or after that long. */
  waitForChange(milliseconds = Infinity): Promise<void> {
    return new Promise((resolve) => {
      const timer = Number.isFinite(milliseconds) ? setTimeout(() => this.wake(), milliseconds) : undefined;
      this.#wake = () => {
        this.#wake = undefined;
        clearTimeout(timer);
        resolve();
      };
    });
  }

  close(): void {
    this.lockOutcome();
    clearTimeout(this.#timers.get('drain'));
  }

  #killAfter(cause: Halt['cause'], seconds: number): void {
    clearTimeout(this.#timers.get(cause));
    // Node fires a timer at once when its delay is over 2^31 milliseconds.
    if (seconds < 2e6) this.#timers.set(cause, setTimeout(this.#kill, 1000 * seconds, cause));
  }
}
