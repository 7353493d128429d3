import type { Experiment, ExperimentStatus } from '../../api/experiment.ts';
import type { Spec } from '../../api/spec.ts';
import type { RequestContext } from '../context.ts';
import { isFinalPhase } from '../finished/state.ts';
import type { Scoreboard } from '../monitoring/scoreboard.ts';
import { hasOwnStatus } from '../record/folder.ts';
import { keepMarks } from '../record/marks.ts';
import type { Recorder } from '../record/recorder.ts';
import { StatusStore } from './status-store.ts';
import { findTrial } from './trial-reads.ts';
import type { WriteRetrier } from './write-retrier.ts';

interface Parts {
  context: RequestContext;
  writes: WriteRetrier;
  board: Scoreboard;
  /** Absent without storage. */
  recorder?: Recorder;
}

/** Stores the engine's status, with what only the driver knows, and has it recorded in the folder first. */
export class StatusSaver {
  busy = false;
  readonly #parts: Parts;
  readonly #experiment: Experiment;
  readonly #store: StatusStore;
  #isMarked: boolean;

  constructor(parts: Parts, experiment: Experiment) {
    this.#parts = parts;
    this.#experiment = experiment;
    this.#store = new StatusStore(parts.context.api, experiment);
    this.#isMarked = experiment.status?.startTime !== undefined;
  }

  async save(given: ExperimentStatus, { spec, specHash }: { spec: Spec; specHash: string }): Promise<void> {
    const { context, writes, board, recorder } = this.#parts;
    const { api, owner, log } = context;
    this.busy = true;
    await writes.retryWrite('the status', () => board.readMissing((number) => findTrial(api, owner, number)));
    // A finished experiment's status also stores what the operator needs to serve it without loading its trials.
    const whole = isFinalPhase(given) ? { ...given, summary: board.summary, specHash } : given;
    const { metadata, status: first } = this.#experiment;
    const latest = { ...metadata, generation: given.observedGeneration, resourceVersion: this.#store.version };
    const experiment = { ...this.#experiment, metadata: latest, spec };
    const recorded = (await recorder?.recordStatus(experiment, whole)) ?? whole;
    const term = (hasOwnStatus(this.#experiment) && first?.folder?.term) || 0;
    const status = { ...recorded, folder: { owner: owner.uid, term, recorded: recorder?.recorded } };
    if (!this.#isMarked && status.startTime) {
      try {
        await keepMarks(api, { ...experiment, status });
        this.#isMarked = true;
      } catch (error) {
        log.warn({ err: error }, "cannot annotate the Experiment with its folder's name");
      }
    }
    await writes.retryWrite('the status', () => this.#store.save(status));
    this.busy = false;
  }
}
