import type { Outcome } from '../protocol/notices.ts';
import type { Order } from '../protocol/orders.ts';

/** A reason to end an attempt at its next step boundary. */
export interface Halt {
  outcome: Outcome;
  save: 'always' | 'atEnd' | 'never';
  /** How long a step or a save may go on before its process is killed. */
  graceSeconds: number;
  /** The outcome after such a kill, where that differs. */
  ifKilled?: Outcome;
  /** Of two halts, the one with the higher rank says how the attempt ends. */
  rank: number;
}

/** Long enough for a fast step to end, which keeps its process for the next trial. */
const DROP_GRACE_SECONDS = 0.25;

export function orderedHalt({ mode, reason }: Extract<Order, { type: 'halt' }>, graceSeconds: number): Halt {
  if (mode === 'pause') return { outcome: { kind: 'Paused', reason }, save: 'always', graceSeconds: Infinity, rank: 1 };
  const outcome: Outcome = { kind: 'Stopped', reason };
  if (mode === 'stop') return { outcome, save: 'atEnd', graceSeconds, rank: 3 };
  return { outcome, save: 'never', graceSeconds: DROP_GRACE_SECONDS, rank: 4 };
}

export function durationHalt(seconds: number, graceSeconds: number): Halt {
  const message = `The trial has used its ${seconds} s`;
  return { outcome: { kind: 'Completed', reason: 'TrialDuration', message }, save: 'atEnd', graceSeconds, rank: 2 };
}

export function drainHalt(outcome: Outcome, graceSeconds: number): Halt {
  return { outcome, save: 'always', graceSeconds, ifKilled: outcome, rank: 0 };
}

/** What reaches an attempt from outside while it runs, and the waiting for it. */
export class Control {
  /** Decision points up to this one have had their verdict. */
  judged: number;
  readonly #kill: () => void;
  #halt: Halt | undefined;
  #drained: Outcome | undefined;
  #deadline = Infinity;
  #timer: NodeJS.Timeout | undefined;
  #wake: (() => void) | undefined;

  constructor(judged: number, kill: () => void) {
    this.judged = judged;
    this.#kill = kill;
  }

  get halt(): Halt | undefined {
    return this.#halt;
  }

  /** How the attempt ends if it fails now. A process that goes down with its worker is not to blame. */
  excuse(killed: boolean): Outcome | undefined {
    if (this.#halt && this.#halt.rank >= 2 && (killed || this.#halt.outcome.kind === 'Stopped')) {
      return this.#halt.outcome;
    }
    return this.#drained ?? (killed ? this.#halt?.outcome : undefined);
  }

  request(halt: Halt): void {
    this.#drained ??= halt.ifKilled;
    if (!this.#halt || halt.rank > this.#halt.rank) this.#halt = halt;
    const deadline = performance.now() + 1000 * halt.graceSeconds;
    if (deadline < this.#deadline) {
      this.#deadline = deadline;
      clearTimeout(this.#timer);
      this.#timer = setTimeout(this.#kill, 1000 * halt.graceSeconds);
    }
    this.wake();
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
    this.#deadline = -Infinity;
    clearTimeout(this.#timer);
  }
}
