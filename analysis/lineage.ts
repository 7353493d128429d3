import type { Values } from '../operator/api/parameter.ts';
import type { Exploit, Trial } from '../operator/api/trial.ts';

/** A part of the best model's training, in one trial under one set of parameters. */
export interface LineageSegment {
  trial: string;
  from: number;
  to: number;
  parameters: Values;
}

/** Follows a trial's model back through its donors. It starts after iteration 0 if the older exploits are no longer stored. */
export function lineageOf(best: Trial, trials: Trial[]): LineageSegment[] {
  const byName = new Map(trials.map((trial) => [trial.metadata.name, trial]));
  const segments: LineageSegment[] = [];
  let trial: Trial | undefined = best;
  let attempt = best.status?.peak?.attempt ?? best.spec.attempt;
  let to = best.status?.peak?.iteration ?? best.status?.iteration ?? 0;
  while (trial) {
    const { metadata, spec, status }: Trial = trial;
    const exploits: Exploit[] = status?.exploits ?? [];
    const exploitCount = status?.exploitCount ?? 0;
    const exploit: Exploit | undefined = exploits.findLast((candidate) => candidate.attempt <= attempt);
    if (exploit ? segments.length > 0 && exploit.donorIteration >= to : exploitCount > exploits.length) break;
    const parameters = exploit?.parameters ?? spec.initialParameters ?? spec.parameters;
    segments.unshift({ trial: metadata.name, from: exploit?.donorIteration ?? 0, to, parameters });
    if (!exploit) break;
    [trial, attempt, to] = [byName.get(exploit.donor), exploit.donorAttempt, exploit.donorIteration];
  }
  return segments;
}
