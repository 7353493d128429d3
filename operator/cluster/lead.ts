import type { Metadata } from '../api/metadata.ts';
import { Suggester } from '../search/suggester.ts';
import { Controller } from './controller.ts';
import { NodeSizes } from './driver/capacity.ts';
import { messageOf } from './kube/api-error.ts';
import { retryUntilDone } from './kube/backoff.ts';
import { pathOf, type Resource } from './kube/paths.ts';
import type { Pod } from './kube/pod.ts';
import { type Watcher, watch } from './kube/watch.ts';
import type { Term } from './leader/election.ts';
import { loadKey } from './leader/key.ts';
import { EventRecorder } from './monitoring/events.ts';
import { NodeHealth } from './nodes/node-health.ts';
import { MANAGED_SELECTOR } from './ownership.ts';
import type { Services } from './services.ts';

type Handlers<T> = Omit<Watcher<T>, 'path' | 'onError'>;

/** Everything that only a leader does. It stops when the term ends, and the next term starts with no state. */
export async function lead(base: Pick<Services, 'config' | 'api' | 'log' | 'metrics'>, term: Term): Promise<void> {
  const { config, log, metrics } = base;
  const { signal } = term;
  const api = base.api.within({ signal });
  const key = await retryUntilDone(
    signal,
    () => loadKey(api, config.namespace, config.keySecret),
    (error) => log.error({ problem: messageOf(error) }, 'cannot read the key Secret'),
  );
  signal.throwIfAborted();
  const events = new EventRecorder(api.within({ lane: 'events' }), log, config.podName);
  // Each thread has a heap of its own, and the operator's memory is small.
  const suggester = new Suggester({ maxThreads: 2 });
  const nodeHealth = new NodeHealth(api.within({ lane: 'nodes' }), signal);
  const controller = new Controller({
    ...base,
    api,
    term,
    key,
    events,
    suggester,
    nodeHealth,
    nodes: new NodeSizes(api),
  });
  metrics.leader = controller;
  signal.addEventListener('abort', () => {
    metrics.leader = undefined;
    controller.close();
    void suggester.close();
  });

  const watches = config.watched.flatMap((namespace) => {
    const follow = <T extends { metadata: Metadata }>(resource: Resource, handlers: Handlers<T>): Promise<void> => {
      const onError = (error: unknown): void => {
        metrics.countWatchRestart(resource);
        log.warn({ resource, namespace, problem: messageOf(error) }, 'a watch failed, and will be resumed');
      };
      return watch(api, { ...handlers, path: pathOf(resource, namespace), onError }, signal);
    };
    return [
      follow('experiments', {
        metadataOnly: true,
        onChange: ({ metadata }, deleted) => controller.onExperimentChange(metadata, deleted),
        onGap: () => controller.relist(namespace),
      }),
      follow('trials', {
        metadataOnly: true,
        onChange: ({ metadata }, deleted) =>
          deleted ? controller.onTrialDeleted(metadata) : controller.onTrialChange(metadata),
        onGap() {
          controller.resync('trials', namespace);
          const logFailure = (error: unknown): void =>
            log.warn({ problem: messageOf(error) }, 'cannot list the Trials');
          // It fails only when the term has ended.
          retryUntilDone(signal, () => controller.relistTrials(namespace), logFailure).catch(() => undefined);
        },
      }),
      follow<Pod>('pods', {
        query: { labelSelector: MANAGED_SELECTOR },
        onChange: (pod, deleted) => controller.onPodChange(pod, deleted),
        onGap: () => controller.resync('pods', namespace),
      }),
    ];
  });
  await Promise.all(watches);
}
