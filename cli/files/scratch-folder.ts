import { mkdtempSync, rmSync } from 'node:fs';
import { constants } from 'node:os';

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

export interface ScratchFolder {
  path: string;
  remove(): void;
}

/** A new folder that goes at the latest when this process does, also on Ctrl-C. */
export function scratchFolder(prefix: string): ScratchFolder {
  const path = mkdtempSync(prefix);
  // A signal's default skips the `exit` event. Another listener has its own work to do before it exits.
  const interrupted = (signal: NodeJS.Signals): void => {
    if (process.listenerCount(signal) === 1) process.exit(128 + constants.signals[signal]);
  };
  const remove = (): void => {
    process.off('exit', remove);
    for (const signal of SIGNALS) process.off(signal, interrupted);
    rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  };
  process.on('exit', remove);
  for (const signal of SIGNALS) process.prependListener(signal, interrupted);
  return { path, remove };
}
