import { traitsOf } from '../api/scheduler.ts';
import { learns } from '../search/index.ts';
import { allActiveHolds, ownerOf } from './holds.ts';
import { place } from './placement.ts';
import { parallelOf } from './settings.ts';
import { hasCome, isAttemptStored, type State, type TrialRecord } from './state.ts';
import { makeTrials } from './suggestions.ts';
import { nextAttempt } from './transitions.ts';
import { halt, isRunnable } from './verdicts.ts';

/** When trials are shorter than a write, this many are made ahead of the slots. */
const AHEAD = 12;
/** No trial is made while this many writes are outstanding, so a slow store slows the search and not memory. */
const MAX_BACKLOG = 32;

/** Gives free slots to waiting trials, and makes new trials for those that are left. */
export function admit(state: State): void {
  const population = traitsOf(state.spec.scheduler).population;
  const free = parallelOf(state) - allActiveHolds(state).length;
  // In a population those furthest behind go first. Otherwise older trials do, so that a promotion beats a new trial.
  const queue = [...state.open]
    .filter((record) => isRunnable(state, record))
    .sort((a, b) => (population ? a.status.iteration - b.status.iteration : 0) || a.spec.number - b.spec.number);
  const ready: TrialRecord[] = [];
  for (const record of queue.slice(0, Math.max(0, free))) {
    if (record.status.phase === 'Paused') nextAttempt(state, record, 'Resuming');
    else if (isAttemptStored(record) && hasCome(state, record.notBefore)) ready.push(record);
  }
  place(state, ready);

  const ahead = state.brisk && state.settings.reuse !== 'Never' && !learns(state.search.algorithm) ? AHEAD : 0;
  const room = MAX_BACKLOG - state.writing.size - state.suggesting.size;
  makeTrials(state, population ? room : Math.min(room, free + ahead - queue.length - state.suggesting.size));
}

/** After `parallel` was lowered, pauses the extra trials. One that cannot save is left to finish. */
export function shed(state: State): void {
  const staying = allActiveHolds(state).flatMap((hold) => (hold.halt ? [] : (ownerOf(state, hold) ?? [])));
  const extra = staying.length - parallelOf(state);
  if (extra <= 0 || !state.durable) return;
  const pausable = staying.filter((record) => record.canSave).sort((a, b) => b.spec.number - a.spec.number);
  for (const record of pausable.slice(0, extra)) halt(record, 'pause', 'ParallelLowered');
}
