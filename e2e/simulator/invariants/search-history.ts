import { isDeepStrictEqual } from 'node:util';
import { hasEnded } from '../../../operator/api/trial.ts';
import type { Observation, SearchRequest } from '../../../operator/search/contract.ts';
import { learns } from '../../../operator/search/index.ts';
import { invariant, type World } from '../world.ts';
import { mayContinue } from './book-keeping.ts';

/** A learning search is sent only what has changed. Together, those changes must be at least as new as the Trials. */
export class SearchHistoryCheck {
  readonly #observations = new Map<number, Observation | null>();

  check(world: World, request: SearchRequest): void {
    if (request.kind === 'explore' || !(request.kind === 'plan' || learns(request.algorithm) || request.edited)) return;
    for (const { trial, observation } of request.changes) this.#observations.set(trial, observation);
    for (const [trial, { spec, status }] of world.trials) {
      if (world.history.deleted.has(trial)) continue;
      const seen = this.#observations.get(trial);
      invariant(seen, () => `the search was never told of trial ${trial}`);
      if (!status || !hasEnded(status.phase) || mayContinue(world, status)) continue;
      // A failed trial starts again before that is stored.
      const mayBeRetried = world.history.requests.length + world.history.templateEdits > 0;
      if (status.phase === 'Failed' && seen.state === 'running' && mayBeRetried) continue;
      const current =
        seen.state !== 'running' &&
        seen.iteration === status.iteration &&
        seen.values?.[0] === status.value &&
        isDeepStrictEqual(seen.parameters, spec.parameters);
      invariant(current, () => `the search knows trial ${trial} as ${JSON.stringify(seen)}, which is out of date`);
    }
  }
}
