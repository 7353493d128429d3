import type { Answer, SearchRequest } from '../contract.ts';
import type { PackedChanges } from '../history/stored-history.ts';

/** One step for one `Search` in a thread. A long history takes several, and only the last has the request. */
export interface Step {
  history?: PackedChanges;
  prior?: PackedChanges;
  request?: SearchRequest;
}

/** A thread replies to each `step`, and not to `drop`, which frees a `Search`. */
export type ThreadMessage = { type: 'step'; search: number; step: Step } | { type: 'drop'; search: number };

export type ThreadReply = { answer: Answer } | { error: unknown };
