import type { IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import websocket from '@fastify/websocket';
import { type FastifyReply, type FastifyRequest, fastify, LogController } from 'fastify';
import type { WebSocket } from 'ws';
import { CONTROL_PATH, MAX_FRAME_BYTES, PEER_PATH, tokenDigest } from '../protocol/pod.ts';
import type { Runner } from '../runner/contract.ts';
import { errorCode } from '../runner/outcomes.ts';
import type { SidecarConfig } from './config.ts';
import { ControlStream, identityRefusal, type Receiver, type Refusal } from './control-stream.ts';
import { exposition } from './series.ts';

const IDLE_CONNECTION_MILLISECONDS = 10_000;
/** Rank 0 may be blocked by its volume for minutes, so only its kernel is asked whether it is still there. */
const KEEP_ALIVE_MILLISECONDS = 30_000;

function noCompiler(): never {
  throw new Error("the sidecar's routes take no JSON schema");
}

type Running = ReturnType<Runner['running']>;

/** The runner, as the server uses it. */
export interface Backend extends Receiver {
  running(): Running | Promise<Running>;
  /** In a pod of a group other than its first: takes the connection of rank 0, which has this token or the operator's. */
  onPeer?(socket: WebSocket): void;
  peerToken?: string;
}

export interface Server {
  isConnected(): boolean;
  log(level: 'info' | 'warn', fields: object, message: string): void;
  /** Resolves when the operator has read all that was sent. */
  closeStream(): Promise<void>;
}

function refusing(refusalOf: (headers: IncomingHttpHeaders) => Refusal | undefined) {
  return async (request: FastifyRequest, reply: FastifyReply): Promise<void> => {
    const refusal = refusalOf(request.headers);
    if (refusal) await reply.code(refusal.status).send(`${refusal.message}\n`);
  };
}

export async function startServer(config: SidecarConfig, backend: Backend): Promise<Server & { port: number }> {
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
    { websocket: true, onRequest: refusing((headers) => stream.refusal(headers)) },
    (socket, request) => stream.accept(socket, request.headers),
  );
  if (backend.peerToken) {
    const ownToken = { ...config, tokenDigest: tokenDigest(backend.peerToken) };
    const onRequest = refusing((headers) => identityRefusal(ownToken, headers) && identityRefusal(config, headers));
    app.get(PEER_PATH, { websocket: true, onRequest }, (socket, request) => {
      request.socket.setKeepAlive(true, KEEP_ALIVE_MILLISECONDS);
      backend.onPeer?.(socket);
    });
  }

  const { host, port } = config;
  await app.listen({ host: host ?? '::', port }).catch((error) => {
    const lacksIpv6 = !host && ['EAFNOSUPPORT', 'EADDRNOTAVAIL'].includes(errorCode(error) ?? '');
    if (lacksIpv6) return app.listen({ host: '0.0.0.0', port });
    throw error;
  });
  return {
    port: (app.server.address() as AddressInfo).port,
    isConnected: () => stream.connected,
    log: (level, fields, message) => app.log[level](fields, message),
    closeStream: () => stream.close(),
  };
}
