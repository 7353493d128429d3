import type { Reason } from '../../../reasons/table.ts';
import type { Metadata } from '../../api/metadata.ts';
import { type RetryOffsets, retryOffsetsOf, retryRequestsFor } from '../../api/retry-requests.ts';
import { isDiverged, needsDonor, type TrialStatus } from '../../api/trial.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import type { Config } from '../config.ts';
import type { Outbox } from '../outbox.ts';
import type { TrialIndex, TrialTable } from '../trials/table.ts';
import { reasonOf, withNextAttempt, withStatus } from '../trials/transitions.ts';
import type { TrialWrites } from '../trials/writes.ts';
import type { Diagnostics } from './diagnostics.ts';

type FailedWith = NonNullable<TrialStatus['failedWith']>;

/** The warning that comes with a failure. The next attempt gives it again if it still holds. */
const WARNING_OF: Partial<Record<Reason, Reason<'warning'>>> = {
  ObjectiveMissing: 'ObjectiveMissing',
  CannotCheckpoint: 'CannotCheckpoint',
  CheckpointMissing: 'VolumeNotShared',
  NoResultAfterExploit: 'NoResultAfterExploit',
};

interface Parts {
  config: Config;
  trials: TrialTable;
  writes: TrialWrites;
  diagnostics: Diagnostics;
  outbox: Outbox;
}

/** Runs a failed trial again when the user asks for that, or when the template is no longer the one that it failed with. */
export class Retries implements TrialIndex {
  readonly #parts: Parts;
  /** Assumed for the failures that the first release stored. */
  readonly #firstTemplate: string;
  #offsets: RetryOffsets;
  /** The failed trials, and the members of a population that wait for a donor. */
  readonly #failed = new Map<number, FailedWith & { diverged: boolean }>();
  readonly #due = new Map<number, string>();
  /** Those whose count of requests has fallen. It is stored, so that the next raise counts from there. */
  readonly #lowered = new Set<number>();

  constructor(parts: Parts, annotations: Metadata['annotations']) {
    this.#parts = parts;
    this.#firstTemplate = parts.config.current.templateHash;
    this.#offsets = retryOffsetsOf(annotations);
  }

  get isAnyDue(): boolean {
    return this.#due.size > 0;
  }

  requestsFor(trial: number): number {
    return retryRequestsFor(trial, this.#parts.config.spec.retryFailed, this.#offsets);
  }

  /** Without `annotations`, the earlier ones stay. */
  onEdit(annotations: Metadata['annotations']): void {
    if (annotations) this.#offsets = retryOffsetsOf(annotations);
    for (const number of this.#failed.keys()) this.#classify(number);
  }

  update(before: TrialView | undefined, after: TrialView | undefined): void {
    if (before) for (const index of [this.#failed, this.#due, this.#lowered]) index.delete(before.spec.number);
    if (!after || (after.status.phase !== 'Failed' && !needsDonor(after.status))) return;
    const { failedWith = { template: this.#firstTemplate, requests: 0 } } = after.status;
    this.#failed.set(after.spec.number, { ...failedWith, diverged: isDiverged(after.status) });
    this.#classify(after.spec.number);
  }

  storeLowered(): void {
    const { trials, writes } = this.#parts;
    for (const number of this.#lowered.values().take(writes.room).toArray()) {
      const { template } = this.#failed.get(number) as FailedWith;
      const failedWith = { template, requests: this.requestsFor(number) };
      trials.update(number, (trial) => withStatus(trial, { failedWith }));
    }
  }

  startDue(): void {
    const { trials, writes, diagnostics, outbox } = this.#parts;
    for (const [number, why] of this.#due.entries().take(writes.room).toArray()) {
      const failed = trials.get(number) as TrialView;
      const warning = WARNING_OF[reasonOf(failed) as Reason];
      if (warning) diagnostics.withdraw([warning]);
      const cause = { reason: 'Retried', message: `${failed.name} runs again, ${why}.` } as const;
      trials.update(number, (trial) => withNextAttempt(trial, cause));
      outbox.event('Normal', cause);
    }
  }

  #classify(number: number): void {
    const { template, requests, diverged } = this.#failed.get(number) as FailedWith & { diverged: boolean };
    const requested = this.requestsFor(number);
    if (requested > requests) this.#due.set(number, 'as requested');
    else if (!diverged && template !== this.#parts.config.current.templateHash)
      this.#due.set(number, 'because template or workers has changed since it failed');
    else this.#due.delete(number);
    if (requested < requests) this.#lowered.add(number);
    else this.#lowered.delete(number);
  }
}
