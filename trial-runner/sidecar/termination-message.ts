import type { Report } from '../protocol/notices.ts';
import { PROTOCOL_VERSION, type TerminationMessage } from '../protocol/pod.ts';
import { clip } from '../runner/outcomes.ts';

/** The kubelet's limits on termination messages. It divides the pod's evenly between the containers. */
const CONTAINER_BYTES = 4096;
const POD_BYTES = 12 * 1024;

/** Keeps about `count` of each list. The whole report is in the attempt's folder. */
function shorten(report: Report, count: number): Report {
  const { curve, metrics, marks, checkpoints, peak, outcome } = report;
  const stride = Math.ceil(curve.length / count);
  return {
    ...report,
    metrics: Object.fromEntries(Object.entries(metrics).slice(0, count)),
    curve: curve.filter((_, index) => (curve.length - 1 - index) % stride === 0),
    marks: marks.slice(-count),
    checkpoints: checkpoints.filter(
      ({ iteration }, index) => index >= checkpoints.length - count || iteration === peak?.iteration,
    ),
    outcome: outcome && { ...outcome, message: outcome.message && clip(outcome.message, 128 * count) },
  };
}

export function terminationMessageText(reports: Report[], containers = 2): string {
  const limit = Math.min(CONTAINER_BYTES, Math.floor(POD_BYTES / containers));
  const textOf = (some: Report[]): string =>
    JSON.stringify({ version: PROTOCOL_VERSION, reports: some } satisfies TerminationMessage);
  const fits = (some: Report[]): boolean => Buffer.byteLength(textOf(some)) <= limit;
  // An attempt without a final report counts as disrupted anyway, so disrupted attempts are left out first.
  const isDisrupted = (report: Report): number => Number(report.outcome?.kind === 'Disrupted');
  let kept = reports.filter(({ outcome }) => outcome).sort((a, b) => isDisrupted(a) - isDisrupted(b));
  const whole = kept;
  for (let count = 32; count >= 1 && !fits(kept); count /= 2) kept = whole.map((report) => shorten(report, count));
  while (kept.length > 0 && !fits(kept)) kept = kept.slice(0, -1);
  return textOf(kept);
}
