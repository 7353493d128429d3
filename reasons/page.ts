import { REASONS, type ReasonClass } from './table.ts';

const SECTIONS: Record<ReasonClass, [title: string, introduction: string]> = {
  stall: [
    'A stalled experiment',
    'The condition `Stalled` is true, and clears by itself once the cause is gone. Trials that have a pod keep training, and a trial that waits for a pod shows the same reason. You may edit `spec.template` at any time.',
  ],
  experimentSucceeded: [
    'An experiment that succeeded',
    'After an edit of `budget`, `template` or `workers`, a finished experiment resumes if there is more to do.',
  ],
  experimentFailed: [
    'An experiment that failed',
    'The same edits, and `tunelet retry`, let a failed experiment try again.',
  ],
  disruption: ['Disruptions', 'The trial starts again from its checkpoint, and uses no retry.'],
  crash: [
    'Crashes',
    'Each crash uses one of `budget.retries`, and a checkpoint at a later iteration gives them back. When none is left, the trial fails.',
  ],
  volume: [
    'Volume problems',
    'The experiment is `Stalled`, and no retry is used. The trial tries again after 15 s, and then waits twice as long each time, up to 30 minutes.',
  ],
  permanent: ['Permanent failures', 'The trial fails at once, since a retry would end the same way.'],
  diverged: [
    'Divergence',
    'The trial fails, but does not count as a crash. In a population it is paused until it has a donor.',
  ],
  completed: ['A trial that succeeded', ''],
  stopped: ['A stopped trial', "A trial that is stopped because its experiment finishes has the experiment's reason."],
  paused: ['A paused trial', 'A running trial pauses at the end of its step.'],
  pending: ['A pending trial', 'It may also show why its last attempt ended, or why its pod cannot start.'],
  warning: [
    'Warnings',
    'These stop nothing. Each is an Event, and the first of each reason stays in `status.warnings`. An edit removes only those that are [checked again](failure-modes.md#warnings-after-an-edit).',
  ],
  specWarning: ['Warnings about the spec', 'These name their field, and `tunelet validate` gives them too.'],
  event: ['Other Events', '`tunelet run` prints the messages of Events and warnings.'],
};

function section(name: ReasonClass): string {
  const [title, introduction] = SECTIONS[name];
  const entries: [string, readonly string[]][] = Object.entries(REASONS[name]);
  const columns = entries.some(([, entry]) => entry.length > 1) ? ['Cause', 'What to do'] : ['Cause'];
  const rows = [
    ['Reason', ...columns],
    ['---', ...columns.map(() => '---')],
    ...entries.map(([reason, entry]) => [`\`${reason}\``, ...columns.map((_, i) => entry[i] ?? '')]),
  ];
  const table = rows.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
  return [`## ${title}`, introduction, table].filter(Boolean).join('\n\n');
}

export function reasonsPage(): string {
  const head = [
    '# Reasons',
    '<!-- Generated from reasons/table.ts by `npm run generate`. -->',
    'Every reason that an Experiment, a Trial or an Event can show. [Failure modes](failure-modes.md) says where to find them.',
  ];
  return `${[...head, ...(Object.keys(SECTIONS) as ReasonClass[]).map(section)].join('\n\n')}\n`;
}
