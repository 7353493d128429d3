import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { Metrics } from './metrics.ts';

/** The operator's only port. It is read-only. */
export async function serve(port: number, metrics: Metrics, isReady: () => boolean): Promise<Server> {
  const server = createServer((request, response) => {
    const answer = (code: number, body: string, type = 'text/plain'): void => {
      response.writeHead(code, { 'content-type': type }).end(body);
    };
    const path = request.url?.split('?')[0];
    if (path === '/healthz') answer(200, 'ok\n');
    else if (path === '/readyz')
      answer(isReady() ? 200 : 503, isReady() ? 'ok\n' : 'the Lease has not been read yet\n');
    else if (path !== '/metrics') answer(404, 'not found\n');
    else {
      metrics.registry.metrics().then(
        (text) => answer(200, text, metrics.registry.contentType),
        (error) => answer(500, `${error}\n`),
      );
    }
  });
  await once(server.listen(port), 'listening');
  return server;
}
