import type { Experiment } from '../../../operator/api/experiment.ts';
import type { Reuse, SpecInput } from '../../../operator/api/spec.ts';

/** What both tuners are asked to do. Ray gets `reuse_actors` for `Process`, and its default otherwise. */
export interface Workload {
  trials: number;
  iterations: number;
  slots: number;
  reuse: Reuse;
  stepSeconds: number;
  /** With it, PBT runs and both sides save at this interval. Without it, neither saves. */
  pbtInterval?: number;
  /** Whether PBT waits for every member at each comparison. Only Tunelet is measured this way. */
  synchronous?: boolean;
}

/** One call of `step`, in seconds since the epoch by the trainable's own clock. */
export interface Step {
  trial: string;
  began: number;
  ended: number;
}

export interface Run {
  /** In the order in which they began. */
  steps: Step[];
  /** For Ray, the end of its last step. For Tunelet, when everything is seen to be stored. This favours Ray. */
  ended: number;
}

export function specOf(workload: Workload, log: string, interpreter = 'python3'): SpecInput {
  const { trials, iterations, slots, reuse, stepSeconds, pbtInterval, synchronous } = workload;
  return {
    trainable: { python: 'work.py:Work', interpreter: [interpreter] },
    objectives: [{ metric: 'score', mode: 'max' }],
    config: { seconds: stepSeconds, log },
    parameters: [{ name: 'rate', float: { min: 0, max: 1 } }],
    search: { algorithm: 'random' },
    scheduler: pbtInterval ? { pbt: { interval: pbtInterval, synchronous } } : undefined,
    budget: { trials, iterations, parallel: slots, retries: 0 },
    checkpoints: { every: pbtInterval, atEnd: false, keepBest: false },
    workers: { reuse },
  };
}

/** Refuses a run that did less than it was asked to, because its figure would be too good. */
export function parseSteps(text: string, workload: Workload): Step[] {
  const steps = text
    .trim()
    .split('\n')
    .map((line) => line.split(' '))
    .map(([trial = '', began, ended]) => ({ trial, began: Number(began), ended: Number(ended) }));
  const trials = new Set(steps.map((step) => step.trial)).size;
  // An exploit takes the donor's iteration count, so PBT's total varies.
  const complete = workload.pbtInterval || steps.length === workload.trials * workload.iterations;
  if (trials !== workload.trials || !complete) {
    throw new Error(`${trials} trials ran ${steps.length} steps, but the workload is ${JSON.stringify(workload)}`);
  }
  return steps.sort((a, b) => a.began - b.began);
}

export function checkOutcome({ metadata, status }: Experiment, workload: Workload): void {
  if (status?.trials.succeeded !== workload.trials) {
    throw new Error(`${metadata.name} ended with ${JSON.stringify(status?.trials)}: ${status?.message}`);
  }
  if (workload.pbtInterval && !status.exploits) throw new Error(`${metadata.name} had no exploit`);
}
