import type { Experiment, ExperimentStatus } from '../../api/experiment.ts';
import type { Objective, Spec } from '../../api/spec.ts';
import { hasEnded, type Trial, type TrialSpec, type TrialStatus } from '../../api/trial.ts';
import { gpusOf, templateOf } from '../pods/template.ts';

const LEADERS = 10;
const MAX_PARAMETERS_TEXT = 512;

export interface Row {
  trial: string;
  value: number;
  parameters: TrialSpec['parameters'];
}

export function parametersText({ parameters }: Row): string {
  const words = Object.entries(parameters).map(([name, value]) => {
    const short = typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(4)) : value;
    return `${name}=${typeof short === 'string' ? short : JSON.stringify(short)}`;
  });
  return words.join(', ').slice(0, MAX_PARAMETERS_TEXT).toWellFormed();
}

/** What `/metrics` shows of one experiment. It outlives the session, and is then only a few rows. */
export class Scoreboard {
  status?: ExperimentStatus;
  readonly objective?: Objective;
  readonly seconds = { slot: 0, step: 0, gpu: 0 };
  #gpusPerSlot = 0;
  readonly #counted = new Map<number, [slot: number, step: number]>();
  /** A running trial's value may still fall, so none of those is dropped for being behind. */
  readonly #running = new Map<number, Row>();
  #ended = new Map<number, Row>();

  constructor({ experiment, trials }: { experiment: Experiment; trials: Trial[] }) {
    this.status = experiment.status;
    this.objective = experiment.spec.objectives[0];
    this.noteSpec(experiment.spec);
    for (const { metadata, spec, status } of trials) this.noteTrial(metadata.name, spec, status);
  }

  get leaders(): Row[] {
    return this.#best([...this.#running, ...this.#ended]).map(([, row]) => row);
  }

  noteSpec(spec: Spec): void {
    this.#gpusPerSlot = gpusOf(templateOf(spec)) / spec.workers.trialsPerPod;
  }

  noteTrial(trial: string, { number, parameters }: TrialSpec, status: TrialStatus | undefined): void {
    if (!status) return;
    const [slotBefore, stepBefore] = this.#counted.get(number) ?? [0, 0];
    const slot = Math.max(slotBefore, status.seconds ?? 0);
    const step = Math.max(stepBefore, status.stepSeconds ?? 0);
    this.#counted.set(number, [slot, step]);
    this.seconds.slot += slot - slotBefore;
    this.seconds.step += step - stepBefore;
    this.seconds.gpu += (slot - slotBefore) * this.#gpusPerSlot;

    this.forget(number);
    if (status.value === undefined || status.phase === 'Failed') return;
    (hasEnded(status.phase) ? this.#ended : this.#running).set(number, { trial, value: status.value, parameters });
    if (this.#ended.size > 4 * LEADERS) this.#ended = new Map(this.#best([...this.#ended]));
  }

  forget(number: number): void {
    this.#running.delete(number);
    this.#ended.delete(number);
  }

  /** Nothing more will be noted. */
  freeze(): void {
    this.#ended = new Map(this.#best([...this.#running, ...this.#ended]));
    this.#running.clear();
    this.#counted.clear();
  }

  #best(rows: [number, Row][]): [number, Row][] {
    const sign = this.objective?.mode === 'min' ? 1 : -1;
    return rows.sort(([m, a], [n, b]) => sign * (a.value - b.value) || m - n).slice(0, LEADERS);
  }
}
