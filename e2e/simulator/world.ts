import type { Experiment } from '../../operator/api/experiment.ts';
import type { Trial } from '../../operator/api/trial.ts';
import type { Random } from '../../operator/search/random-source.ts';
import type { Report, Schedule } from '../../trial-runner/protocol/notices.ts';
import type { Kubelet } from './kubelet.ts';
import type { Pod } from './pod.ts';
import type { Timeline } from './timeline.ts';

export const ROOT = '/volume';

export interface Saved {
  weight: number;
  report: Report;
}

/** All that outlives an operator: the API server's objects, the volume and the pods. */
export interface World {
  timeline: Timeline;
  random: Random;
  experiment: Experiment;
  trials: Map<number, Trial>;
  deleted: Set<number>;
  /** By path. */
  checkpoints: Map<string, Saved>;
  /** The attempts that have made their folder, each with its final report once it has one. */
  attempts: Map<string, Report | undefined>;
  pods: Map<string, Pod>;
  /** What a `schedule` task finds. */
  schedule: Schedule;
  /** The highest `parallel` that has been asked for. */
  parallel: number;
  /** How often each trial's spec has been given a new `restore`. */
  exploits: Map<number, number>;
  kubelet: Kubelet;
}

/** A broken promise. */
export class Violation extends Error {}

export function insist(holds: unknown, broken: () => string): asserts holds {
  if (!holds) throw new Violation(broken());
}
