import { isDeepStrictEqual } from 'node:util';
import { durationSeconds } from '../../../operator/api/duration.ts';
import type { ExperimentStatus } from '../../../operator/api/experiment.ts';
import type { Trial, TrialStatus } from '../../../operator/api/trial.ts';
import type { Result } from '../history.ts';
import { costOf } from '../runner/trainable.ts';
import { invariant, type World } from '../world.ts';

// What a finished experiment says is true. These work the rules out again from the docs, and share no code with the engine.

const FAILURES_IN_A_ROW = 5;

type Finished = Trial & { status: TrialStatus };

export const directionOf = ({ experiment }: World): number => (experiment.spec.objectives[0]?.mode === 'min' ? -1 : 1);

function checkValue(world: World, { spec, status }: Finished, results: Result[]): void {
  const { value, values, peak, iteration, checkpoint } = status;
  if (value === undefined) return;
  const parameters = peak?.parameters ?? spec.parameters;
  const source = results.find(
    ({ scores }) => scores.at(-1) === value && scores.length === (peak?.iteration ?? iteration),
  );
  invariant(source, () => `trial ${spec.number} has the value ${value}, which it did not score at that iteration`);
  invariant(
    isDeepStrictEqual(source.parameters, parameters),
    () => `trial ${spec.number} scored its value with other parameters than it shows`,
  );
  invariant(!values || peak || values[1] === costOf(parameters), () => `trial ${spec.number} has a wrong second value`);
  const saved = checkpoint && world.checkpoints.get(checkpoint);
  // A step or a last save that outlasts its grace period is killed, and the checkpoint is then behind the value.
  if (!saved || status.phase !== 'Succeeded' || status.reason === 'TrialDuration') return;
  const score = saved.scores.at(-1);
  invariant(score === value, () => `the checkpoint of trial ${spec.number} scores ${score}, not ${value}`);
}

function checkRetries({ history, experiment }: World, { spec, status }: Finished): void {
  const { retries } = experiment.spec.budget;
  const { failures = 0, phase, reason } = status;
  const crashes = history.crashes.filter((trial) => trial === 'any' || trial === spec.number).length;
  invariant(failures <= crashes, () => `trial ${spec.number} used ${failures} retries for ${crashes} crashes`);
  const ranOut = phase === 'Failed' && reason !== 'Diverged' && reason !== 'InvalidResult';
  invariant(
    ranOut ? failures === retries + 1 : failures <= retries,
    () => `trial ${spec.number} is ${phase} (${reason}) after ${failures} crashes, with ${retries} retries`,
  );
}

function checkBest(world: World, { best, front }: ExperimentStatus, trials: Finished[]): void {
  const sign = directionOf(world);
  const counted = trials.filter(
    ({ status }) => status.value !== undefined && (status.phase !== 'Failed' || status.peak),
  );
  const scoreOf = ({ status }: Finished): number => sign * (status.value as number);
  const [top] = counted.toSorted((a, b) => scoreOf(b) - scoreOf(a) || a.spec.number - b.spec.number);
  const shown = best && [best.trial, best.value, best.checkpoint, best.parameters];
  const parameters = top?.status.peak?.parameters ?? top?.spec.parameters;
  const expected = top && [top.metadata.name, top.status.value, top.status.checkpoint, parameters];
  invariant(
    isDeepStrictEqual(shown, expected),
    () => `status.best is ${JSON.stringify(shown)}, and the best Trial is ${JSON.stringify(expected)}`,
  );
  invariant(!best?.model || world.exported === best.checkpoint, () => `the model is that of ${world.exported}`);

  const points = counted.flatMap((trial) => {
    const cost = trial.status.values?.[1];
    return cost === undefined ? [] : [{ name: trial.metadata.name, score: scoreOf(trial), cost }];
  });
  const listed = points.filter(({ name }) => front?.some(({ trial }) => trial === name));
  invariant(listed.length === (front?.length ?? 0), () => 'status.front lists a trial that does not count');
  for (const point of points) {
    const asGood = (other: typeof point): boolean => other.score >= point.score && other.cost <= point.cost;
    const beaten = points.some((other) => asGood(other) && (other.score > point.score || other.cost < point.cost));
    // A front of 32 is thinned.
    const right = beaten ? !listed.includes(point) : listed.length === 32 || listed.some(asGood);
    invariant(right, () => `status.front is wrong about ${point.name}`);
  }
}

function checkReason(world: World, status: ExperimentStatus, trials: Finished[]): void {
  const { history, experiment } = world;
  const { budget, objectives } = experiment.spec;
  const { goal = NaN } = objectives[0] ?? {};
  const reachesGoal = (value = NaN): boolean => directionOf(world) * (value - goal) >= 0;
  const failed = trials.filter(({ status }) => status.phase === 'Failed' && status.reason !== 'Diverged').length;
  const seconds = (Date.parse(status.completionTime ?? '') - Date.parse(status.startTime ?? '')) / 1000;
  const isTrue: Record<string, () => boolean> = {
    TrialsFinished: () => !reachesGoal(status.best?.value) && failed <= (budget.maxFailedTrials ?? Infinity),
    GoalReached: () => history.results.some(({ scores }) => reachesGoal(scores.at(-1))),
    // The two times are rounded to seconds.
    DurationReached: () => budget.duration !== undefined && seconds + 1 >= durationSeconds(budget.duration),
    TooManyFailures: () => failed + history.deleted.size > (budget.maxFailedTrials ?? FAILURES_IN_A_ROW - 1),
    NoResult: () => status.best === undefined,
    ReplayFailed: () => history.crashes.length > 0,
    SearchFailed: () => history.searchFailed,
  };
  invariant(isTrue[status.reason ?? '']?.(), () => `the experiment ended as ${status.reason}, which is not true`);
  invariant(trials.length <= (budget.trials ?? Infinity), () => `${trials.length} trials are over the budget`);
}

export function checkResults(world: World): void {
  const status = world.experiment.status as ExperimentStatus;
  const trials = [...world.trials.values()] as Finished[];
  const results = Map.groupBy(world.history.results, ({ trial }) => trial);
  for (const trial of trials) {
    checkValue(world, trial, results.get(trial.spec.number) ?? []);
    checkRetries(world, trial);
  }
  checkBest(world, status, trials);
  checkReason(world, status, trials);
}
