import { createLogUpdate } from 'log-update';
import { hasEnded, type Trial } from '../../operator/api/trial.ts';
import type { Run } from '../../operator/local/folder.ts';
import { parametersText, printable } from './cells.ts';
import { headline, leaderboard } from './leaderboard.ts';
import { valueText } from './value.ts';

const REDRAW_MS = 250;
const PLAIN_LINE_MS = 5000;
const MOST_ROWS = 16;

/** Shows a run as it goes: a live table on a terminal, and plain lines elsewhere. */
export interface Progress {
  /** Whether it redraws a table. */
  live: boolean;
  /** Starts showing whatever `current` returns. */
  follow(current: () => Run): void;
  /** A trial has changed. */
  trial(trial: Trial): void;
  /** A line that stays. */
  say(text: string): void;
  stop(): void;
}

export function progressOn(stream: NodeJS.WriteStream): Progress {
  return stream.isTTY && stream.rows > 0 && process.env.TERM !== 'dumb' ? liveTable(stream) : plainLines(stream);
}

export function boardText(run: Run, stream: NodeJS.WriteStream): string {
  const size = { rows: Math.max(2, Math.min(MOST_ROWS, (stream.rows || 24) - 4)), columns: stream.columns || 160 };
  return `${headline(run, Date.now())}\n${leaderboard(run, size)}`;
}

function liveTable(stream: NodeJS.WriteStream): Progress {
  const update = createLogUpdate(stream, { showCursor: true });
  let timer: NodeJS.Timeout | undefined;
  return {
    live: true,
    follow(current) {
      timer = setInterval(() => update(boardText(current(), stream)), REDRAW_MS).unref();
    },
    trial() {},
    say(text) {
      update.clear();
      stream.write(`${printable(text)}\n`);
    },
    stop() {
      clearInterval(timer);
      update.clear();
    },
  };
}

function plainLines(stream: NodeJS.WriteStream): Progress {
  const shown = new Map<string, { phase: string; iteration: number; at: number }>();
  const say = (text: string): void => void stream.write(`${printable(text)}\n`);
  return {
    live: false,
    follow() {},
    trial({ metadata: { name }, spec, status }) {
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
        ...(hasEnded(phase) || last?.phase !== phase ? [parametersText(spec.parameters)] : []),
      ];
      say(facts.filter(Boolean).join(', '));
    },
    say,
    stop() {},
  };
}
