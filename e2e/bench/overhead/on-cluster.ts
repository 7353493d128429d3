import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Job, V1Pod } from '@kubernetes/client-node';
import type { Experiment } from '../../../operator/api/experiment.ts';
import { API_VERSION, EXPERIMENT_LABEL } from '../../../operator/api/names.ts';
import { VOLUME_PATH } from '../../../trial-runner/protocol/layout.ts';
import { image } from '../../cluster/images.ts';
import { GPUS } from '../../cluster/life-cycle.ts';
import { leader, OPERATOR_NAMESPACE } from '../../cluster/release.ts';
import { Scenario } from '../../cluster/scenario.ts';
import { TRAINABLE } from './on-this-machine.ts';
import { checkOutcome, parseSteps, type Run, specOf, type Workload } from './workload.ts';

export const TIMEOUT_MS = 30 * 60_000;
const logOf = (name: string): string => `${VOLUME_PATH}/${name}.steps`;

/** A measurement gets its own namespace, and the next starts only when its objects are gone. */
export async function inNamespace<T>(measure: (s: Scenario) => Promise<T>): Promise<T> {
  const s = await Scenario.open();
  try {
    return await measure(s);
  } finally {
    await s.close();
    const gone = async (): Promise<boolean> => !(await s.cluster.client.read(`/api/v1/namespaces/${s.namespace}`));
    await s.until('the namespace to be deleted', gone, TIMEOUT_MS);
  }
}

export async function withOneGpu<T>(s: Scenario, measure: () => Promise<T>): Promise<T> {
  await s.cluster.controlPlane.advertiseGpus(1);
  try {
    return await measure();
  } finally {
    await s.cluster.controlPlane.advertiseGpus(GPUS);
  }
}

/** Applies one Experiment for each name, all at once. */
export async function submit(s: Scenario, names: string[], workload: Workload, gpus = 0): Promise<void> {
  const common = {
    template: s.template({ image: await image(s.cluster, 'python'), gpus }),
    storage: { claimName: s.claim },
    code: await s.code({ 'work.py': await readFile(TRAINABLE, 'utf8') }),
  };
  await s.apply(
    names.map((name) => ({
      apiVersion: API_VERSION,
      kind: 'Experiment',
      metadata: { name },
      spec: { ...specOf(workload, logOf(name)), ...common },
    })),
  );
}

export async function collect(s: Scenario, name: string, workload: Workload): Promise<Run> {
  const experiment: Experiment = await s.waitFor(name, 'Complete', TIMEOUT_MS);
  const ended = Date.now() / 1000;
  checkOutcome(experiment, workload);
  return { steps: parseSteps(await readFile(s.volumePath(logOf(name)), 'utf8'), workload), ended };
}

export async function runOnCluster(s: Scenario, workload: Workload, gpus = 0): Promise<Run> {
  await submit(s, ['bench'], workload, gpus);
  return collect(s, 'bench', workload);
}

/** Fills with the time, in seconds, at which the API server first showed each experiment's pod as running. */
export async function timesOfRunning(s: Scenario): Promise<Map<string, number>> {
  const times = new Map<string, number>();
  await s.watch<V1Pod>('pods', (_, { metadata, status }) => {
    const name = metadata?.labels?.[EXPERIMENT_LABEL] ?? '';
    if (status?.phase === 'Running' && !times.has(name)) times.set(name, Date.now() / 1000);
  });
  return times;
}

/** Empty Jobs a second, each created when the one before is Complete, as Katib does for trials. */
export async function emptyJobRate(s: Scenario, count: number): Promise<number> {
  const options = { gpus: 1, container: { command: ['true'] }, pod: { restartPolicy: 'Never' } };
  const template = s.template({ image: await image(s.cluster, 'python'), ...options });
  let seconds = 0;
  for (let index = 0; index < count; index++) {
    const name = `empty-${index}`;
    await s.apply({ apiVersion: 'batch/v1', kind: 'Job', metadata: { name }, spec: { template } });
    const began = performance.now();
    const path = `/apis/batch/v1/namespaces/${s.namespace}/jobs/${name}`;
    await s.until(`the Job ${name}`, async () => (await s.cluster.api<V1Job>(path)).status?.completionTime);
    seconds += (performance.now() - began) / 1000;
  }
  return count / seconds;
}

async function mebibytes(s: Scenario, field: 'VmRSS' | 'VmHWM', where: string[]): Promise<number> {
  const status = await s.cluster.kubectl(['exec', ...where, '--', 'cat', '/proc/1/status']);
  return Number(new RegExp(`${field}:\\s+(\\d+) kB`).exec(status)?.[1]) / 1024;
}

const operatorPod = (s: Scenario): Promise<string> => s.until('a leader', () => leader(s.cluster));

/** Resident now (`VmRSS`), or at its peak since it started (`VmHWM`). */
export async function operatorMemory(s: Scenario, field: 'VmRSS' | 'VmHWM'): Promise<number> {
  return mebibytes(s, field, [`--namespace=${OPERATOR_NAMESPACE}`, await operatorPod(s)]);
}

/** The operator and a sidecar, while one trial is inside a long step. */
export async function memoryAtRest(s: Scenario, settleSeconds: number): Promise<{ operator: number; sidecar: number }> {
  await submit(s, ['rest'], { trials: 1, iterations: 1, slots: 1, reuse: 'Never', stepSeconds: 3600 });
  await s.until('the trial to run', async () => (await s.trials('rest'))[0]?.status?.phase === 'Running');
  await sleep(settleSeconds * 1000);
  const [pod] = await s.pods('rest');
  const sidecar = [`--namespace=${s.namespace}`, `${pod?.metadata?.name}`, '--container=tunelet'];
  return { operator: await operatorMemory(s, 'VmRSS'), sidecar: await mebibytes(s, 'VmRSS', sidecar) };
}

/** The operator's writes to the API server so far, except those to its Lease. */
export async function operatorWrites(s: Scenario): Promise<number> {
  const path = `/api/v1/namespaces/${OPERATOR_NAMESPACE}/pods/${await operatorPod(s)}:8080/proxy/metrics`;
  const counters = ((await s.cluster.client.read(path)) ?? '')
    .split('\n')
    .filter((line) => line.startsWith('tunelet_operator_api_requests_total{'));
  if (counters.length === 0) throw new Error(`${path} has no tunelet_operator_api_requests_total`);
  return counters
    .filter((line) => /method="(POST|PUT|PATCH|DELETE)"/.test(line) && !line.includes('resource="leases"'))
    .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}
