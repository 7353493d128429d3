import type { Report } from '../../../trial-runner/protocol/notices.ts';
import { STATUS_BOUNDS } from '../../api/limits.ts';
import { signOf } from '../../api/objective.ts';
import type { Objective } from '../../api/spec.ts';
import { isSinceExploit, type TrialStatus } from '../../api/trial.ts';
import type { TrialView } from '../../schedulers/contract.ts';
import { withStatus } from './transitions.ts';

const roundSeconds = (seconds: number): number => Math.round(seconds * 1e4) / 1e4;

export const hasResults = (report: Report): boolean => !report.blank && report.iteration > 0;

/** The trial with the times and results in a report of its current attempt. */
export function withResults(trial: TrialView, report: Report, objectives: Objective[]): TrialView {
  const [seconds = 0, stepSeconds = 0] = trial.status.spent ?? [];
  return withStatus(trial, {
    seconds: roundSeconds(seconds + report.seconds),
    stepSeconds: roundSeconds(stepSeconds + report.stepSeconds),
    ...(report.canExport && { exportable: true }),
    ...(hasResults(report) && {
      iteration: report.iteration,
      metrics: report.metrics,
      curve: report.curve.length > 0 ? report.curve : undefined,
      marks: marksOf(trial, report),
      ...valuesOf(trial, report, objectives),
    }),
  });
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
