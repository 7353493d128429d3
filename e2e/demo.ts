// `npm run demo`: installs Tunelet on a test cluster, applies the Fashion-MNIST example, and shows it running.
import { readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import { parse } from 'yaml';
import type { Experiment } from '../operator/api/experiment.ts';
import { API_VERSION } from '../operator/api/names.ts';
import { ROOT } from '../scripts/paths.ts';
import { reportFailure, say } from '../scripts/process.ts';
import { VOLUME_PATH } from '../trial-runner/protocol/layout.ts';
import type { Cluster } from './cluster/cluster.ts';
import { image } from './cluster/images.ts';
import { acquireCluster } from './cluster/life-cycle.ts';
import { query } from './cluster/prometheus.ts';
import { deploy } from './cluster/release.ts';
import { createWorkspace } from './cluster/workspace.ts';

const EXAMPLE = 'examples/fashion-mnist/experiment.yaml';
const NAMESPACE = 'demo';

const interrupt = new AbortController();
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => interrupt.abort(new Error('Interrupted')));

async function picture(cluster: Cluster): Promise<string> {
  const objects = await cluster.kubectl(['get', 'experiments,trials,pods', `--namespace=${NAMESPACE}`]);
  const samples = await query(cluster, `max by (trial) (tunelet_trial_objective{namespace="${NAMESPACE}"})`);
  const live = samples.map(({ metric, value }) => `${metric.trial} ${value.toFixed(4)}`).sort();
  return `${objects}\nPrometheus, tunelet_trial_objective: ${live.join(', ') || 'no trial is reporting'}\n`;
}

async function follow(cluster: Cluster, name: string): Promise<Experiment> {
  const path = `/apis/${API_VERSION}/namespaces/${NAMESPACE}/experiments/${name}`;
  for (;;) {
    const experiment = await cluster.api<Experiment>(path);
    const text = await picture(cluster);
    console.clear();
    console.log(text);
    if (experiment.status?.phase === 'Succeeded' || experiment.status?.phase === 'Failed') return experiment;
    await sleep(process.stdout.isTTY ? 2000 : 10_000, undefined, { signal: interrupt.signal });
  }
}

async function tune(cluster: Cluster): Promise<string> {
  await deploy(cluster);
  say('Building the image of the example, for the CPU. The first build takes some minutes.');
  const example = parse(await readFile(join(ROOT, EXAMPLE), 'utf8'));
  example.spec.template.spec.containers[0].image = await image(cluster, 'fashion-mnist');
  example.spec.config.device = 'cpu';
  const volume = await createWorkspace(cluster, NAMESPACE, example.spec.storage.claimName);
  say(`Applying ${EXAMPLE} with that image and device: cpu. The cluster's GPUs are only advertised.`);
  await cluster.kubectl(['delete', 'experiments', '--all', '--cascade=foreground', `--namespace=${NAMESPACE}`]);
  await cluster.apply(example, `--namespace=${NAMESPACE}`);

  const { status } = await follow(cluster, example.metadata.name);
  if (status?.phase !== 'Succeeded' || !status.best) throw new Error(`The experiment failed: ${status?.message}`);
  const { trial, value, checkpoint = VOLUME_PATH } = status.best;
  say(`Best validation accuracy: ${(100 * value).toFixed(2)}%, by ${trial}, after ${status.exploits ?? 0} exploits`);
  return join(volume, relative(VOLUME_PATH, checkpoint));
}

await new Command('npm run demo --')
  .option('--keep', 'leave the cluster running afterwards')
  .action(async ({ keep }) => {
    const { cluster, release } = await acquireCluster();
    try {
      const checkpoint = await tune(cluster);
      if (keep) say(`Its checkpoint: ${checkpoint}`);
    } finally {
      if (keep) say(`Look around with KUBECONFIG=${cluster.kubeconfig}. End it with \`npm run cluster -- down\`.`);
      else await release();
    }
  })
  .parseAsync()
  .catch(reportFailure);
