import { durationSeconds } from '../api/duration.ts';
import { bestRecord } from './best.ts';
import { tidy } from './chores.ts';
import type { Cause } from './contract.ts';
import { allActiveHolds } from './holds.ts';
import { announce } from './notes.ts';
import { hasRoom, stop } from './outcomes.ts';
import { withdrawOffers } from './retention.ts';
import { type Ending, hasCome, records, type State, type TrialRecord } from './state.ts';
import { isComplete } from './suggestions.ts';
import { setPhase } from './transitions.ts';
import { halt } from './verdicts.ts';
import { allStored } from './writes.ts';

const CRASHES_IN_A_ROW = 5;

export function elapsedSeconds({ clock, now }: State): number {
  return clock.seconds + (clock.since === undefined ? 0 : Math.max(0, now - clock.since) / 1000);
}

export function stopClock(state: State): void {
  state.clock = { seconds: elapsedSeconds(state) };
}

function quote({ name, status }: TrialRecord): string {
  return `${name} failed (${status.reason})${status.message ? `: ${status.message}` : '.'}`;
}

function failure({ failures, spec }: State): Cause | undefined {
  const { total, run, last, fatal } = failures;
  const allowed = spec.budget.maxFailedTrials;
  if (fatal) return { reason: 'CannotCheckpoint', message: quote(fatal) };
  if (!last || (allowed === undefined ? run < CRASHES_IN_A_ROW : total <= allowed)) return undefined;
  const summary =
    allowed === undefined
      ? `${run} trials in a row failed.`
      : `Failed trials: ${total}; budget.maxFailedTrials allows ${allowed}.`;
  return { reason: 'TooManyFailures', message: `${summary} ${quote(last)}` };
}

function isOutOfTime(state: State): boolean {
  const { duration } = state.spec.budget;
  if (duration === undefined) return false;
  const left = durationSeconds(duration) - state.clock.seconds;
  return state.clock.since === undefined ? left <= 0 : hasCome(state, state.clock.since + Math.ceil(left * 1000));
}

function reasonToEnd(state: State): Pick<Ending, 'phase' | 'cause'> | undefined {
  const succeeded = (reason: string, message: string): Pick<Ending, 'phase' | 'cause'> => ({
    phase: 'Succeeded',
    cause: { reason, message },
  });
  if (state.goalReached) return succeeded('GoalReached', 'A trial reached the goal.');
  const cause = failure(state);
  if (cause) return { phase: 'Failed', cause };
  if (isOutOfTime(state))
    return succeeded('DurationReached', `The experiment ran for its ${state.spec.budget.duration}.`);
  if (state.review) reopen(state);
  if (state.open.size > 0 || state.suggesting.size > 0 || !isComplete(state)) return undefined;
  return succeeded('TrialsFinished', 'Every trial has ended.');
}

function reopen(state: State): void {
  state.review = false;
  for (const record of records(state)) {
    if (!state.open.has(record) && hasRoom(state, record)) setPhase(state, record, 'Paused', 'BudgetRaised');
  }
}

export function considerEnding(state: State): void {
  const ending = state.ending ? undefined : reasonToEnd(state);
  if (ending) state.ending = { ...ending, final: false };
}

/** An experiment that ends without anything to show has failed, whatever ended it. */
function lackOfResult(state: State): Cause | undefined {
  const [objective] = state.spec.objectives;
  const all = records(state);
  const failed = state.failures.last ?? all.findLast(({ status }) => status.phase === 'Failed');
  const empty = objective ? !bestRecord(state) : failed && !all.some(({ status }) => status.phase === 'Succeeded');
  if (!empty) return undefined;
  const summary = objective ? `No trial ended with a finite value of ${objective.metric}.` : 'No trial succeeded.';
  return { reason: 'NoResult', message: failed ? `${summary} ${quote(failed)}` : summary };
}

/** Ends the open trials, then exports and prunes, and only then lets the final phase be shown. */
export function windDown(state: State, ending: Ending): void {
  if (ending.final) return;
  stopClock(state);
  for (const record of [...state.open]) {
    if (record.hold) halt(record, 'stop', ending.cause.reason);
    else stop(state, record, ending.cause.reason);
  }
  if (state.open.size > 0 || allActiveHolds(state).length > 0) return;
  withdrawOffers(state);
  if (!allStored(state) || !tidy(state)) return;
  const lack = ending.phase === 'Succeeded' && lackOfResult(state);
  state.ending = lack ? { phase: 'Failed', cause: lack, final: true } : { ...ending, final: true };
  const { phase, cause } = state.ending;
  announce(state, phase === 'Failed' ? 'Warning' : 'Normal', cause.reason, cause.message);
}

/** Any edit gives an ended experiment another go. It ends again at once if nothing has been gained. */
export function reconsider(state: State): void {
  if (state.ending?.phase === 'Failed') {
    state.failures = { ...state.failures, run: 0, fatal: undefined, forgiven: state.trials.length };
  }
  state.ending = undefined;
  state.exhaustedAt = Infinity;
  state.review = true;
  state.rejudge = true;
  state.warnings.clear();
}
