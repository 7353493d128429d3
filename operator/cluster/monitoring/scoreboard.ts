import type { Experiment, ExperimentStatus, Summary } from '../../api/experiment.ts';
import { trialName } from '../../api/names.ts';
import { countedValue, scoredParameters, signOf } from '../../api/objective.ts';
import { type Objective, podShareOf, type Spec } from '../../api/spec.ts';
import type { Trial, TrialSpec, TrialStatus } from '../../api/trial.ts';
import { gpusOf } from '../pods/gpus.ts';
import { templateOf } from '../pods/template.ts';
import { Leaderboard } from './leaderboard.ts';

/** What `/metrics` shows of an experiment whose trials are being loaded or run. It keeps three numbers for each trial. */
export class Scoreboard {
  status?: ExperimentStatus;
  /** A trial has saved a checkpoint before its end. */
  hasSaved = false;
  readonly objective?: Objective;
  readonly #name: string;
  readonly #leaderboard = new Leaderboard();
  readonly #totals = { slotSeconds: 0, stepSeconds: 0, gpuSeconds: 0 };
  /** By trial number: the seconds that are already in the totals. */
  readonly #slotSeconds: number[] = [];
  readonly #stepSeconds: number[] = [];
  #gpusPerSlot = 0;

  constructor({ metadata, spec, status }: Experiment, claimedGpus = 0) {
    this.status = status;
    this.objective = spec.objectives[0];
    this.#name = metadata.name;
    this.useSpec(spec, claimedGpus);
  }

  get summary(): Summary {
    const leaderboard = this.#leaderboard.rows.map(({ trial, score, parameters }) => ({
      trial: trialName(this.#name, trial),
      value: signOf(this.objective) * score,
      parameters,
    }));
    return { ...this.#totals, leaderboard };
  }

  /** `claimedGpus` are those that one pod gets through resource claims. */
  useSpec(spec: Spec, claimedGpus: number): void {
    this.#gpusPerSlot = (gpusOf(templateOf(spec)) + claimedGpus) * podShareOf(spec);
  }

  record(spec: TrialSpec, status: TrialStatus | undefined): void {
    if (!status) return;
    this.hasSaved ||= (status.checkpoints?.[0]?.iteration ?? Infinity) < (status.iteration ?? 0);
    const slotSeconds = raise(this.#slotSeconds, spec.number, status.seconds);
    this.#totals.slotSeconds += slotSeconds;
    this.#totals.gpuSeconds += slotSeconds * this.#gpusPerSlot;
    this.#totals.stepSeconds += raise(this.#stepSeconds, spec.number, status.stepSeconds);

    const value = countedValue(status);
    if (value === undefined) this.#leaderboard.remove(spec.number);
    else this.#leaderboard.set(spec.number, signOf(this.objective) * value, scoredParameters({ spec, status }));
  }

  /** A deleted trial leaves the leaderboard. Its seconds stay, since a counter never decreases. */
  forget(number: number): void {
    this.#leaderboard.remove(number);
  }

  /** Reads the parameters of trials that reached the leaderboard because better ones were deleted or got worse. */
  async readMissing(find: (number: number) => Promise<Trial | undefined>): Promise<void> {
    for (let [number] = this.#leaderboard.missing; number !== undefined; [number] = this.#leaderboard.missing) {
      const trial = await find(number);
      if (trial) this.#leaderboard.fillIn(number, scoredParameters(trial));
      else this.#leaderboard.remove(number);
    }
  }
}

/** Returns how much the entry grew. */
function raise(entries: number[], index: number, value = 0): number {
  const growth = Math.max(0, value - (entries[index] ?? 0));
  if (growth > 0) entries[index] = value;
  return growth;
}
