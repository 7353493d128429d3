import type { Assignment } from '../protocol/orders.ts';
import type { RunnerContext } from './context.ts';
import { CLEAN_UP, type HostLease } from './host-lease.ts';
import { DEFAULT_PAUSE_SECONDS, DEFAULT_SILENCE_SECONDS, inWords } from './silence.ts';

export const SILENCE_ADVICE = 'It may be stuck: see its output. budget.stepTimeout ends a hang, and gives its stack.';
/** The engine replaces a worker that leaves a halt unanswered for far longer. */
const HEARTBEAT_SECONDS = 60;

interface Parts {
  readonly runner: Pick<RunnerContext, 'settings'> & {
    readonly options: Pick<RunnerContext['options'], 'pauseSeconds'>;
    readonly notifier: Pick<RunnerContext['notifier'], 'warn'>;
  };
  readonly assignment: Assignment;
  readonly control: { readonly halt: unknown; readonly isResumable: boolean };
  readonly lease: Pick<HostLease, 'silence' | 'killed' | 'abort'>;
}

/** Watches one attempt for a hang. It kills a host that is over its time, and says when one has long been silent. */
export class AttemptWatch {
  readonly #runner: Parts['runner'];
  readonly #assignment: Assignment;
  readonly #control: Parts['control'];
  readonly #lease: Parts['lease'];
  /** `key` tells one wait from the next. */
  #silence: { key: string; message: string } | undefined;
  #haltTime: number | undefined;
  #heartbeatTime = 0;

  constructor({ runner, assignment, control, lease }: Parts) {
    this.#runner = runner;
    this.#assignment = assignment;
    this.#control = control;
    this.#lease = lease;
  }

  /** The silence in words, which stay the same for as long as it lasts. */
  get silence(): string | undefined {
    return this.#silence?.message;
  }

  /** Returns whether the engine should get a report now. */
  tick(iteration: number): boolean {
    const before = this.#silence;
    if (this.#control.halt) this.#haltTime ??= this.#heartbeatTime = this.#lease.silence.now();
    this.#abortIfOverdue(iteration);
    this.#followSilence(iteration);
    return this.#silence !== before || this.#takeHeartbeat();
  }

  get #silenceSeconds(): number {
    return this.#runner.settings.silenceSeconds ?? DEFAULT_SILENCE_SECONDS;
  }

  #abortIfOverdue(iteration: number): void {
    const lease = this.#lease;
    const { wait } = lease.silence;
    // A clean-up has a limit of its own, and the attempt's outcome no longer depends on it.
    if (!wait || wait.what === CLEAN_UP) return;
    const { settings, options } = this.#runner;
    const subject = `A ${wait.what} after iteration ${iteration}`;
    if (settings.stepTimeout) {
      const { seconds } = settings.stepTimeout;
      if (wait.seconds >= seconds) lease.abort(`${subject} took longer than ${inWords(seconds)} (budget.stepTimeout).`);
    } else if (this.#control.isResumable && this.#haltTime !== undefined) {
      const paused = lease.silence.secondsSince(this.#haltTime);
      if (lease.silence.hasOutlasted(paused, options.pauseSeconds ?? DEFAULT_PAUSE_SECONDS, this.#silenceSeconds))
        lease.abort(`${subject} was killed after ${inWords(wait.seconds)}. budget.stepTimeout can give it longer.`);
    }
  }

  #followSilence(iteration: number): void {
    const { settings, notifier } = this.#runner;
    const { silence } = this.#lease;
    const wait = settings.stepTimeout ? undefined : silence.describeLongWait(this.#silenceSeconds);
    if (!wait) {
      this.#silence = undefined;
      return;
    }
    const { trial, attempt, name } = this.#assignment;
    const message = `${name} ${wait}. That is after iteration ${iteration}. ${SILENCE_ADVICE}`;
    notifier.warn({ trial, reason: 'LongSilence', message }, `${trial}/${attempt}/${iteration}`);
    const key = `${silence.wait?.what}/${iteration}`;
    if (!silence.isSilent(this.#silenceSeconds)) this.#silence = undefined;
    else if (this.#silence?.key !== key) this.#silence = { key, message };
  }

  #takeHeartbeat(): boolean {
    const { silence, killed } = this.#lease;
    const isPatient = this.#haltTime !== undefined && !killed && silence.wait !== undefined;
    if (!isPatient || silence.secondsSince(this.#heartbeatTime) < HEARTBEAT_SECONDS) return false;
    this.#heartbeatTime = silence.now();
    return true;
  }
}
