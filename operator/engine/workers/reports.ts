import { logDir } from '../../../trial-runner/protocol/layout.ts';
import type { Outcome, Report } from '../../../trial-runner/protocol/notices.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import type { Config } from '../config.ts';
import type { FailurePolicy } from '../life-cycle/failure-policy.ts';
import type { LifeCycle } from '../life-cycle/life-cycle.ts';
import type { Pruning } from '../tasks/pruning.ts';
import { newCheckpoints, withCheckpoints, withoutSkipped } from '../trials/checkpoints.ts';
import { hasResults, withResults } from '../trials/results.ts';
import type { TrialTable } from '../trials/table.ts';
import { withPhase, withStatus } from '../trials/transitions.ts';
import type { Placement } from './placement.ts';
import type { WorkerPool } from './pool.ts';
import type { StartUpTimes } from './start-up-times.ts';
import type { Worker } from './worker.ts';

/** Reports of further attempts from one sidecar are ignored. */
const MAX_PLACEMENTS = 2048;

export interface ReportParts {
  config: Config;
  trials: TrialTable;
  pool: WorkerPool;
  lifeCycle: LifeCycle;
  failurePolicy: FailurePolicy;
  pruning: Pruning;
  startUpTimes: StartUpTimes;
  newTrials: { readonly planned: number };
}

export function onReport(parts: ReportParts, worker: Worker, report: Report, now: number): void {
  const { trials, pool, failurePolicy } = parts;
  const placement = worker.placementOf(report) ?? placeUnknownAttempt(parts, worker, report);
  if (!placement || placement.isOutdated(report)) return;
  placement.onReport(report, now);
  const isCurrent = pool.isCurrent(placement);
  if (isCurrent) {
    parts.startUpTimes.onReport(worker, placement, report, trials.get(report.trial)?.status.iteration ?? 0, now);
    recordProgress(parts, worker, report, now);
  }

  const { outcome } = report;
  // Only the container's state can say why it was lost, so that outcome waits for the worker's end.
  if (!outcome || (isCurrent && outcome.reason === 'ContainerLost')) return;
  // A sidecar of an earlier release does not repeat the halt's message.
  const { halt } = placement;
  const message = outcome.message ?? (halt?.reason === outcome.reason ? halt.message : undefined);
  if (isCurrent) failurePolicy.onOutcome(report.trial, checked(parts, report.trial, { ...outcome, message }), now);
  placement.end(trials.revision);
}

/** A trial whose time ran out before any result has not succeeded. Only the engine knows all of its attempts. */
function checked({ config, trials }: ReportParts, trial: number, outcome: Outcome): Outcome {
  if (outcome.kind !== 'Completed' || outcome.reason !== 'TrialDuration') return outcome;
  const { curve, value, iteration, metrics = {} } = (trials.get(trial) as TrialView).status;
  const [objective] = config.spec.objectives;
  if (objective ? curve?.length || value !== undefined : iteration > 0 || Object.keys(metrics).length > 0)
    return outcome;
  const missing = objective ? `"${objective.metric}"` : 'any result';
  const message = `budget.trialDuration ran out before the trainable reported ${missing}.\n${outcome.message ?? ''}`;
  return { kind: 'Broken', reason: 'ObjectiveMissing', message: message.trimEnd() };
}

function placeUnknownAttempt(
  { newTrials, trials, pool }: ReportParts,
  worker: Worker,
  report: Report,
): Placement | undefined {
  if (worker.hasAcknowledged(report) || worker.placements.length >= MAX_PLACEMENTS) return undefined;
  if (!trials.isTaken(report.trial) && report.trial >= newTrials.planned) return undefined;
  return pool.place(worker, report.trial, report.attempt);
}

function recordProgress(parts: ReportParts, worker: Worker, report: Report, now: number): void {
  const { config, trials, lifeCycle, failurePolicy, pruning } = parts;
  lifeCycle.onTrialRunning(now);
  if (report.stepSeconds > 0) failurePolicy.onStep(report.trial);

  const { checkpoints, objectives } = config.spec;
  const policy = { checkpoints, objectives, mayDonate: config.traits.population && lifeCycle.stage.name === 'active' };
  const before = withoutSkipped(trials.get(report.trial) as TrialView, report);
  const running = before.status.phase === 'Running' ? before : started(config, before, worker, now);
  const added = hasResults(report) ? newCheckpoints(before, report.checkpoints) : [];
  const measured = withResults(withSilence(running, report), report, config.spec);
  const after = hasResults(report) ? withCheckpoints(measured, added, policy, config.root) : measured;
  trials.update(report.trial, () => after);

  if (running !== before) worker.onTrialStarted(report.trial);
  const listed = (trial: TrialView): number => trial.status.checkpoints?.length ?? 0;
  if (listed(after) < listed(before) + added.length) pruning.onCheckpointsDropped(report.trial);
}

function withSilence(trial: TrialView, { silence }: Report): TrialView {
  if (silence !== undefined) return withPhase(trial, 'Running', { reason: 'LongSilence', message: silence });
  return trial.status.reason === 'LongSilence' ? withPhase(trial, 'Running') : trial;
}

function started({ durable, root }: Config, trial: TrialView, worker: Worker, now: number): TrialView {
  return withStatus(withPhase(trial, 'Running'), {
    startTime: trial.status.startTime ?? new Date(now).toISOString(),
    worker: worker.name,
    imageID: worker.imageID ?? trial.status.imageID,
    logDir: durable ? logDir(root, trial.spec.number) : undefined,
  });
}
