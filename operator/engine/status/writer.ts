import type { ExperimentStatus } from '../../api/experiment.ts';
import type { Outbox } from '../outbox.ts';
import { buildStatus, causeOf, phaseOf, type StatusFacts } from './build.ts';

/** Counts and the best value are written at most this often. */
const INTERVAL_MS = 2000;

/** Decides when the Experiment's status is written, and knows what is stored. */
export class StatusWriter {
  readonly #facts: StatusFacts;
  readonly #outbox: Outbox;
  #stored?: ExperimentStatus;
  #inFlight?: ExperimentStatus;
  /** When the last write was issued, and what `#details` was then. */
  #written?: { at: number; details: unknown[] };

  constructor(facts: StatusFacts, outbox: Outbox, stored: ExperimentStatus | undefined) {
    this.#facts = facts;
    this.#outbox = outbox;
    this.#stored = stored;
  }

  get stored(): ExperimentStatus | undefined {
    return this.#stored;
  }

  get isUpToDate(): boolean {
    return !this.#inFlight && this.#dueAt() === Infinity;
  }

  *deadlines(): Generator<number> {
    if (!this.#inFlight) yield this.#dueAt();
  }

  onSaved(): void {
    this.#stored = this.#inFlight ?? this.#stored;
    this.#inFlight = undefined;
  }

  /** Issues a write if one is due and none is in flight. */
  flush(now: number): void {
    if (this.#inFlight || this.#dueAt() > now) return;
    this.#inFlight = buildStatus(this.#facts, this.#stored, now);
    this.#written = { at: now, details: this.#details() };
    this.#outbox.add({ type: 'saveStatus', status: this.#inFlight });
  }

  #dueAt(): number {
    const written = this.#written;
    if (!written || this.#hasUrgentChange()) return -Infinity;
    if (this.#details().every((detail, i) => detail === written.details[i])) return Infinity;
    return this.#facts.lifeCycle.stage.name === 'finished' ? -Infinity : written.at + INTERVAL_MS;
  }

  #hasUrgentChange(): boolean {
    const { config, lifeCycle, preparation } = this.#facts;
    const stored = this.#stored;
    return (
      stored?.observedGeneration !== config.current.generation ||
      stored.phase !== phaseOf(this.#facts) ||
      stored.reason !== causeOf(this.#facts, stored)?.reason ||
      (stored.prepared ?? false) !== preparation.prepared ||
      (stored.elapsedAt !== undefined) !== lifeCycle.isClockRunning
    );
  }

  /** One of these changes whenever the rest of the status may. */
  #details(): unknown[] {
    const { trials, writes, newTrials, diagnostics } = this.#facts;
    const message = causeOf(this.#facts, this.#stored)?.message;
    return [trials.revision, writes.created, newTrials.planned, diagnostics.warnings, message];
  }
}
