import type { Run, Step } from './workload.ts';

/** From the first step on, so that the start of Ray's cluster and of the first pods is left out. */
export function stepsPerSecond({ steps, ended }: Run): number {
  return (steps.length - 1) / (ended - (steps[0]?.began ?? Number.NaN));
}

/** The rate at which these steps began. */
export function startRate(steps: Step[]): number {
  return stepsPerSecond({ steps, ended: steps.at(-1)?.began ?? Number.NaN });
}

/** A trial occupies its slot from the start of its first step to the end of its last, exploits included. */
export function shareInSteps({ steps }: Run): number {
  let occupied = 0;
  for (const own of Map.groupBy(steps, (step) => step.trial).values()) {
    occupied += (own.at(-1)?.ended ?? 0) - (own[0]?.began ?? 0);
  }
  return steps.reduce((sum, step) => sum + step.ended - step.began, 0) / occupied;
}

/** From that time until each of these trials has begun a step. */
export function secondsToResume(steps: Step[], trials: string[], since: number): number {
  const next = (trial: string): number =>
    steps.find((step) => step.trial === trial && step.began > since)?.began ?? Infinity;
  return Math.max(...trials.map(next)) - since;
}

/** The share of these GPUs' time that went into steps, from that time to the end of the last step. */
export function shareOfGpus(steps: Step[], gpus: number, since: number): number {
  const busy = steps.reduce((sum, { began, ended }) => sum + Math.max(0, ended - Math.max(began, since)), 0);
  return busy / (gpus * (Math.max(...steps.map(({ ended }) => ended)) - since));
}

export function longestPause(steps: Step[]): number {
  return steps.reduce((most, step, index) => Math.max(most, step.began - (steps[index - 1] ?? step).ended), 0);
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (index: number): number => sorted[index] ?? Number.NaN;
  return (at(Math.floor((sorted.length - 1) / 2)) + at(Math.floor(sorted.length / 2))) / 2;
}
