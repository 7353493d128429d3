import { logDir } from '../../trial-runner/protocol/layout.ts';
import type { Report } from '../../trial-runner/protocol/notices.ts';
import { STATUS_BOUNDS } from '../api/limits.ts';
import { isSinceExploit } from '../api/trial.ts';
import { signOf } from '../schedulers/ranking.ts';
import { warn } from './notes.ts';
import { addCheckpoints } from './retention.ts';
import { type State, type TrialRecord, timestamp, type Worker } from './state.ts';
import { SOON, setPhase, touch } from './transitions.ts';

/** Takes a report of the trial's current attempt into its status. */
export function absorb(state: State, record: TrialRecord, report: Report, worker: Worker): void {
  const { status } = record;
  record.sequence = report.sequence;
  record.canSave = report.canSave ?? record.canSave;
  if (status.phase !== 'Running') begin(state, record, worker);
  startClock(state);
  const [seconds = 0, stepSeconds = 0] = status.spent ?? [];
  status.seconds = roundTime(seconds + report.seconds);
  status.stepSeconds = roundTime(stepSeconds + report.stepSeconds);
  if (report.canExport) status.exportable = true;
  if (report.stepSeconds > 0) {
    record.setbacks = 0;
    state.obstacles.delete(record.name);
  }
  let marked = false;
  if (!report.blank && report.iteration > 0) {
    if (report.iteration < status.iteration) state.rejudge = true;
    status.iteration = report.iteration;
    status.metrics = report.metrics;
    status.curve = report.curve.length > 0 ? report.curve : undefined;
    absorbValues(state, record, report);
    marked = absorbMarks(record, report);
    addCheckpoints(state, record, report.checkpoints);
  }
  if (marked) state.rejudge = true;
  touch(state, record, marked ? SOON : state.progressMs);
}

function roundTime(seconds: number): number {
  return Math.round(seconds * 1e4) / 1e4;
}

function begin(state: State, record: TrialRecord, worker: Worker): void {
  record.status.startTime ??= timestamp(state);
  record.status.worker = worker.name;
  if (state.durable) record.status.logDir = logDir(state.root, record.spec.number);
  noteImage(state, record, worker);
  setPhase(state, record, 'Running');
}

function startClock(state: State): void {
  state.startTime ??= timestamp(state);
  if (!state.spec.suspend && !state.ending) state.clock.since ??= state.now;
}

export function noteImage(state: State, record: TrialRecord, worker: Worker): void {
  if (worker.imageID === undefined) {
    if (worker.imageless.size < STATUS_BOUNDS.checkpoints) worker.imageless.add(record);
    return;
  }
  record.status.imageID = worker.imageID;
  if (state.images.has(worker.imageID)) return;
  state.images.add(worker.imageID);
  if (state.images.size > 1) {
    const message = "Trials have run different images, so their results may not compare. See each Trial's imageID.";
    warn(state, { reason: 'MixedImages', message });
  }
}

function absorbValues(state: State, { status }: TrialRecord, report: Report): void {
  const { objectives } = state.spec;
  const sign = signOf(state.spec);
  const [first] = objectives;
  if (!first) return;
  if (first.scope === 'best') {
    if (report.peak && (!status.peak || sign * report.peak.value > sign * status.peak.value)) status.peak = report.peak;
    status.value = status.peak?.value;
  } else {
    status.value = report.outcome?.kind === 'Diverged' ? undefined : (report.values[0] ?? undefined);
  }
  const values = [status.value, ...report.values.slice(1, objectives.length)].filter((v) => typeof v === 'number');
  status.values = objectives.length > 1 && values.length === objectives.length ? values : undefined;
  if (reachesGoal(state, status.value)) state.goalReached = true;
}

export function reachesGoal({ spec }: State, value: number | undefined): boolean {
  const goal = spec.objectives[0]?.goal;
  return goal !== undefined && value !== undefined && signOf(spec) * (value - goal) >= 0;
}

function absorbMarks({ spec, status }: TrialRecord, report: Report): boolean {
  const marks = new Map(status.marks?.map((mark) => [mark.iteration, mark]));
  const oldest = marks.size < STATUS_BOUNDS.marks ? 0 : (status.marks?.[0]?.iteration ?? 0);
  const fresh = report.marks.filter(
    (mark) =>
      isSinceExploit(spec, mark) &&
      mark.iteration >= oldest &&
      mark.attempt > (marks.get(mark.iteration)?.attempt ?? -1),
  );
  if (fresh.length === 0) return false;
  for (const mark of fresh) marks.set(mark.iteration, mark);
  status.marks = [...marks.values()].sort((a, b) => a.iteration - b.iteration).slice(-STATUS_BOUNDS.marks);
  return true;
}
