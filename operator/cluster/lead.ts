import type { Metadata } from '../api/metadata.ts';
import { Suggester } from '../search/suggester.ts';
import { Controller } from './controller.ts';
import { messageOf } from './kube/api-error.ts';
import { persist } from './kube/backoff.ts';
import { pathOf, type Resource } from './kube/paths.ts';
import type { Pod } from './kube/pod.ts';
import { type Watcher, watch } from './kube/watch.ts';
import type { Term } from './leader/election.ts';
import { loadKey } from './leader/key.ts';
import { EventRecorder } from './monitoring/events.ts';
import { MANAGED_SELECTOR } from './ownership.ts';
import type { Services } from './services.ts';
import { NodeSizes } from './session/capacity.ts';

type Handlers<T> = Omit<Watcher<T>, 'path' | 'onError'>;

/** Everything that only a leader does. It all ends with the term, and the next term starts from nothing. */
export async function lead(base: Pick<Services, 'config' | 'api' | 'log' | 'metrics'>, term: Term): Promise<void> {
  const { config, log, metrics } = base;
  const { signal } = term;
  const api = base.api.within({ signal });
  const key = await persist(
    signal,
    () => loadKey(api, config.namespace, config.keySecret),
    (error) => log.error({ problem: messageOf(error) }, 'the key was not read'),
  );
  signal.throwIfAborted();
  const events = new EventRecorder(api.within({ lane: 'events' }), log, config.podName);
  // Each thread has a heap of its own, and the operator's memory is small.
  const suggester = new Suggester({ maxThreads: 2 });
  const controller = new Controller({ ...base, api, term, key, events, suggester, nodes: new NodeSizes(api) });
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
        log.warn({ resource, namespace, problem: messageOf(error) }, 'a watch broke, and will be resumed');
      };
      return watch(api, { ...handlers, path: pathOf(resource, namespace), onError }, signal);
    };
    return [
      follow('experiments', {
        metadataOnly: true,
        onChange: ({ metadata }, deleted) => controller.noteExperiment(metadata, deleted),
        onGap: () => controller.relist(namespace),
      }),
      follow('trials', {
        metadataOnly: true,
        onChange: ({ metadata }, deleted) => deleted && controller.noteTrialDeleted(metadata),
        onGap: () => controller.distrust('trials', namespace),
      }),
      follow<Pod>('pods', {
        query: { labelSelector: MANAGED_SELECTOR },
        onChange: (pod, deleted) => controller.notePod(pod, deleted),
        onGap: () => controller.distrust('pods', namespace),
      }),
    ];
  });
  await Promise.all(watches);
}
