import type { Outcome } from '../protocol/notices.ts';
import type { Order } from '../protocol/orders.ts';
import { clip } from './outcomes.ts';

/** A reason to end an attempt at its next step boundary. */
export interface Halt {
  cause: (typeof PRECEDENCE)[number];
  outcome: Outcome;
  /** How long a step may go on before its process is killed. */
  graceSeconds: number;
}

/** Of two halts, the later one here says how the attempt ends. A `fault` is a write that has failed. */
const PRECEDENCE = ['drain', 'pause', 'duration', 'stop', 'fault', 'drop'] as const;

/** Long enough for a fast step to end, which keeps its process for the next trial. */
export const SHORT_GRACE_SECONDS = 0.25;
/** A large model takes far longer to save than a step is given to end. */
const SAVE_GRACE_SECONDS = 600;

export function orderedHalt({ mode, reason, message }: Extract<Order, { type: 'halt' }>, graceSeconds: number): Halt {
  const grace = { pause: Infinity, stop: graceSeconds, drop: SHORT_GRACE_SECONDS };
  const outcome: Outcome = { kind: mode === 'pause' ? 'Paused' : 'Stopped', reason };
  if (message) outcome.message = clip(message);
  return { cause: mode, outcome, graceSeconds: grace[mode] };
}

export function durationHalt(seconds: number, graceSeconds: number): Halt {
  const message = `The trial has used its ${seconds} s`;
  return { cause: 'duration', outcome: { kind: 'Completed', reason: 'TrialDuration', message }, graceSeconds };
}

/** What reaches an attempt from outside while it runs, and the waiting for it. */
export class Control {
  /** Decision points up to this one have had their verdict. */
  judged: number;
  readonly #kill: () => void;
  readonly #halts = new Map<Halt['cause'], Halt>();
  readonly #timers = new Map<Halt['cause'], NodeJS.Timeout>();
  #halt: Halt | undefined;
  #decided = false;
  #wake: (() => void) | undefined;

  constructor(judged: number, kill: () => void) {
    this.judged = judged;
    this.#kill = kill;
  }

  get halt(): Halt | undefined {
    return this.#halt;
  }

  /** Nothing more is to be saved. */
  get abandoned(): boolean {
    return this.#halts.has('drop') || this.#halts.has('fault');
  }

  /** A successor will go on from here, so the last step is saved whatever `atEnd` says. */
  get interrupted(): boolean {
    return this.#halt?.cause === 'pause' || this.#halt?.cause === 'drain';
  }

  /** How the attempt ends in place of a crash. A process that goes down with its worker is not to blame. */
  excuse(killed: boolean): Outcome | undefined {
    const outcome = this.#halt?.outcome;
    if (outcome?.kind === 'Stopped' || (killed && !this.interrupted)) return outcome;
    return this.#halts.get('drain')?.outcome ?? (killed ? outcome : undefined);
  }

  request(halt: Halt): void {
    const { cause } = halt;
    const earlier = this.#halts.get(cause);
    if ((this.#decided && cause !== 'drain') || (earlier && halt.graceSeconds >= earlier.graceSeconds)) return;
    this.#arm(cause, halt.graceSeconds);
    this.#halts.set(cause, halt);
    if (!this.#halt || PRECEDENCE.indexOf(cause) > PRECEDENCE.indexOf(this.#halt.cause)) this.#halt = halt;
    this.wake();
  }

  /** The steps are over, and the last save begins. Only a drain cannot give it more time. */
  allowSave(): void {
    for (const cause of this.#timers.keys()) if (cause !== 'drain') this.#arm(cause, SAVE_GRACE_SECONDS);
  }

  /** The outcome stands. The host has a grace period of its own to clean up, which only a drain cuts short. */
  decide(): void {
    this.#decided = true;
    for (const [cause, timer] of this.#timers) if (cause !== 'drain') clearTimeout(timer);
  }

  proceed(iteration: number): void {
    this.judged = Math.max(this.judged, iteration);
    this.wake();
  }

  wake(): void {
    this.#wake?.();
  }

  /** Settles at the next `wake`, or after that long. */
  change(milliseconds = Infinity): Promise<void> {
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
    this.decide();
    clearTimeout(this.#timers.get('drain'));
  }

  #arm(cause: Halt['cause'], seconds: number): void {
    clearTimeout(this.#timers.get(cause));
    // Node fires a timer at once when its delay is over 2^31 milliseconds.
    if (seconds < 2e6) this.#timers.set(cause, setTimeout(this.#kill, 1000 * seconds));
  }
}
