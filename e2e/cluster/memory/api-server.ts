import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import { json } from 'node:stream/consumers';
import type { Experiment } from '../../../operator/api/experiment.ts';
import { finishedTrial } from './objects.ts';

const listOf = (items: unknown[], next?: string): object => ({
  items,
  metadata: { resourceVersion: '1', continue: next },
});

/**
 * As much of the Kubernetes API as a leader needs to load `running`, on loopback. Trials are generated as they are
 * listed, since storing 100,000 in a real API server takes far longer than the measurement.
 */
export async function serveExperiments(running: Experiment, source: Experiment, onPod: () => void): Promise<Server> {
  const stored = new Map<string, unknown>();
  for (const experiment of [running, source]) stored.set(`experiments/${experiment.metadata.name}`, experiment);

  const trialPage = (query: URLSearchParams): object => {
    const owner = [running, source].find(({ metadata }) => query.get('labelSelector')?.endsWith(`=${metadata.name}`));
    if (!owner) return listOf([]);
    const total = owner.status?.created ?? 0;
    const from = Number(query.get('continue'));
    const to = Math.min(total, from + Number(query.get('limit')));
    const trials = Array.from({ length: to - from }, (_, index) => finishedTrial(owner, from + index));
    return listOf(trials, to < total ? `${to}` : undefined);
  };

  const answer = async (request: IncomingMessage, { pathname, searchParams }: URL): Promise<unknown> => {
    const [, resource, name] =
      /\/(experiments|trials|pods|nodes|leases|secrets|events)(?:\/([^/]+))?/.exec(pathname) ?? [];
    if (request.method === 'GET' && name) return stored.get(`${resource}/${name}`);
    if (request.method === 'GET' && resource === 'trials') return trialPage(searchParams);
    if (request.method === 'GET') return listOf(resource === 'experiments' ? [running] : []);
    const object = (await json(request)) as Pick<Experiment, 'metadata'>;
    if (resource === 'leases' || resource === 'secrets') stored.set(`${resource}/${object.metadata.name}`, object);
    if (resource === 'pods' && !searchParams.has('dryRun')) onPod();
    return object;
  };

  const server = createServer(async (request, response) => {
    const url = new URL(request.url ?? '', 'http://server');
    if (url.searchParams.has('watch')) {
      // The operator reopens a watch that stays silent.
      const timer = setInterval(() => response.write('\n'), 30_000);
      return response.on('close', () => clearInterval(timer)).flushHeaders();
    }
    const body = await answer(request, url);
    response.writeHead(body ? 200 : 404).end(JSON.stringify(body ?? {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}
