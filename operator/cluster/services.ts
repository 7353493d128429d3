import type { Logger } from 'pino';
import type { Suggester } from '../search/suggester.ts';
import type { Config } from './config.ts';
import type { ExperimentContext, RequestContext } from './context.ts';
import type { NodeSizes } from './driver/capacity.ts';
import type { KubeClient } from './kube/client.ts';
import type { Term } from './leader/election.ts';
import type { EventRecorder } from './monitoring/events.ts';
import type { Metrics } from './monitoring/metrics.ts';
import { keyOf, type Owner } from './ownership.ts';

/** What all experiments share during one term of leadership. */
export interface Services {
  config: Config;
  term: Term;
  api: KubeClient;
  key: Buffer;
  log: Logger;
  metrics: Metrics;
  events: EventRecorder;
  nodes: NodeSizes;
  suggester: Suggester;
}

export function requestContextFor(services: Services, owner: Owner, signal: AbortSignal): RequestContext {
  return {
    owner,
    signal,
    api: services.api.within({ signal, lane: owner.uid }),
    log: services.log.child({ experiment: keyOf(owner) }),
    sidecar: services.config.sidecar,
  };
}

export function contextFor(
  services: Services,
  owner: Owner,
  own: Pick<ExperimentContext, 'signal' | 'notify' | 'fail'>,
): ExperimentContext {
  return { ...requestContextFor(services, owner, own.signal), ...own, key: services.key, epoch: services.term.epoch };
}
