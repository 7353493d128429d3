import { STATUS_BOUNDS } from '../api/limits.ts';
import type { Cause } from './contract.ts';
import type { State } from './state.ts';

const MAX_DISTINCT_WARNINGS = 256;
const WARNING_LENGTH = 1024;

export function announce(state: State, level: 'Normal' | 'Warning', reason: string, message: string): void {
  state.commands.push({ type: 'event', level, cause: { reason, message } });
}

/** Keeps the first warning of each reason in the status, and announces each distinct one once. */
export function warn(state: State, { reason, message }: Cause): void {
  const text = message.slice(0, WARNING_LENGTH);
  if (state.warnings.get(reason) === text) return;
  if (!state.warnings.has(reason) && state.warnings.size < STATUS_BOUNDS.warnings) {
    state.warnings.set(reason, text);
    state.status.changed = true;
  }
  const key = `${reason} ${text}`;
  if (state.announced.has(key) || state.announced.size >= MAX_DISTINCT_WARNINGS) return;
  state.announced.add(key);
  announce(state, 'Warning', reason, text);
}
