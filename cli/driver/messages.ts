import { Writable } from 'node:stream';
import type { RunView } from '../../operator/local/folder.ts';
import { printable } from '../view/cells.ts';
import { boardText, type Progress, plainLines } from '../view/progress.ts';
import type { Standings } from '../view/standings.ts';
import { emit } from './protocol.ts';

// The program prints these. A notebook would not show this process's output, and a redrawn table would erase the program's.

export const say = (text: string): void => emit({ type: 'message', text: printable(text) });

export function progressLines(quiet: boolean): Progress {
  const stream = new Writable({
    decodeStrings: false,
    write(line: string, _, done) {
      if (!quiet || /^(warning|Stalled)\b/.test(line)) emit({ type: 'message', text: line.trimEnd() });
      done();
    },
  });
  return plainLines(stream);
}

export function sayEnded(run: RunView, standings: Standings, progress: Progress): void {
  progress.print(boardText(run, standings, process.stderr));
  const { phase, reason, message } = run.experiment.status ?? {};
  emit({ type: 'ended', phase, reason, message });
}
