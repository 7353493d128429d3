import type { Cause, Reason } from '../../../reasons/table.ts';
import { hasClass, storedReason } from '../../../reasons/table.ts';
import type { ExperimentStatus } from '../../api/experiment.ts';
import { STATUS_BOUNDS } from '../../api/limits.ts';
import type { Outbox } from '../outbox.ts';
import type { TrialIndex } from '../trials/table.ts';

const MAX_WARNING_EVENTS = 256;
const MAX_WARNING_LENGTH = 1024;
export const ABOUT_BEST: Reason[] = [
  'CheckpointBehind',
  'ModelUnchecked',
  'BestStoppedEarly',
  'NotConfirmed',
  'WinnerUnclear',
  'SeedUnused',
];
/** The end of the experiment gives these again if they still hold. */
const CHECKED_AT_END: Reason[] = [
  ...ABOUT_BEST,
  'NotResumed',
  'ExportFailed',
  'NoFinishedModel',
  'PointsNotRun',
  'InvalidSpec',
];

/** The warnings, and the stall causes that only the driver can see. */
export class Diagnostics {
  readonly #outbox: Outbox;
  readonly #stallCauses = new Map<string, { cause: Cause; blocks: boolean }>();
  readonly #recorded = new Set<string>();
  #warnings: readonly Cause[];
  /** The warnings about an earlier spec that the driver has not repeated for the current one. */
  readonly #unconfirmed = new Set<Reason>();

  constructor(outbox: Outbox, stored: ExperimentStatus['warnings'] = []) {
    this.#outbox = outbox;
    this.#warnings = stored.map(({ reason, message }) => ({ reason: storedReason(reason), message }));
  }

  /** The same list until it changes. */
  get warnings(): readonly Cause[] {
    return this.#warnings;
  }

  /** Why no worker may be started. */
  get blockingCause(): Cause | undefined {
    return this.#stallCauses.values().find(({ blocks }) => blocks)?.cause;
  }

  get stallCause(): Cause | undefined {
    return this.#stallCauses.values().next().value?.cause;
  }

  setStallCause(key: string, cause: Cause | undefined, blocks: boolean): void {
    if (cause && this.#stallCauses.get(key)?.cause.reason !== cause.reason) this.#outbox.event('Warning', cause);
    if (cause) this.#stallCauses.set(key, { cause, blocks });
    else this.#stallCauses.delete(key);
  }

  /** The status keeps the first warning of each reason. Each distinct one is an Event, once. */
  warn({ reason, message }: Cause): void {
    const warning = { reason, message: message.slice(0, MAX_WARNING_LENGTH) };
    if (this.#unconfirmed.delete(reason)) this.withdraw([reason]);
    const first = this.#warnings.find((other) => other.reason === reason);
    if (first?.message === warning.message) return;
    if (!first && this.#warnings.length < STATUS_BOUNDS.warnings) this.#warnings = [...this.#warnings, warning];
    const key = `${reason} ${warning.message}`;
    if (this.#recorded.has(key) || this.#recorded.size >= MAX_WARNING_EVENTS) return;
    this.#recorded.add(key);
    this.#outbox.event('Warning', warning);
  }

  withdraw(reasons: readonly Reason[]): void {
    const rest = this.#warnings.filter(({ reason }) => !reasons.includes(reason));
    if (rest.length < this.#warnings.length) this.#warnings = rest;
  }

  has(reason: Reason): boolean {
    return this.#warnings.some((warning) => warning.reason === reason);
  }

  /** What the trials have shown stays true, so only the warnings that are checked again can go. */
  onEdit(): void {
    for (const { reason } of this.#warnings)
      if (hasClass(reason, 'specWarning') || reason === 'ClaimNotShared') this.#unconfirmed.add(reason);
    this.withdraw(CHECKED_AT_END);
  }

  /** An invalid spec has not been checked for warnings. */
  withdrawUnconfirmed(): void {
    if (this.#unconfirmed.size === 0 || this.blockingCause) return;
    this.withdraw([...this.#unconfirmed]);
    this.#unconfirmed.clear();
  }
}

/** Warns when a trial runs an image that the earlier ones did not. */
export function mixedImagesCheck(diagnostics: Diagnostics): TrialIndex {
  const images = new Set<string>();
  return {
    update(before, after) {
      const image = after?.status.imageID;
      if (image === undefined || images.has(image)) return;
      images.add(image);
      if (!before || images.size === 1) return;
      const message =
        "Trials have run different images, so their results may not be comparable. See each Trial's imageID.";
      diagnostics.warn({ reason: 'MixedImages', message });
    },
  };
}
