import { PLAINLY_UNEVEN } from '../../../trial-runner/protocol/clock.ts';
import type { Spec } from '../../api/spec.ts';
import type { Mark } from '../../api/trial.ts';
import type { TrialView } from '../../schedulers/contract.ts';

// Evidence that one iteration is a different amount of training in different trials.

/** Metrics that count training, the most telling first. A step is as much training as its batch has samples. */
const COUNTERS = [
  { name: /(^|[/_.])epochs?$/i, inBatches: false },
  { name: /(^|[/_.])(samples|examples|tokens|timesteps|frames)(_seen|_total)?$/i, inBatches: false },
  { name: /(^|[/_.])(steps?|iter|iter_num)$/i, inBatches: true },
];
/** These hold a setting or a rate, although they end like a counter. */
const NOT_A_COUNTER =
  /(^|[/_.])(max|best|warmup|per|num_epochs|n_epochs|total_epochs|loss|acc|time|val|eval)([/_.]|$)/i;
const BATCH_SIZE = /(^|[/_.-])(bs|bsz|batch|batch[_-]?size)$/i;

type Facts = Pick<Spec, 'progress' | 'budget'>;

/** Bounds on the training in one trial's iterations, in a unit that all trials share. */
export interface Measure {
  unit: string;
  least: number;
  most: number;
  /** The facts, in words. */
  text: string;
  advice: string;
}

function batchSize({ spec }: TrialView): { name: string; size: number } | undefined {
  const [name, size] = Object.entries(spec.parameters).find(([key]) => BATCH_SIZE.test(key)) ?? [];
  return name !== undefined && typeof size === 'number' && size > 0 ? { name, size } : undefined;
}

function byCounter(trial: TrialView): Measure | undefined {
  const { iteration, metrics = {} } = trial.status;
  const names = Object.keys(metrics).filter((name) => !NOT_A_COUNTER.test(name) && !(name in trial.spec.parameters));
  for (const { name: pattern, inBatches } of COUNTERS) {
    const unit = names.find((name) => pattern.test(name));
    if (unit === undefined) continue;
    const count = metrics[unit] as number;
    // TensorBoard calls it a step even when the script passes its epoch.
    const batch = inBatches && count > iteration + 1 ? batchSize(trial) : undefined;
    // A whole number may count from 0 or from 1, and there may be a result before the first step or after the last.
    const slack = Number.isInteger(count) ? 1 : 0;
    const [least, most] = [(count - slack) / (iteration + 1), (count + slack) / (iteration - 1)];
    const size = batch?.size ?? 1;
    return {
      unit,
      least: least * size,
      most: most * size,
      text: `${trial.name} was at ${unit} ${count} in iteration ${iteration}${batch ? ` with ${batch.name} ${size}` : ''}`,
      advice: batch
        ? `Report the epoch, and set progress: {metric: epoch}. To compare after equal steps, set progress: {metric: ${unit}, every: N}.`
        : `Set progress: {metric: ${unit}}, with every: N if N of those are one iteration.`,
    };
  }
  return undefined;
}

/** With no counter, a batch size that changes how many results a whole run has. */
function byLength(trial: TrialView): Measure | undefined {
  const { iteration, reason } = trial.status;
  const batch = batchSize(trial);
  if (reason !== 'Returned' || !batch) return undefined;
  return {
    unit: '',
    least: 1 / (iteration + 1),
    most: 1 / (iteration - 1),
    text: `${trial.name} ended after ${iteration} iterations with ${batch.name} ${batch.size}`,
    advice:
      'If the batch size changes how often the script reports, report the epoch, and set progress: {metric: epoch}.',
  };
}

/** Under a clock: how far the result that decided a decision point was past it. */
function byOvershoot({ name }: TrialView, { iteration, scoredAt = iteration }: Mark): Measure {
  return {
    unit: `point ${iteration}`,
    least: scoredAt,
    most: scoredAt,
    text: `${name} was first scored at iteration ${scoredAt} for the decision at ${iteration}`,
    advice: 'Report the objective more often, or let the scheduler decide later: raise progress.every.',
  };
}

/** Under a clock: where a trial that has used its budget got its value. */
function byLastScore({ name, status }: TrialView, end: number): Measure {
  const scoredAt = status.curve?.at(-1)?.[0] ?? end;
  return {
    unit: `end ${end}`,
    least: scoredAt,
    most: scoredAt,
    text: `${name} was last scored at iteration ${scoredAt} with a budget of ${end}`,
    advice: 'Let every trial report the objective at the end of budget.iterations.',
  };
}

function measuresOf(trial: TrialView, before: TrialView | undefined, { progress, budget }: Facts): Measure[] {
  const { marks = [], attempt, iteration, reason } = trial.status;
  const { iterations: end = Infinity } = budget;
  if (progress) {
    const isNew = (mark: Mark): boolean => mark.value !== undefined && !before?.status.marks?.includes(mark);
    const added = marks === before?.status.marks ? [] : marks.filter(isNew).map((mark) => byOvershoot(trial, mark));
    return reason === 'IterationsReached' && iteration >= end ? [...added, byLastScore(trial, end)] : added;
  }
  // After a restart, a script's counters may begin again.
  const measure = attempt > 0 || iteration < 2 ? undefined : (byCounter(trial) ?? byLength(trial));
  return measure ? [measure] : [];
}

type Seen = Measure & { trial: number };

/** Keeps the two trials that differ most. */
export class UnevenIterations {
  readonly #extremes = new Map<string, { most: Seen; least: Seen }>();

  /** The warning's message, once two trials plainly differ. */
  add(trial: TrialView, before: TrialView | undefined, spec: Facts): string | undefined {
    for (const measure of measuresOf(trial, before, spec)) {
      const message = this.#compare({ ...measure, trial: trial.spec.number });
      if (message) return message;
    }
    return undefined;
  }

  #compare(seen: Seen): string | undefined {
    const pair = this.#extremes.get(seen.unit) ?? { most: seen, least: seen };
    this.#extremes.set(seen.unit, pair);
    const others = [pair.least, pair.most].filter(({ trial }) => trial !== seen.trial);
    // On a tie two trials are kept, since a member of a population may come to the same point again.
    if (seen.least >= pair.most.least) pair.most = seen;
    if (seen.most < pair.least.most) pair.least = seen;
    const [most, least] =
      others
        .map((other) => (seen.least > other.least ? ([seen, other] as const) : ([other, seen] as const)))
        .find(([more, less]) => more.least > PLAINLY_UNEVEN * less.most) ?? [];
    if (!most || !least) return undefined;
    return `Trials are compared after different amounts of training: ${most.text}, but ${least.text}. ${seen.advice}`;
  }
}
