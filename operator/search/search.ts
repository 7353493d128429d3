import type { Values } from '../api/parameter.ts';
import type { NewTrialRequest, Observation, SearchRequest, SuggestRequest } from './contract.ts';
import { suggest } from './index.ts';
import { pb2Suggest } from './pb2.ts';
import { resumed } from './random-source.ts';

/** One experiment's search. It keeps the history, so that a request carries only what has changed. */
export class Search {
  readonly #history: (Observation | null)[] = [];
  #prior: Observation[] = [];

  /** Undefined once a grid is used up. */
  answer(request: SearchRequest): Values | undefined {
    if (request.kind === 'explore') return pb2Suggest({ ...request, random: resumed(request.random) });
    return suggest(this.withHistory(request));
  }

  withHistory({ changes, prior, ...request }: NewTrialRequest): SuggestRequest {
    for (const { trial, observation } of changes) this.#history[trial] = observation;
    this.#prior = prior ?? this.#prior;
    return { ...request, history: this.#history.filter((trial) => !!trial), prior: this.#prior };
  }
}
