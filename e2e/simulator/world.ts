import type { Experiment } from '../../operator/api/experiment.ts';
import type { Values } from '../../operator/api/parameter.ts';
import type { Trial } from '../../operator/api/trial.ts';
import type { Random } from '../../operator/search/random-source.ts';
import type { Outcome, Report, Schedule } from '../../trial-runner/protocol/notices.ts';
import type { Progress } from '../../trial-runner/runner/progress.ts';
import type { History } from './history.ts';
import type { Step } from './runner/trainable.ts';
import type { Timeline } from './timeline.ts';
import type { Stage, Timing } from './timing.ts';

export const ROOT = '/volume';

export interface Checkpoint {
  trial: number;
  attempt: number;
  parameters: Values;
  /** The weights. */
  steps: Step[];
  progress: Progress;
  /** The trainable cannot load it. */
  isDamaged?: boolean;
  /** The first attempt that resumed from an earlier one instead. */
  skippedBy?: number;
}

/** What outlives an operator and a pod: the API server's objects and the volume. */
export interface World {
  timeline: Timeline;
  random: Random;
  timing: Timing;
  history: History;
  experiment: Experiment;
  trials: Map<number, Trial>;
  /** By path. */
  checkpoints: Map<string, Checkpoint>;
  /** For each trial, the weights that its command saved in its own folder when it exited. */
  folders: Map<number, Step[]>;
  /** For each trial, the attempts that have created their folder, each with its final report once it has one. */
  attempts: Map<number, Map<number, { report: Report; trialSeconds: number } | undefined>>;
  /** The checkpoint that the model in the model folder was exported from. */
  exported?: string;
  /** What a `schedule` task finds. */
  schedule: Schedule;
  isVolumeFull?: boolean;
  /** By the template's hash: how each attempt in its pods ends. */
  wrongTemplates: Map<string, Outcome>;
  /** The chance that a write or a task fails, that a message is very late, and that it comes twice. */
  errorRate: number;
  searchErrorRate: number;
  /** Lets a fault be aimed at the middle of a stage. */
  onStage?(pod: string, stage: Stage, milliseconds: number): void;
  /** Called when a value that meets the goal is stored. */
  onGoal?(): void;
}

export function hasError({ random, errorRate }: World): boolean {
  return random.uniform() < errorRate;
}

export function invariant(condition: unknown, describeViolation: () => string): asserts condition {
  if (!condition) throw new Error(describeViolation());
}
