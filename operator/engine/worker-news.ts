import type { Notice, Report } from '../../trial-runner/protocol/notices.ts';
import { LIMITS } from '../api/limits.ts';
import { choreDone, choreLost } from './chores.ts';
import type { Cause, Input } from './contract.ts';
import { activeHolds, addHold, holdKey, ownerOf } from './holds.ts';
import { announce, warn } from './notes.ts';
import { conclude } from './outcomes.ts';
import { absorb, noteImage } from './progress.ts';
import type { Hold, State, Worker } from './state.ts';
import { AT_ONCE, nextAttempt, SOON, setPhase, touch } from './transitions.ts';
import { forgetTrial } from './writes.ts';

/** A sidecar that claims more attempts than this is not believed. */
const MAX_HOLDS = 2048;

export function hear(state: State, worker: Worker, notice: Notice): void {
  if (worker.link === 'ended') return;
  switch (notice.type) {
    case 'hello':
      greet(state, worker, notice.reports, notice.draining);
      return;
    case 'report':
      takeReport(state, worker, notice.report);
      return;
    case 'draining':
      worker.draining = true;
      return;
    case 'warning':
      warn(state, notice);
      return;
    case 'taskDone':
      if (state.chore?.worker === worker && state.chore.id === notice.id) choreDone(state, notice);
  }
}

function greet(state: State, worker: Worker, reports: Report[], draining: boolean): void {
  Object.assign(worker, { link: 'connected', draining, acked: [], settings: undefined, cause: undefined });
  if (state.chore?.worker === worker) state.chore.sent = false;
  const known = new Set(reports.map(holdKey));
  for (const [key, hold] of worker.holds) {
    hold.sent = { assign: known.has(key), judged: 0 };
    if (!known.has(key) && hold.endedAt === undefined && !ownerOf(state, hold)) worker.holds.delete(key);
  }
  for (const report of reports) takeReport(state, worker, report);
  state.rejudge = true;
}

function takeReport(state: State, worker: Worker, report: Report): void {
  const known = worker.holds.get(holdKey(report));
  if (!known && worker.acked.includes(holdKey(report))) return;
  if (!known && (worker.holds.size >= MAX_HOLDS || report.trial >= LIMITS.trials)) return;
  // An attempt is only started once its Trial is stored, so a Trial that a new leader does not find was deleted.
  if (state.trials[report.trial] === undefined) {
    if (report.trial >= state.planned) return;
    forgetTrial(state, report.trial);
  }
  const hold = known ?? addHold(state, worker, report.trial, report.attempt);
  hold.sent.assign = true;
  if (hold.endedAt !== undefined) return;
  const record = ownerOf(state, hold);
  if (record && report.sequence <= record.sequence) return;
  if (record) absorb(state, record, report, worker);
  if (!report.outcome) return;
  // Only the container's state can tell why it was lost, so the verdict waits for the worker's end.
  if (record && report.outcome.reason === 'ContainerLost' && worker.link !== 'ended') return;
  if (record) conclude(state, record, report.outcome);
  release(state, hold);
}

function release(state: State, hold: Hold): void {
  hold.endedAt = state.trials[hold.trial]?.version ?? 0;
  state.rejudge = true;
}

export function updateWorker(state: State, worker: Worker, news: Extract<Input, { type: 'workerState' }>): void {
  const { cause, imageID } = news;
  if (cause?.reason !== worker.cause?.reason || cause?.message !== worker.cause?.message) {
    if (cause && cause.reason !== worker.cause?.reason) announce(state, 'Warning', cause.reason, cause.message);
    worker.cause = cause;
    state.rejudge = true;
    for (const hold of activeHolds(worker)) {
      const record = ownerOf(state, hold);
      if (record?.status.phase === 'Pending') setPhase(state, record, 'Pending', cause?.reason, cause?.message);
    }
  }
  if (imageID === undefined || worker.imageID !== undefined) return;
  worker.imageID = imageID;
  for (const record of worker.imageless) {
    if (state.trials[record.spec.number] !== record) continue;
    noteImage(state, record, worker);
    touch(state, record, state.open.has(record) ? SOON : AT_ONCE);
  }
  worker.imageless.clear();
}

export function endWorker(state: State, worker: Worker, reports: Report[], cause: Cause, crash: boolean): void {
  if (worker.link === 'ended') return;
  Object.assign(worker, { link: 'ended', cause: undefined });
  for (const report of reports) {
    if (report.outcome?.reason !== 'ContainerLost') takeReport(state, worker, report);
  }
  for (const hold of activeHolds(worker)) {
    const record = ownerOf(state, hold);
    // A worker that the engine itself has stopped, as after an edit of the template, is no setback for its trials.
    if (record && worker.stopping) nextAttempt(state, record);
    else if (record) conclude(state, record, { kind: crash ? 'Crashed' : 'Disrupted', ...cause });
    release(state, hold);
  }
  if (state.chore?.worker === worker) choreLost(state, crash && !worker.stopping ? cause : undefined);
  state.rejudge = true;
}
