import type { Logger } from 'pino';
import type { Suggester } from '../search/suggester.ts';
import type { Config } from './config.ts';
import type { ExperimentContext, RequestContext } from './context.ts';
import type { NodeSizes } from './driver/capacity.ts';
import type { KubeClient } from './kube/client.ts';
import type { Term } from './leader/election.ts';
import type { EventRecorder } from './monitoring/events.ts';
import type { Metrics } from './monitoring/metrics.ts';
import type { NodeHealth } from './nodes/node-health.ts';
import { keyOf, type Owner } from './ownership.ts';
import { PodCreator } from './pods/pod-creator.ts';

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
  nodeHealth: NodeHealth;
  suggester: Suggester;
}

export function requestContextFor(services: Services, owner: Owner, signal: AbortSignal): RequestContext {
  const api = services.api.within({ signal, lane: owner.uid });
  return {
    owner,
    signal,
    api,
    pods: new PodCreator(api, owner.namespace),
    log: services.log.child({ experiment: keyOf(owner) }),
    sidecar: services.config.sidecar,
  };
}

export function contextFor(
  services: Services,
  owner: Owner,
  own: Pick<ExperimentContext, 'signal' | 'notify' | 'fail'>,
): ExperimentContext {
  const { key, term, nodeHealth } = services;
  return { ...requestContextFor(services, owner, own.signal), ...own, key, epoch: term.epoch, nodeHealth };
}
