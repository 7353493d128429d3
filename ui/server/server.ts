import { randomBytes } from 'node:crypto';
import type { AddressInfo } from 'node:net';
import Fastify, { type FastifyInstance, type FastifyRequest } from 'fastify';
import * as z from 'zod';
import { pageOf } from '../page.ts';
import { actionSchema, type ServerOptions } from './contract.ts';
import { OpenRuns } from './open-runs.ts';

const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "frame-ancestors 'none'",
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

const ofExperiment = z.object({ id: z.string(), version: z.string().optional() });
const ofTrial = ofExperiment.extend({ trial: z.coerce.number().int() });
const ofMetric = ofExperiment.extend({ metric: z.string() });

/**
 * The secret in the path keeps out other users of the machine, and other sites. These checks keep out a site that has
 * learnt it, also one whose name it has made point here. The port may differ, as it does through `ssh -L`.
 */
function isOwn({ headers: { host = '', origin } }: FastifyRequest): boolean {
  return (
    /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/.test(host) && (origin === undefined || origin === `http://${host}`)
  );
}

function addRoutes(app: FastifyInstance, options: ServerOptions, runs: OpenRuns): void {
  const page = pageOf(options.script);
  app.get('/', { prefixTrailingSlash: 'slash' }, (_, reply) => reply.type('text/html; charset=utf-8').send(page));
  app.get('/api/list', () => options.list());
  app.get('/api/experiment', async ({ query }) => {
    const { id, version } = ofExperiment.parse(query);
    return (await runs.get(id)).update(version).catch(async (error) => {
      await runs.close(id);
      throw error;
    });
  });
  app.get('/api/curves', async ({ query }) => {
    const { id, metric } = ofMetric.parse(query);
    return (await runs.get(id)).curves(metric);
  });
  app.get('/api/trial', async ({ query }) => {
    const { id, trial } = ofTrial.parse(query);
    return (await runs.get(id)).detail(trial);
  });
  app.get('/api/log', async ({ query }) => {
    const { id, trial } = ofTrial.parse(query);
    const run = await runs.get(id);
    return { text: await run.source.log(run.trial(trial)) };
  });
  app.post('/api/action', async ({ query, body }) =>
    (await runs.get(ofExperiment.parse(query).id)).source.act(actionSchema.parse(body)),
  );
}

export async function startServer(options: ServerOptions): Promise<{ url: string; close(): Promise<void> }> {
  const app = Fastify({ forceCloseConnections: true });
  const runs = new OpenRuns(options.open);
  const prefix = `/${randomBytes(18).toString('base64url')}`;
  // A form on another site can send text without asking first, but not JSON.
  app.removeContentTypeParser('text/plain');
  app.addHook('onRequest', async (request, reply) => {
    reply.headers(HEADERS);
    if (!isOwn(request)) return reply.code(403).send({ message: 'Only the page itself may ask.' });
  });
  app.setNotFoundHandler((_, reply) =>
    reply.code(404).send({ message: 'Open the address that `tunelet ui` printed.' }),
  );
  app.setErrorHandler((error: Error, _, reply) =>
    reply.code(400).send({ message: error instanceof z.ZodError ? error.issues[0]?.message : error.message }),
  );
  app.register(async (scope) => addRoutes(scope, options, runs), { prefix });
  await app.listen({ host: '127.0.0.1', port: options.port });
  return {
    url: `http://127.0.0.1:${(app.server.address() as AddressInfo).port}${prefix}/`,
    async close() {
      await app.close();
      await runs.closeAll();
    },
  };
}
