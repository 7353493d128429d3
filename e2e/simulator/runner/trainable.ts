import type { Values } from '../../../operator/api/parameter.ts';
import type { Outcome } from '../../../trial-runner/protocol/notices.ts';
import type { Settings } from '../../../trial-runner/protocol/orders.ts';
import type { Result } from '../../../trial-runner/runner/progress.ts';

/** The `config` of a simulated experiment. */
export interface Behaviour {
  /** A class by default. A `plain` command has no checkpoints. Any command saves its model when it exits by itself. */
  kind?: 'class' | 'function' | 'command' | 'plain';
  /** Rates from 0.1 to 0.3 report `done`, each at a step of its own. */
  endsEarly?: boolean;
  /** Rates from 0.6 to 0.8 always fail at their second step, and those from 0.9 diverge at their third. */
  fails?: boolean;
  cannotSave?: boolean;
  /** A function or a command offers a checkpoint with one result in this many. */
  offersEvery?: number;
  /** A function or a command ends by itself after this many epochs. */
  epochs?: number;
  /** With a rate from 0.3 to 0.5, a function or a command ends as soon as it has loaded a donor's checkpoint. */
  childQuits?: boolean;
  /** The epochs between two results. The rate picks one of these, as a tuned batch size would. */
  strides?: number[];
  /**
   * Under a clock. `objective`: every second result lacks it. `clock`: results inside an epoch lack it.
   * `both`: a result with only the clock is followed by one with only the objective.
   */
  omits?: 'objective' | 'clock' | 'both';
  /** Added to the time of each step. */
  stepSeconds?: number;
}

/** The truth about one result. A model's weights are the list of all that trained them. */
export interface Step {
  /** What the weights score, whether or not the result says so. */
  score: number;
  hasObjective: boolean;
  /** How much the weights have trained. */
  epoch: number;
  hasClock: boolean;
  /** By the rule in docs/progress.md. */
  iteration: number;
  done: boolean;
}

/** Training with a rate above this diverges at once. */
const HIGHEST_STABLE_RATE = 0.95;

/** The second objective. */
export const costOf = (parameters: Values): number => Math.abs((parameters.rate as number) - 0.7);

export const behaviourOf = ({ config }: Pick<Settings, 'config'>): Behaviour => config ?? {};

export const isCommand = ({ kind }: Behaviour): boolean => kind === 'command' || kind === 'plain';

export function strideOf({ strides = [1] }: Behaviour, parameters: Values): number {
  return strides[Math.floor(997 * (parameters.rate as number)) % strides.length] as number;
}

/** Whether a function or a command ends instead of taking another step. */
export function isOver(behaviour: Behaviour, parameters: Values, steps: Step[], isNewChild: boolean): boolean {
  const { kind = 'class', epochs = Infinity, childQuits, omits } = behaviour;
  const rate = parameters.rate as number;
  const last = steps.at(-1);
  if (kind === 'class' || !last) return false;
  if (childQuits && isNewChild && rate > 0.3 && rate < 0.5) return true;
  return last.done || (last.epoch >= epochs && (omits !== 'both' || last.hasObjective));
}

export function offersCheckpoint({ kind, offersEvery = 1 }: Behaviour, steps: Step[]): boolean {
  return (kind === 'function' || kind === 'command') && steps.length % offersEvery === 0;
}

/** One step of a deterministic trainable. */
export function takeStep(settings: Settings, parameters: Values, steps: Step[]): Step | Outcome {
  const behaviour = behaviourOf(settings);
  const { endsEarly, fails, omits } = behaviour;
  const rate = parameters.rate as number;
  const count = steps.length + 1;
  if (fails && count === 2 && rate > 0.6 && rate < 0.8)
    return rate < 0.75 ? { kind: 'Crashed', reason: 'TrainableError' } : { kind: 'Broken', reason: 'InvalidResult' };
  const diverges = rate > HIGHEST_STABLE_RATE || (fails && rate > 0.9 && count === 3);
  const last = steps.at(-1) ?? { score: 0, epoch: 0, iteration: 0 };
  const onlyScores = omits === 'both' && count % 2 === 0;
  const epoch = last.epoch + (onlyScores ? 0 : strideOf(behaviour, parameters));
  const hasClock = !onlyScores && (omits !== 'clock' || Number.isInteger(epoch));
  const byClock = hasClock ? Math.floor(epoch) : last.iteration;
  return {
    score: diverges ? NaN : 0.8 * last.score + Math.sin(3 * rate + 0.3 * count),
    hasObjective: omits === 'both' ? onlyScores : omits !== 'objective' || count % 2 === 1,
    epoch,
    hasClock,
    iteration: settings.progress ? byClock : count,
    done: !diverges && endsEarly === true && rate > 0.1 && rate < 0.3 && count > (rate - 0.1) * 20,
  };
}

/** What the trainable reports of a step. It counts in the unit that `spec.progress` describes. */
export function resultOf(settings: Settings, parameters: Values, step: Step, seconds: number): Result {
  const { metric = 'epoch', every = 1, zeroBased = false } = settings.progress ?? {};
  const metrics: Result['metrics'] = step.hasObjective ? { score: step.score, cost: costOf(parameters) } : {};
  if (step.hasClock) metrics[metric] = (step.epoch - Number(zeroBased)) * every;
  if (step.done) metrics.done = true;
  return { metrics, seconds };
}
