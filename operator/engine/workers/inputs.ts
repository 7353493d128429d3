import { type Cause, storedReason } from '../../../reasons/table.ts';
import type { Notice } from '../../../trial-runner/protocol/notices.ts';
import type { Input } from '../contract.ts';
import type { Diagnostics } from '../life-cycle/diagnostics.ts';
import type { Outbox } from '../outbox.ts';
import type { TaskSlot } from '../tasks/task-slot.ts';
import { withNextAttempt, withPhase, withStatus } from '../trials/transitions.ts';
import { attemptKey } from './placement.ts';
import { onReport, type ReportParts } from './reports.ts';
import type { Worker } from './worker.ts';

// What the driver reports of a worker.

export const WORKER_LOST: Cause = { reason: 'WorkerLost', message: 'Its worker disappeared.' };

type InputOf<Type> = Extract<Input, { type: Type }>;

interface Parts extends ReportParts {
  diagnostics: Diagnostics;
  taskSlot: TaskSlot;
  outbox: Outbox;
}

export function onWorkerInput(parts: Parts, input: Extract<Input, { worker: string }>, now: number): void {
  const worker = parts.pool.get(input.worker);
  if (!worker) return;
  if (input.type === 'notice') onNotice(parts, worker, input.notice, now);
  else if (input.type === 'disconnected') worker.onDisconnect();
  else if (input.type === 'workerState') onWorkerState(parts, worker, input, now);
  else if (input.type === 'workerEnded') onWorkerEnded(parts, worker, input, now);
  else {
    onWorkerEnded(parts, worker, { reports: [], cause: WORKER_LOST, crash: false }, now);
    parts.pool.remove(worker);
  }
}

function onNotice(parts: Parts, worker: Worker, notice: Notice, now: number): void {
  if (worker.link === 'ended') return;
  if (notice.type === 'hello') onHello(parts, worker, notice, now);
  else if (notice.type === 'report') onReport(parts, worker, notice.report, now);
  else if (notice.type === 'draining') worker.onDrain();
  else if (notice.type === 'taskDone') {
    worker.onTaskDone();
    parts.taskSlot.onDone(worker, notice, now);
  } else {
    parts.diagnostics.warn({ reason: storedReason(notice.reason), message: notice.message });
    if (notice.taskIsSilent !== undefined) worker.setTaskSilence(notice.taskIsSilent ? notice.message : undefined);
  }
}

function onHello(parts: Parts, worker: Worker, hello: Extract<Notice, { type: 'hello' }>, now: number): void {
  worker.onConnect(hello.draining);
  worker.setTaskSilence(hello.taskSilence);
  parts.taskSlot.onConnect(worker);
  const reported = new Set(hello.reports.map(attemptKey));
  for (const placement of worker.activePlacements) {
    const runnerHasIt = reported.has(attemptKey(placement));
    if (runnerHasIt || parts.pool.isCurrent(placement)) placement.onConnect(runnerHasIt);
    else worker.removePlacement(placement);
  }
  for (const report of hello.reports) onReport(parts, worker, report, now);
}

function onWorkerState(
  { trials, pool, taskSlot, outbox }: Parts,
  worker: Worker,
  { cause, imageID }: InputOf<'workerState'>,
  now: number,
): void {
  const known = worker.stallCause;
  if (known?.reason === 'Queued' && cause?.reason !== 'Queued') taskSlot.onAdmitted(worker, now);
  if (cause?.reason !== known?.reason || cause?.message !== known?.message) {
    if (cause && cause.reason !== known?.reason) outbox.event('Warning', cause);
    worker.setStallCause(cause);
    for (const { trial: number } of worker.placements.filter((placement) => pool.isCurrent(placement))) {
      trials.update(number, (trial) => (trial.status.phase === 'Pending' ? withPhase(trial, 'Pending', cause) : trial));
    }
  }
  if (imageID === undefined) return;
  worker.setImage(imageID);
  for (const number of worker.takeTrialsBeforeImage()) trials.update(number, (trial) => withStatus(trial, { imageID }));
}

function onWorkerEnded(
  parts: Parts,
  worker: Worker,
  end: Omit<InputOf<'workerEnded'>, 'type' | 'worker'>,
  now: number,
): void {
  const { trials, pool, failurePolicy, taskSlot, outbox } = parts;
  if (worker.link === 'ended') return;
  worker.onEnd();
  for (const report of end.reports)
    if (report.outcome?.reason !== 'ContainerLost') onReport(parts, worker, report, now);

  // Otherwise the Event of each trial that starts again names the node.
  const restartsNone = worker.isStopping || !worker.activePlacements.some((placement) => pool.isCurrent(placement));
  if (end.cause.reason === 'NodeLost' && restartsNone) outbox.event('Warning', end.cause);
  for (const placement of worker.activePlacements) {
    // A worker that the engine itself stopped, as after an edit of the template, is not a failure of its trials.
    if (pool.isCurrent(placement) && worker.isStopping) trials.update(placement.trial, withNextAttempt);
    else if (pool.isCurrent(placement))
      failurePolicy.onOutcome(placement.trial, { kind: end.crash ? 'Crashed' : 'Disrupted', ...end.cause }, now);
    placement.end(trials.revision);
  }
  taskSlot.onWorkerEnded(worker, end.crash && !worker.isStopping ? end.cause : undefined, now);
}
