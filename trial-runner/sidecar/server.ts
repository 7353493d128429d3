import websocket from '@fastify/websocket';
import { fastify, LogController } from 'fastify';
import { CONTROL_PATH, MAX_FRAME_BYTES } from '../protocol/pod.ts';
import type { Runner } from '../runner/contract.ts';
import { errorCode } from '../runner/outcomes.ts';
import type { SidecarConfig } from './config.ts';
import { ControlStream, type Receiver } from './control-stream.ts';
import { exposition } from './series.ts';

const IDLE_CONNECTION_MILLISECONDS = 10_000;

function noCompiler(): never {
  throw new Error("the sidecar's routes take no JSON schema");
}

type Running = ReturnType<Runner['running']>;

/** The runner, as the server uses it. */
export interface Backend extends Receiver {
  running(): Running | Promise<Running>;
}

export interface Server {
  isConnected(): boolean;
  log(level: 'info' | 'warn', fields: object, message: string): void;
  /** Resolves when the operator has read all that was sent. */
  closeStream(): Promise<void>;
}

export async function startServer(config: SidecarConfig, backend: Backend): Promise<Server> {
  const app = fastify({
    logger: { base: null },
    logController: new LogController({ disableRequestLogging: true }),
    // No route has a schema, and Fastify's own compilers would cost every pod memory and time.
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
    bodyLimit: 1024,
    requestTimeout: IDLE_CONNECTION_MILLISECONDS,
  });
  const stream = new ControlStream(config, backend, app.log);
  await app.register(websocket, { options: { maxPayload: MAX_FRAME_BYTES } });

  app.get('/healthz', async () => 'ok\n');
  app.get('/metrics', async (_, reply) => {
    const [contentType, text] = await exposition(await backend.running(), config.podName);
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
  return {
    isConnected: () => stream.connected,
    log: (level, fields, message) => app.log[level](fields, message),
    closeStream: () => stream.close(),
  };
}
