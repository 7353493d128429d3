import { type Answer, asChanges, type SearchRequest } from './contract.ts';
import { plan } from './forecast/planner.ts';
import { suggestFromGrid } from './grid-search.ts';
import { StoredHistory } from './history/stored-history.ts';
import { pb2Suggest } from './pb2.ts';
import { resumed } from './random-source.ts';
import { suggestFromSampler } from './sampled-search.ts';
import { learns } from './samplers/table.ts';

/**
 * One experiment's search. It keeps the history, so that a request carries only what has changed.
 * An answer depends only on the request and the history, not on the order in which the changes came.
 */
export class Search {
  readonly history = new StoredHistory();
  /** The trials of the experiments in `search.warmStart`. */
  readonly prior = new StoredHistory();

  answer(request: SearchRequest): Answer {
    if (request.kind === 'explore') return pb2Suggest({ ...request, random: resumed(request.random) });
    if (request.kind === 'newTrial' && request.algorithm === 'grid' && !request.edited) return suggestFromGrid(request);
    this.history.apply(request.changes);
    if (request.prior) {
      this.prior.clear();
      this.prior.apply(asChanges(request.prior));
    }
    // Only a Gaussian process can use a position outside the unit cube.
    const isModelled = request.algorithm === 'gp' || (request.kind === 'plan' && !learns(request.algorithm));
    const history = this.history.index({ ...request, keepsOutside: isModelled && !!request.edited });
    const search = { request, history, prior: this.prior.index(request) };
    if (request.kind === 'plan') return plan(search, request.situation);
    return request.algorithm === 'grid' ? suggestFromGrid(request, history) : suggestFromSampler(search);
  }
}
