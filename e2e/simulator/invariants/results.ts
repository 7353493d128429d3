import { isDeepStrictEqual } from 'node:util';
import { durationSeconds } from '../../../operator/api/duration.ts';
import type { ExperimentStatus } from '../../../operator/api/experiment.ts';
import type { Trial, TrialStatus } from '../../../operator/api/trial.ts';
import type { Result } from '../history.ts';
import { behaviourOf, costOf, type Step } from '../runner/trainable.ts';
import { invariant, type World } from '../world.ts';

// What a finished experiment says is true. These work the rules out again from the docs, and share no code with the engine.

const FAILURES_IN_A_ROW = 5;
const NO_VALUE: unknown[] = ['Diverged', 'NoResultAfterExploit'];

export type Finished = Trial & { status: TrialStatus };

export const directionOf = ({ experiment }: World): number => (experiment.spec.objectives[0]?.mode === 'min' ? -1 : 1);

export function reachesGoal(world: World, value = NaN): boolean {
  return directionOf(world) * (value - (world.experiment.spec.objectives[0]?.goal ?? NaN)) >= 0;
}

function checkValue({ spec, status }: Finished, results: Result[]): void {
  const { value, values, peak, iteration } = status;
  if (value === undefined) return;
  const parameters = peak?.parameters ?? spec.parameters;
  // Results without the objective may have followed it.
  const isLatest = ({ steps }: Result): boolean =>
    steps.at(-1)?.iteration === iteration && steps.findLast(({ hasObjective }) => hasObjective)?.score === value;
  const source = results.find(({ steps }) => steps.at(-1)?.score === value && steps.at(-1)?.hasObjective);
  const isThen = peak ? source?.steps.at(-1)?.iteration === peak.iteration : results.some(isLatest);
  invariant(
    source && isThen,
    () => `trial ${spec.number} has the value ${value}, which it did not score at that iteration`,
  );
  invariant(
    isDeepStrictEqual(source.parameters, parameters),
    () => `trial ${spec.number} scored its value with other parameters than it shows`,
  );
  invariant(!values || peak || values[1] === costOf(parameters), () => `trial ${spec.number} has a wrong second value`);
}

function checkBest(world: World, { best, front, confirmed }: ExperimentStatus, trials: Finished[]): void {
  const sign = directionOf(world);
  const counted = trials.filter(
    ({ status }) => status.value !== undefined && (status.phase !== 'Failed' || status.peak),
  );
  const scoreOf = ({ status }: Finished): number => sign * (status.value as number);
  const [top] = counted
    .filter(({ spec, metadata }) => (confirmed ? metadata.name === confirmed[0]?.trial : spec.confirms === undefined))
    .sort((a, b) => scoreOf(b) - scoreOf(a) || a.spec.number - b.spec.number);
  const shown = best && [best.trial, best.value, best.checkpoint, best.parameters];
  const parameters = top?.status.peak?.parameters ?? top?.spec.parameters;
  const expected = top && [top.metadata.name, top.status.value, top.status.checkpoint, parameters];
  invariant(
    isDeepStrictEqual(shown, expected),
    () => `status.best is ${JSON.stringify(shown)}, and the best Trial is ${JSON.stringify(expected)}`,
  );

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
  const { budget } = experiment.spec;
  const failed = trials.filter(({ status }) => status.phase === 'Failed' && !NO_VALUE.includes(status.reason)).length;
  const seconds = (Date.parse(status.completionTime ?? '') - Date.parse(status.startTime ?? '')) / 1000;
  // It trained to its own end, or to that of the budget, and never offered a checkpoint.
  const { offersEvery = 1 } = behaviourOf(experiment.spec);
  const isAtItsEnd = (step?: Step): boolean => !!step && step.iteration >= (history.firstSpec?.budget.iterations ?? 0);
  const isTrue: Record<string, () => boolean> = {
    TrialsFinished: () => !reachesGoal(world, status.best?.value) && failed <= (budget.maxFailedTrials ?? Infinity),
    GoalReached: () => history.results.some(({ steps }) => reachesGoal(world, steps.at(-1)?.score)),
    // The two times are rounded to seconds.
    DurationReached: () => budget.duration !== undefined && seconds + 1 >= durationSeconds(budget.duration),
    BudgetReached: () => {
      // Less is left than two whole trials take: one to start, beside the one that the rest is kept for.
      // The part that was kept for repeats may be unused too.
      const { iterations = 0, slotSeconds = 0 } = status.used ?? {};
      const left = (budget.totalIterations ?? Infinity) - iterations;
      const { top = 0, seeds = 0 } = experiment.spec.confirm ?? {};
      return left < (2 + top * seeds) * (budget.iterations ?? 0) || (budget.gpuHours !== undefined && slotSeconds > 0);
    },
    TooManyFailures: () => failed + history.deleted.size > (budget.maxFailedTrials ?? FAILURES_IN_A_ROW - 1),
    NoResult: () => status.best === undefined,
    ReplayFailed: () => history.crashes.length > 0,
    CannotCheckpoint: () =>
      history.attempts.some(({ steps, exited }) => steps.length < offersEvery && (exited || isAtItsEnd(steps.at(-1)))),
    SearchFailed: () => history.searchFailed,
  };
  invariant(isTrue[status.reason ?? '']?.(), () => `the experiment ended as ${status.reason}, which is not true`);
  const searched = trials.filter(({ spec }) => spec.confirms === undefined).length;
  invariant(searched <= (budget.trials ?? Infinity), () => `${searched} trials are over the budget`);
}

export function checkResults(world: World): void {
  const status = world.experiment.status as ExperimentStatus;
  const trials = [...world.trials.values()] as Finished[];
  const results = Map.groupBy(world.history.results, ({ trial }) => trial);
  for (const trial of trials) {
    if (world.history.deleted.has(trial.spec.number)) continue;
    checkValue(trial, results.get(trial.spec.number) ?? []);
  }
  checkBest(world, status, trials);
  checkReason(world, status, trials);
}
