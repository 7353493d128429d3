import { REPORT_BOUNDS, type Report } from '../../../trial-runner/protocol/notices.ts';
import { STATUS_BOUNDS } from '../../api/limits.ts';
import { meetsGoal, signOf } from '../../api/objective.ts';
import type { Objective, Spec } from '../../api/spec.ts';
import { isSinceExploit, type TrialStatus } from '../../api/trial.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import { withStatus } from './transitions.ts';

const roundSeconds = (seconds: number): number => Math.round(seconds * 1e4) / 1e4;

/** Under a clock, results can come before the first iteration is over. */
export function hasResults({ blank, iteration, metrics, checkpoints }: Report): boolean {
  return !blank && (iteration > 0 || checkpoints.length > 0 || Object.keys(metrics).length > 0);
}

/** The trial with the times and results in a report of its current attempt. */
export function withResults(trial: TrialView, report: Report, spec: Spec): TrialView {
  const { objectives, progress } = spec;
  // What an Optuna objective reports on its way is only for the scheduler, and may even be another metric.
  const hasValue = !spec.trainable.style || report.outcome?.kind === 'Completed';
  const [seconds = 0, stepSeconds = 0] = trial.status.spent ?? [];
  return withStatus(trial, {
    seconds: roundSeconds(seconds + report.seconds),
    stepSeconds: roundSeconds(stepSeconds + report.stepSeconds),
    ...(report.canExport && { exportable: true }),
    ...(report.asked && askedFields(report.asked)),
    ...(hasResults(report) && {
      iteration: report.iteration,
      metrics: report.metrics,
      curve: curveOf(progress ? trial.status.curve : undefined, report.curve),
      interrupted: report.interrupted || undefined,
      trainedOn: report.trainedOn,
      ...(hasValue && reachesGoal(objectives[0], report) && { reachedGoal: true }),
      marks: marksOf(trial, report),
      ...(hasValue && valuesOf(trial, report, objectives)),
    }),
  });
}

function askedFields({ space, values, attributes }: NonNullable<Report['asked']>): Partial<TrialStatus> {
  return { space, parameters: values, attributes: Object.keys(attributes).length > 0 ? attributes : undefined };
}

/** A script that resumes from its own file starts a new attempt at a late iteration. Its earlier points still hold. */
function curveOf(before: TrialStatus['curve'], reported: Report['curve']): TrialStatus['curve'] {
  const [[first] = []] = reported;
  if (first === undefined) return before;
  let earlier = before?.filter(([iteration = 0]) => iteration < first) ?? [];
  if (earlier.length === 0) return reported;
  const half = REPORT_BOUNDS.curve / 2;
  if (earlier.length > half) earlier = earlier.filter((_, index) => index % 2 === 0);
  const isKept = (_: unknown, index: number): boolean => reported.length <= half || (reported.length - index) % 2 === 1;
  return [...earlier, ...reported.filter(isKept)];
}

/** By the peak, since the latest value may have fallen back between two reports. */
function reachesGoal(objective: Objective | undefined, { peak }: Report): boolean {
  return objective?.onGoal === 'Finish' && meetsGoal(objective, peak?.value);
}

function valuesOf({ status }: TrialView, report: Report, objectives: Objective[]): Partial<TrialStatus> {
  const [first] = objectives;
  if (!first) return {};
  const sign = signOf(first);
  const improved = report.peak && (!status.peak || sign * report.peak.value > sign * status.peak.value);
  const peak = first.scope === 'best' && improved ? report.peak : status.peak;
  const latest = report.outcome?.kind === 'Diverged' ? undefined : (report.values[0] ?? undefined);
  const value = first.scope === 'best' ? peak?.value : latest;
  const values = [value, ...report.values.slice(1, objectives.length)].filter((each) => typeof each === 'number');
  return { peak, value, values: objectives.length > 1 && values.length === objectives.length ? values : undefined };
}

/** The same list if the report has no new mark. A later attempt's mark replaces an earlier one's at that iteration. */
function marksOf({ spec, status }: TrialView, report: Report): TrialStatus['marks'] {
  const marks = new Map(status.marks?.map((mark) => [mark.iteration, mark]));
  const oldest = marks.size < STATUS_BOUNDS.marks ? 0 : (status.marks?.[0]?.iteration ?? 0);
  const added = report.marks.filter(
    (mark) =>
      isSinceExploit(spec, mark) &&
      mark.iteration >= oldest &&
      mark.attempt > (marks.get(mark.iteration)?.attempt ?? -1),
  );
  if (added.length === 0) return status.marks;
  for (const mark of added) marks.set(mark.iteration, mark);
  return [...marks.values()].sort((a, b) => a.iteration - b.iteration).slice(-STATUS_BOUNDS.marks);
}
