import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse, stringify } from 'yaml';
import type { Cluster } from './cluster.ts';

export interface Faults {
  bytesPerSecond?: number;
  /** Called with a connection's bytes so far, before more are passed on. True drops that connection. */
  cut?: (bytes: number) => boolean;
}

/** Writes a kubeconfig that leads to the API server over a slow or failing proxy on loopback. Returns a function that closes it. */
export async function poorLink(cluster: Cluster, kubeconfig: string, faults: Faults): Promise<() => void> {
  const config = parse(readFileSync(cluster.kubeconfig, 'utf8'));
  const url = new URL(config.clusters[0].cluster.server);
  const target = { host: url.hostname, port: Number(url.port) };
  const open = new Set<Socket>();

  async function* answers(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let bytes = 0;
    for await (const chunk of source) {
      if (faults.cut?.(bytes)) throw new Error('cut');
      if (faults.bytesPerSecond) await sleep((1000 * chunk.length) / faults.bytesPerSecond);
      bytes += chunk.length;
      yield chunk;
    }
  }
  const server = createServer((client) => {
    const upstream = connect(target);
    open.add(client);
    client.pipe(upstream);
    client.on('close', () => open.delete(client) && upstream.destroy());
    pipeline(upstream, answers, client).catch(() => client.destroy());
  }).listen(0, url.hostname);
  await once(server, 'listening');

  url.port = String((server.address() as AddressInfo).port);
  config.clusters[0].cluster.server = url.origin;
  writeFileSync(kubeconfig, stringify(config));
  return () => {
    server.close();
    for (const socket of open) socket.destroy();
  };
}
