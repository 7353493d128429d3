import type { Outcome, Report } from '../protocol/notices.ts';
import type { Assignment, Settings } from '../protocol/orders.ts';
import { compareIds, earlierAttempts } from './checkpoint-lookup.ts';
import { readFinalReport } from './final-report.ts';
import type { ResumePoint } from './resume-point.ts';

// A function or a command loads inside its first step, so a failed load is a crash before the first result.

const LOADING = /load_?checkpoint|load_state_dict|torch\.load|pickle\.load|Deserializer/i;

/** An error without what differs between two runs, such as a path's numbers. */
function signatureOf({ message = '' }: Outcome): string {
  const lines = message.trim().split('\n');
  return `${lines[0]}\n${lines.at(-1)}`.replace(/\d+/g, '');
}

/** The final reports of the attempt that saved the checkpoint, and of those after it. */
function reportsSince(from: ResumePoint, root: string, assignment: Assignment): (Report & { outcome: Outcome })[] {
  return earlierAttempts(root, assignment)
    .filter((attempt) => attempt >= (from.checkpoints.at(-1)?.attempt ?? 0))
    .flatMap((attempt) => readFinalReport(root, assignment.trial, attempt)?.report ?? []);
}

/** The outcome of an earlier attempt that timed out while it loaded this checkpoint of the trial's own. */
export function hungLoad(from: ResumePoint, { root }: Settings, assignment: Assignment): Outcome | undefined {
  const own = from.checkpoints.at(-1);
  if (!own) return undefined;
  return reportsSince(from, root, assignment).find(({ outcome, stepSeconds, checkpoints }) => {
    const loaded = checkpoints.at(-1);
    const isSame = stepSeconds === 0 && loaded && compareIds(loaded, own) === 0;
    return isSame && outcome.reason === 'TimedOut' && LOADING.test(outcome.message ?? '');
  })?.outcome;
}

/** Whether the checkpoint may be the cause of this crash, which came before the attempt's first result. */
export function mayBeFailedLoad(
  crash: Outcome,
  from: ResumePoint,
  { root }: Settings,
  assignment: Assignment,
): boolean {
  const { reason, message = '' } = crash;
  const dir = from.rescue?.dir ?? from.load?.dir;
  if (dir === undefined || (reason !== 'TrainableError' && reason !== 'ProcessExited')) return false;
  if (message.includes(dir) || LOADING.test(message)) return true;
  const alike = reportsSince(from, root, assignment).filter(
    ({ outcome }) => signatureOf(outcome) === signatureOf(crash),
  );
  // A single crash may be chance. One that also comes after a result has another cause.
  return alike.length > 0 && alike.every(({ stepSeconds }) => stepSeconds === 0);
}
