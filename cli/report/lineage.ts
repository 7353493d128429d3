import type { Exploit, Trial } from '../../operator/api/trial.ts';
import type { Stretch } from './data.ts';

/** Follows a trial's model back through its donors. It begins later than 0 where statuses no longer reach. */
export function lineageOf(winner: Trial, trials: Trial[]): Stretch[] {
  const byName = new Map(trials.map((trial) => [trial.metadata.name, trial]));
  const stretches: Stretch[] = [];
  let trial: Trial | undefined = winner;
  let attempt = winner.status?.peak?.attempt ?? winner.spec.attempt;
  let to = winner.status?.peak?.iteration ?? winner.status?.iteration ?? 0;
  while (trial) {
    const { metadata, spec, status }: Trial = trial;
    const exploits: Exploit[] = status?.exploits ?? [];
    const exploitCount = status?.exploitCount ?? 0;
    const exploit: Exploit | undefined = exploits.findLast((candidate) => candidate.attempt <= attempt);
    if (exploit ? stretches.length > 0 && exploit.donorIteration >= to : exploitCount > exploits.length) break;
    const parameters = exploit?.parameters ?? spec.initialParameters ?? spec.parameters;
    stretches.unshift({ trial: metadata.name, from: exploit?.donorIteration ?? 0, to, parameters });
    if (!exploit) break;
    [trial, attempt, to] = [byName.get(exploit.donor), exploit.donorAttempt, exploit.donorIteration];
  }
  return stretches;
}
