import { modelDir } from '../../../trial-runner/protocol/layout.ts';
import type { Best } from '../../api/experiment.ts';
import { shortHash } from '../../api/names.ts';
import { scoredParameters } from '../../api/objective.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import type { Config } from '../config.ts';
import type { Diagnostics } from '../life-cycle/diagnostics.ts';
import { namedCheckpoint } from '../trials/checkpoints.ts';
import { assignmentOf } from '../workers/assignment.ts';
import type { TaskRequest, TaskSlot } from './task-slot.ts';

interface Parts {
  config: Config;
  taskSlot: TaskSlot;
  diagnostics: Diagnostics;
}

/** Exports the best trial's model when the experiment succeeds. */
export class ModelExport {
  readonly #parts: Parts;
  /** The checkpoint whose export was tried last, and whether that worked. */
  #last?: { checkpoint: string; succeeded: boolean };

  constructor(parts: Parts, stored: Best | undefined) {
    this.#parts = parts;
    if (stored?.model && stored.checkpoint) this.#last = { checkpoint: stored.checkpoint, succeeded: true };
  }

  /** The model's folder, if it was exported from this checkpoint. */
  modelOf(checkpoint: string | undefined): string | undefined {
    return this.#last?.succeeded && this.#last.checkpoint === checkpoint
      ? modelDir(this.#parts.config.root)
      : undefined;
  }

  /** An edit clears the warning about a failed export, and may have fixed its cause. */
  onEdit(): void {
    if (!this.#last?.succeeded) this.#last = undefined;
  }

  isNeeded(best: TrialView): boolean {
    const { exportable, checkpoint } = best.status;
    return !!exportable && !!namedCheckpoint(best) && checkpoint !== this.#last?.checkpoint;
  }

  start(best: TrialView, now: number): void {
    const { config, taskSlot, diagnostics } = this.#parts;
    const { checkpoint = '' } = best.status;
    const assignment = {
      ...assignmentOf(best, config.search.seed),
      parameters: scoredParameters(best),
      restore: { checkpoint, iteration: namedCheckpoint(best)?.iteration ?? 0, sinceAttempt: best.spec.attempt },
      expect: undefined,
    };
    const onDone: TaskRequest['onDone'] = ({ error }) => {
      this.#last = { checkpoint, succeeded: error === undefined };
      if (error !== undefined)
        diagnostics.warn({ reason: 'ExportFailed', message: `To try again, run \`tunelet retry\`. ${error}` });
    };
    const id = `export-${shortHash(checkpoint, 12)}`;
    taskSlot.start({ id, role: 'task', task: { kind: 'export', assignment }, onDone }, now);
  }
}
