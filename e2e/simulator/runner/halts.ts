import type { Outcome } from '../../../trial-runner/protocol/notices.ts';
import type { Timeline } from '../timeline.ts';

/** Of two halts, the later one here says how the attempt ends. */
const CAUSES = ['drain', 'pause', 'duration', 'stop', 'drop'] as const;
export type HaltCause = (typeof CAUSES)[number];

export const GRACE_MS = 30_000;
export const SHORT_GRACE_MS = 250;
export const LAST_SAVE_GRACE_MS = 600_000;

/** The requests to end one attempt, with their grace periods: the runner's `Control`, in simulated time. */
export class Halts {
  readonly #timeline: Timeline;
  readonly #kill: () => void;
  readonly #outcomes = new Map<HaltCause, Outcome>();
  readonly #deadlines = new Map<HaltCause, number>();
  #final = false;

  constructor(timeline: Timeline, kill: () => void) {
    this.#timeline = timeline;
    this.#kill = kill;
  }

  get cause(): HaltCause | undefined {
    return this.#outcomes.size === 0 ? undefined : CAUSES.findLast((cause) => this.#outcomes.has(cause));
  }

  get outcome(): Outcome | undefined {
    const { cause } = this;
    return cause && this.#outcomes.get(cause);
  }

  /** A later attempt will continue from here. */
  get willResume(): boolean {
    return this.cause === 'pause' || this.cause === 'drain';
  }

  get isDraining(): boolean {
    return this.#outcomes.has('drain');
  }

  add(cause: HaltCause, outcome: Outcome, graceMs: number): void {
    if (this.#outcomes.has(cause) || (this.#final && cause !== 'drain')) return;
    this.#outcomes.set(cause, outcome);
    this.#setDeadline(cause, graceMs);
  }

  /** How the attempt ends when its process has crashed, or was killed after a grace period. */
  outcomeAfter(crash: Outcome, killed: boolean): Outcome {
    const { outcome = crash } = this;
    if (outcome.kind === 'Stopped' || (killed && !this.willResume)) return outcome;
    return this.#outcomes.get('drain') ?? (killed ? outcome : crash);
  }

  /** Only a drain cannot give the last save more time. */
  extendForSave(): void {
    for (const cause of this.#deadlines.keys()) if (cause !== 'drain') this.#setDeadline(cause, LAST_SAVE_GRACE_MS);
  }

  /** The outcome is known. Only a drain still cuts the clean-up short. */
  finalize(): void {
    this.#final = true;
    for (const cause of this.#deadlines.keys()) if (cause !== 'drain') this.#deadlines.delete(cause);
  }

  #setDeadline(cause: HaltCause, graceMs: number): void {
    if (graceMs === Infinity) return;
    const deadline = this.#timeline.now + graceMs;
    this.#deadlines.set(cause, deadline);
    this.#timeline.after(graceMs, () => this.#deadlines.get(cause) === deadline && this.#kill());
  }
}
