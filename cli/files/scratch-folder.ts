import { mkdtempSync, rmSync } from 'node:fs';
import { constants } from 'node:os';

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

export interface ScratchFolder {
  path: string;
  remove(): void;
}

/** A new folder that is deleted at the latest when this process exits, also on Ctrl-C. */
export function scratchFolder(prefix: string): ScratchFolder {
  const path = mkdtempSync(prefix);
  // By default a signal ends the process without an `exit` event. If another listener exists, it cleans up and then exits.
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
