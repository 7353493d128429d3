import { releaseAfterWrite } from './retention.ts';
import { hasCome, type State } from './state.ts';
import { SOON, touch } from './transitions.ts';

/** Issues the Trial writes that are due. */
export function writeTrials(state: State): void {
  for (const [record, due] of state.due) {
    if (record.saving || !hasCome(state, due)) continue;
    state.due.delete(record);
    const { name, spec, version } = record;
    // A new Trial is created without a status, which a short trial would outdate at once.
    const bare = !record.stored && record.status.phase === 'Pending';
    const status = bare ? undefined : { ...record.status };
    record.saving = { version, spec, attempt: spec.attempt, checkpoints: status?.checkpoints };
    state.commands.push({ type: 'saveTrial', trial: spec.number, name, spec, status });
    state.writing.add(record);
    if (bare) touch(state, record, SOON);
  }
}

export function trialSaved(state: State, trial: number): void {
  const record = state.trials[trial];
  if (!record?.saving) return;
  const before = record.stored;
  record.stored = record.saving;
  record.saving = undefined;
  state.writing.delete(record);
  if (before?.attempt !== record.stored.attempt) state.rejudge = true;
  releaseAfterWrite(state, record, before);
  advanceCounter(state);
}

/** A deleted Trial counts as stopped, and its number is never used again. */
export function forgetTrial(state: State, trial: number): void {
  const record = state.trials[trial];
  state.trials[trial] = null;
  if (record) {
    for (const set of [state.open, state.due, state.writing, state.unpruned]) set.delete(record);
    state.obstacles.delete(record.name);
  }
  state.rejudge = true;
  state.status.changed = true;
  advanceCounter(state);
}

export function advanceCounter(state: State): void {
  while (state.trials[state.created] === null || state.trials[state.created]?.stored) state.created++;
}

export function allStored(state: State): boolean {
  return state.due.size === 0 && state.writing.size === 0;
}
