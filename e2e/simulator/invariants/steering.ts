import { isDeepStrictEqual } from 'node:util';
import { traitsOf } from '../../../operator/api/scheduler.ts';
import { invariant, type World } from '../world.ts';
import { directionOf, type Finished } from './results.ts';
import { hasWarning } from './winner.ts';

// Edits of the space, added trials and `confirm` do what the manual says, whenever they come.

/** An edit has reached the operator by then, and so has the write of a trial that it created before. */
const EDIT_TAKES_MS = 20_000;

const rateOf = ({ spec }: Finished): number => (spec.initialParameters ?? spec.parameters).rate as number;
const isSearched = ({ spec }: Finished): boolean => spec.initial === undefined && spec.confirms === undefined;

function checkRanges({ history }: World, trials: Finished[]): void {
  for (const trial of trials.filter(isSearched)) {
    const time = history.createdAt.get(trial.spec.number) ?? 0;
    const from = history.spaceEdits.findLastIndex((edit) => edit.time < time - EDIT_TAKES_MS);
    const fits = history.spaceEdits
      .slice(from)
      .some(
        ({ parameters: [rate] }) => rate?.float && rateOf(trial) >= rate.float.min && rateOf(trial) <= rate.float.max,
      );
    invariant(from < 0 || fits, () => `trial ${trial.spec.number} lies outside the edited space`);
  }
}

function checkGrid({ experiment: { spec, status }, history }: World, trials: Finished[]): void {
  const rates = trials.filter(isSearched).map(rateOf);
  invariant(new Set(rates).size === rates.length, () => `the grid ran a point twice: ${rates}`);
  const { min = 0, max = 0, step = 1 } = spec.parameters[0]?.float ?? {};
  const count = trials.filter((trial) => trial.spec.confirms === undefined).length;
  if (status?.reason !== 'TrialsFinished' || history.deleted.size > 0 || count >= (spec.budget.trials ?? 0)) return;
  for (let rate = min; rate < max - 1e-9; rate += step)
    invariant(
      rates.some((run) => Math.abs(run - rate) < 1e-9),
      () => `the grid never ran ${rate}`,
    );
}

function checkAdded(world: World, trials: Finished[]): void {
  const { spec, status } = world.experiment;
  const mayLack = status?.phase !== 'Succeeded' || world.history.deleted.size > 0 || hasWarning(world, 'PointsNotRun');
  for (const [index, point] of (spec.search.initial ?? []).entries()) {
    const own = trials.filter((trial) => trial.spec.initial === index);
    const isRight = own.length === 0 ? mayLack || !status?.space?.edited : own.length === 1;
    invariant(isRight, () => `entry ${index} of search.initial has ${own.length} trials`);
    invariant(
      own.every((trial) => rateOf(trial) === point.rate),
      () => `entry ${index} of search.initial ran with other values`,
    );
  }
}

function checkConfirmed(world: World, trials: Finished[]): void {
  const { spec, status } = world.experiment;
  if (!spec.confirm || status?.phase !== 'Succeeded' || world.history.deleted.size > 0) return;
  invariant(!status.confirmed === hasWarning(world, 'NotConfirmed'), () => 'NotConfirmed is missing or false');
  const sign = directionOf(world);
  const finished = trials
    .filter((trial) => trial.spec.confirms === undefined && trial.status.phase === 'Succeeded')
    .filter((trial) => trial.status.value !== undefined)
    .sort((a, b) => sign * ((b.status.value as number) - (a.status.value as number)));
  const hasRepeatValue = trials.some((trial) => trial.spec.confirms !== undefined && trial.status.phase !== 'Failed');
  if (!status.confirmed) {
    const isLimited = spec.budget.totalIterations ?? spec.budget.gpuHours;
    const mustHave = status.reason === 'TrialsFinished' && finished.length > 0 && !isLimited;
    invariant(!mustHave || trials.some((trial) => trial.spec.confirms !== undefined), () => 'nothing was repeated');
    return;
  }
  invariant(hasRepeatValue, () => 'a winner was confirmed by no repeat');
  const wanted = Math.min(spec.confirm.top, new Set(finished.map(rateOf)).size);
  invariant(status.confirmed.length === wanted, () => `${status.confirmed?.length} of ${wanted} were confirmed`);
  for (const { trial: name, mean } of status.confirmed) {
    const original = trials.find(({ metadata }) => metadata.name === name) as Finished;
    const isShort = ({ status }: Finished): boolean =>
      status.reason === 'IterationsReached' && status.iteration < (spec.budget.iterations ?? 0);
    const repeats = trials.filter((trial) => trial.spec.confirms === original.spec.number && !isShort(trial));
    invariant(repeats.length >= spec.confirm.seeds, () => `${name} has only ${repeats.length} repeats`);
    invariant(
      repeats.every((trial) => isDeepStrictEqual(trial.spec.parameters, original.spec.parameters)),
      () => `a repeat of ${name} has other parameters`,
    );
    const values = repeats.flatMap(({ status }) => (status.phase === 'Succeeded' ? (status.value ?? []) : []));
    const expected = values.reduce((sum, value) => sum + value, 0) / values.length;
    invariant(values.length === 0 || Math.abs((mean ?? NaN) - expected) < 1e-9, () => `${name} has a wrong mean`);
  }
}

export function checkSteering(world: World): void {
  const { spec, status } = world.experiment;
  const trials = [...world.trials.values()] as Finished[];
  if (traitsOf(spec.scheduler).replays) return;
  checkRanges(world, trials);
  if (status?.search?.algorithm === 'grid' && !traitsOf(spec.scheduler).population) checkGrid(world, trials);
  checkAdded(world, trials);
  checkConfirmed(world, trials);
}
