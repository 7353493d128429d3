import { type Cause, hasClass, type Reason, storedReason } from '../../../reasons/table.ts';
import type { Outcome } from '../../../trial-runner/protocol/notices.ts';
import { hasEnded, mayComeFromParameters } from '../../api/trial.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import type { Config } from '../config.ts';
import type { Outbox } from '../outbox.ts';
import type { TrialIndex, TrialTable } from '../trials/table.ts';
import {
  endedEarly,
  finished,
  withNextAttempt,
  withoutLatestValue,
  withPhase,
  withStatus,
} from '../trials/transitions.ts';
import type { WorkerPool } from '../workers/pool.ts';
import { withOneMoreCrash } from './crashes.ts';
import type { Diagnostics } from './diagnostics.ts';
import type { LifeCycle } from './life-cycle.ts';
import type { Retries } from './retries.ts';

const BACKOFF_MS = { first: 250, longest: 30_000 };
/** Each try on a full volume may train for a while and lose that work, so the tries are far apart. */
const VOLUME_BACKOFF_MS = { first: 15_000, longest: 1_800_000 };
/** After this many attempts in a row without a step, the experiment is shown as stalled. */
const FAILURES_TO_STALL = 3;

interface Why {
  reason: Reason;
  message?: string;
}

/** A trial that has had to start again. */
interface Backoff {
  /** Attempts in a row that failed before they took a step. */
  consecutiveFailures: number;
  volumeFailures: number;
  /** The next attempt does not start before this time. */
  until: number;
  stallCause?: Cause;
}

const doubled = ({ first, longest }: typeof BACKOFF_MS, times: number): number => Math.min(longest, first * 2 ** times);

interface Parts {
  config: Config;
  trials: TrialTable;
  pool: WorkerPool;
  lifeCycle: LifeCycle;
  retries: Retries;
  diagnostics: Diagnostics;
  outbox: Outbox;
}

/** What becomes of a trial whose attempt has ended, and how long it waits before the next. */
export class FailurePolicy implements TrialIndex {
  readonly #parts: Parts;
  readonly #backoffs = new Map<number, Backoff>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get stallCause(): Cause | undefined {
    return this.#backoffs.values().find(({ stallCause }) => stallCause)?.stallCause;
  }

  deadlines(): Iterable<number> {
    return this.#backoffs.values().map(({ until }) => until);
  }

  mayStart(trial: number, now: number): boolean {
    return (this.#backoffs.get(trial)?.until ?? 0) <= now;
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    if (before && (!after || hasEnded(after.status.phase))) this.#backoffs.delete(before.spec.number);
  }

  onStep(trial: number): void {
    const backoff = this.#backoffs.get(trial);
    if (backoff?.volumeFailures) Object.assign(backoff, { consecutiveFailures: 0, stallCause: undefined });
    else this.#backoffs.delete(trial);
  }

  onOutcome(number: number, { kind, reason, message }: Outcome, now: number): void {
    const { config, trials } = this.#parts;
    const why = { reason: storedReason(reason), message };
    const backoff = this.#backoffs.get(number);
    if (backoff) backoff.stallCause = undefined;
    if (kind === 'Completed') trials.update(number, (trial) => finished(trial, 'Succeeded', why, now));
    else if (kind === 'Paused') trials.update(number, (trial) => withPhase(trial, 'Paused', why));
    else if (kind === 'Stopped') trials.update(number, (trial) => endedEarly(trial, why, now));
    else if (kind === 'Diverged') {
      this.#noteFailure(number);
      trials.update(number, withoutLatestValue);
      trials.update(number, (trial) =>
        config.traits.population ? withPhase(trial, 'Paused', why) : finished(trial, 'Failed', why, now),
      );
    } else if (kind === 'Broken') {
      this.#noteFailure(number);
      this.#fail(number, why, now);
    } else if (kind === 'Disrupted' || hasClass(reason, 'volume')) this.#retry(number, why, now);
    else this.#onCrash(number, why, now);
  }

  #onCrash(number: number, why: Why, now: number): void {
    const { config, trials, diagnostics } = this.#parts;
    const crashed = trials.get(number) as TrialView;
    const { name, status } = crashed;
    const crashes = withOneMoreCrash(crashed, this.#templateOf(number), config.spec);
    trials.update(number, (trial) => withStatus(trial, { failures: (status.failures ?? 0) + 1, crashes }));
    this.#noteFailure(number);
    if (crashes.inARow <= config.spec.budget.retries) this.#retry(number, why, now);
    else if (config.traits.population && mayComeFromParameters(why.reason)) this.#awaitDonor(number, why);
    else this.#fail(number, why, now);
    if (why.reason !== 'CheckpointMissing') return;

    const advice = 'Check that every node mounts the same volume (ReadWriteMany).';
    const message = `${name} cannot see a checkpoint that was committed. ${advice} ${why.message ?? ''}`.trim();
    diagnostics.warn({ reason: 'VolumeNotShared', message });
    const backoff = this.#backoffs.get(number);
    if (backoff) backoff.stallCause = { reason: 'VolumeNotShared', message };
  }

  #retry(number: number, why: Why, now: number): void {
    const { trials, lifeCycle, outbox } = this.#parts;
    trials.update(number, (trial) => withNextAttempt(trial, why));
    const onVolume = hasClass(why.reason, 'volume');
    if (!onVolume && !lifeCycle.isTraining) return;

    const backoff = this.#backoffs.get(number) ?? { consecutiveFailures: 0, volumeFailures: 0, until: 0 };
    this.#backoffs.set(number, backoff);
    const earlier = onVolume ? backoff.volumeFailures++ : backoff.consecutiveFailures++;
    const wait = onVolume ? doubled(VOLUME_BACKOFF_MS, earlier) : earlier && doubled(BACKOFF_MS, earlier - 1);
    backoff.until = now + wait;
    const next = onVolume ? `tries again in ${wait / 1000} s` : 'starts again';
    const cause = { reason: why.reason, message: `${trials.get(number)?.name} ${next}: ${why.message ?? why.reason}` };
    outbox.event('Warning', cause);
    if (onVolume || backoff.consecutiveFailures >= FAILURES_TO_STALL) backoff.stallCause = cause;
  }

  /** That of the attempt's worker, which may be from before an edit. */
  #templateOf(number: number): string {
    const { config, pool } = this.#parts;
    const placement = pool.placementOf(number);
    return placement?.template ?? pool.get(placement?.worker ?? '')?.plan.revision ?? config.current.templateHash;
  }

  #noteFailure(number: number): void {
    const failedWith = { template: this.#templateOf(number), requests: this.#parts.retries.requestsFor(number) };
    this.#parts.trials.update(number, (trial) => withStatus(trial, { failedWith }));
  }

  #awaitDonor(number: number, why: Why): void {
    const { trials, outbox } = this.#parts;
    this.#backoffs.delete(number);
    trials.update(number, (trial) => withPhase(withoutLatestValue(trial), 'Paused', why));
    const message = `${trials.get(number)?.name} has no retry left, and waits for a donor: ${why.message ?? why.reason}`;
    outbox.event('Warning', { reason: why.reason, message });
  }

  #fail(number: number, why: Why, now: number): void {
    const { trials, outbox } = this.#parts;
    trials.update(number, (trial) => finished(trial, 'Failed', why, now));
    const message = `${trials.get(number)?.name} failed: ${why.message ?? why.reason}`;
    outbox.event('Warning', { reason: why.reason, message });
  }
}
