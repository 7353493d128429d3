import { setFlagsFromString } from 'node:v8';
import { pino } from 'pino';
import { readConfig } from './config.ts';
import { releaseFinalizers } from './deletion/finalizer.ts';
import { messageOf } from './kube/api-error.ts';
import { KubeClient } from './kube/client.ts';
import { RateLimiter } from './kube/rate-limiter.ts';
import { podAccess } from './kubeconfig/in-pod.ts';
import { selectCluster } from './kubeconfig/select.ts';
import { lead } from './lead.ts';
import { Election } from './leader/election.ts';
import { Metrics } from './monitoring/metrics.ts';
import { serve } from './monitoring/server.ts';

const PORT = 8080;

// By default V8 lets the heap grow to as much as four times what is in use before it collects.
setFlagsFromString('--heap-growing-percent=30');

const log = pino({
  base: undefined,
  timestamp: pino.stdTimeFunctions.isoTime,
  formatters: { level: (level) => ({ level }) },
});

async function main(command: string | undefined): Promise<void> {
  const config = readConfig(process.env);
  log.level = config.logLevel;
  // A proxy that is set for all pods is for the world outside, so the pod's own API server is reached without it.
  const { endpoint } = (!process.env.KUBECONFIG && podAccess(process.env)) || selectCluster({});
  const limiter = new RateLimiter(config.qps, config.burst);
  const metrics = new Metrics(limiter);
  const api = KubeClient.from(endpoint, { limiter, observe: (...request) => metrics.countRequest(...request) });
  if (command === 'release-finalizers') return releaseFinalizers(api, config.watched, log);
  if (command !== undefined) throw new Error(`unknown command ${command}; the only one is release-finalizers`);

  const stop = new AbortController();
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => stop.abort());
  const election = new Election({
    api,
    log,
    namespace: config.namespace,
    name: config.leaseName,
    identity: config.podName,
  });
  await serve(PORT, metrics, () => election.ready);
  log.info({ namespaces: config.watched[0] ? config.watched : 'all' }, 'started');
  await election.run((term) => {
    lead({ config, api, log, metrics }, term).catch((error) => term.signal.aborted || exitWithError(error));
  }, stop.signal);
}

function exitWithError(error: unknown): never {
  log.fatal({ err: error }, messageOf(error));
  process.exit(1);
}

main(process.argv[2]).then(() => process.exit(0), exitWithError);
