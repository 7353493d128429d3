import websocket from '@fastify/websocket';
import { type FastifyInstance, fastify, LogController } from 'fastify';
import { CONTROL_PATH, MAX_FRAME_BYTES } from '../protocol/pod.ts';
import type { Runner } from '../runner/contract.ts';
import { errorCode } from '../runner/outcomes.ts';
import type { SidecarConfig } from './config.ts';
import { ControlStream } from './control-stream.ts';
import { exposition } from './series.ts';

const IDLE_CONNECTION_MILLISECONDS = 10_000;

function noCompiler(): never {
  throw new Error("the sidecar's routes take no JSON schema");
}

export interface Server {
  app: FastifyInstance;
  stream: ControlStream;
}

export async function startServer(config: SidecarConfig, runner: Runner): Promise<Server> {
  const app = fastify({
    logger: { base: null },
    logController: new LogController({ disableRequestLogging: true }),
    // No route has a schema, and Fastify's own compilers would cost every pod memory and time.
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
    bodyLimit: 1024,
    requestTimeout: IDLE_CONNECTION_MILLISECONDS,
  });
  const stream = new ControlStream(config, runner, app.log);
  await app.register(websocket, { options: { maxPayload: MAX_FRAME_BYTES } });

  app.get('/healthz', async () => 'ok\n');
  app.get('/metrics', async (_, reply) => {
    const [contentType, text] = await exposition(runner.running(), config.podName);
    return reply.type(contentType).send(text);
  });
  app.get(
    CONTROL_PATH,
    {
      websocket: true,
      async onRequest(request, reply) {
        const refusal = stream.refusal(request.headers);
        if (refusal) await reply.code(refusal.status).send(`${refusal.message}\n`);
      },
    },
    (socket, request) => stream.accept(socket, request.headers),
  );

  const { host, port } = config;
  await app.listen({ host: host ?? '::', port }).catch((error) => {
    const lacksIpv6 = !host && ['EAFNOSUPPORT', 'EADDRNOTAVAIL'].includes(errorCode(error) ?? '');
    if (lacksIpv6) return app.listen({ host: '0.0.0.0', port });
    throw error;
  });
  return { app, stream };
}
