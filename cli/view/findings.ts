import { findingsOf } from '../../analysis/findings/findings.ts';
import type { RunView } from '../../operator/local/folder.ts';
import { printable } from './cells.ts';

/** Empty if there are none. */
export function findingsText(run: RunView): string {
  const lines = findingsOf(run.experiment, run.trials()).map(({ text }) => `  ${text}`);
  return lines.length > 0 ? printable(['Findings:', ...lines].join('\n')) : '';
}
