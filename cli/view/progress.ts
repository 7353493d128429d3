import { stopMessage, valueText } from '../../analysis/text.ts';
import { scoredParameters } from '../../operator/api/objective.ts';
import { hasEnded, type Trial } from '../../operator/api/trial.ts';
import { isLoggingIn } from '../../operator/cluster/kubeconfig/login-plugin.ts';
import type { RunView } from '../../operator/local/folder.ts';
import { parametersText, printable } from './cells.ts';
import { headline, leaderboard } from './leaderboard.ts';
import type { Standings } from './standings.ts';

const REDRAW_MS = 250;
const PLAIN_LINE_MS = 5000;
const MAX_ROWS = 16;

/** Shows a run while it runs: a live table on a terminal, and plain lines elsewhere. */
export interface Progress {
  /** Whether it redraws a table. */
  live: boolean;
  /** Starts showing them. The caller keeps both up to date. */
  follow(run: RunView, standings: Standings): void;
  /** A trial has changed. */
  onTrial(trial: Trial): void;
  /** Prints a line that no redraw erases. */
  print(text: string): void;
  stop(): void;
}

export async function progressOn(stream: NodeJS.WriteStream): Promise<Progress> {
  return stream.isTTY && stream.rows > 0 && process.env.TERM !== 'dumb' ? liveTable(stream) : plainLines(stream);
}

export function boardText(run: RunView, standings: Standings, stream: NodeJS.WriteStream): string {
  const size = { rows: Math.max(2, Math.min(MAX_ROWS, (stream.rows || 24) - 4)), columns: stream.columns || 160 };
  return `${headline(run.experiment, standings, Date.now())}\n${leaderboard(run, standings, size)}`;
}

async function liveTable(stream: NodeJS.WriteStream): Promise<Progress> {
  // Its Unicode tables are slow to load.
  const { createLogUpdate } = await import('log-update');
  const update = createLogUpdate(stream, { showCursor: true });
  let timer: NodeJS.Timeout | undefined;
  return {
    live: true,
    follow(run, standings) {
      // A redraw would erase a login plugin's prompt.
      const redraw = (): void => (isLoggingIn() ? update.done() : update(boardText(run, standings, stream)));
      timer = setInterval(redraw, REDRAW_MS).unref();
    },
    onTrial() {},
    print(text) {
      update.clear();
      stream.write(`${printable(text)}\n`);
    },
    stop() {
      clearInterval(timer);
      update.clear();
    },
  };
}

export function plainLines(stream: NodeJS.WritableStream): Progress {
  const shown = new Map<string, { phase: string; iteration: number; at: number }>();
  const print = (text: string): void => void stream.write(`${printable(text)}\n`);
  return {
    live: false,
    follow() {},
    onTrial({ metadata: { name }, spec, status }) {
      if (!status || status.phase === 'Pending') return;
      const { phase, iteration, value, reason } = status;
      const last = shown.get(name);
      const now = Date.now();
      if (last?.phase === phase && (last.iteration === iteration || now - last.at < PLAIN_LINE_MS)) return;
      shown.set(name, { phase, iteration, at: now });
      const facts = [
        `${name} ${phase}${reason ? ` (${reason})` : ''}`,
        `iteration ${iteration}`,
        ...(value === undefined ? [] : [`value ${valueText(value)}`]),
        ...(hasEnded(phase) || last?.phase !== phase ? [parametersText(scoredParameters({ spec, status }))] : []),
      ];
      const why = stopMessage(status);
      print(facts.filter(Boolean).join(', ') + (why ? `. ${why}` : ''));
    },
    print,
    stop() {},
  };
}
