import { setTimeout as sleep } from 'node:timers/promises';
import type { V1ContainerStatus, V1Lease, V1Pod } from '@kubernetes/client-node';
import { EXPERIMENT_LABEL } from '../../operator/api/names.ts';
import type { Random } from '../../operator/search/random-source.ts';
import { readFinalReport } from '../../trial-runner/runner/final-report.ts';
import { leader, OPERATOR_NAMESPACE, RELEASE } from '../cluster/release.ts';
import { type ChaosExperiment, INTERVAL } from './experiment.ts';
import { type Fault, findTarget, type Hit, nameOf, reached } from './target.ts';
import { TROUBLE } from './trouble.ts';

const CONTAINERS = ['trainable', 'tunelet'];
const LONGEST_OUTAGE_MS = 5000;

const succeeds = (action: Promise<unknown>): Promise<boolean> =>
  action.then(
    () => true,
    () => false,
  );

function kill(container: string): Fault {
  return {
    crash: true,
    async inject(experiment, random) {
      const { s } = experiment;
      const target = await findTarget(experiment, random, random.int(2) === 0);
      if (!(await succeeds(s.signal(target.pod, container, 'SIGKILL')))) return undefined;
      await experiment.until(`${target.pod} to go`, async () => !(await s.get('pods', target.pod)));
      const { failures = 0 } = await experiment.until(`the end of ${nameOf(target)} to be stored`, (trials) => {
        const status = trials[target.trial]?.status;
        return status && status.attempt > target.attempt && status;
      });
      if (failures === target.failures) return undefined;
      return { evidence: `${nameOf(target)} crashed after iteration ${reached(experiment, target)}` };
    },
  };
}

function remove(request: (experiment: ChaosExperiment, pod: string) => Promise<unknown>): Fault {
  return {
    async inject(experiment, random) {
      const target = await findTarget(experiment, random, random.int(2) === 0);
      if (!(await succeeds(request(experiment, target.pod)))) return undefined;
      const report = () => readFinalReport(experiment.root, target.trial, target.attempt)?.report;
      await experiment.until(
        `${nameOf(target)} to end`,
        async () => report() ?? !(await experiment.s.get('pods', target.pod)),
      );
      if (report()?.outcome.reason !== 'Terminated') return undefined;
      return {
        evidence: `${nameOf(target)} was ended after iteration ${reached(experiment, target)}`,
        drained: target,
      };
    },
  };
}

function evict({ s }: ChaosExperiment, name: string): Promise<string> {
  const input = JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } });
  const path = `/api/v1/namespaces/${s.namespace}/pods/${name}/eviction`;
  return s.cluster.kubectl(['create', `--raw=${path}`, '--filename=-'], { input });
}

/**
 * On a lost node a pod's object goes while its processes stay. Here the kubelet would kill those, so the pod instead
 * loses the labels by which the operator sees it.
 */
async function freezeAndWake(experiment: ChaosExperiment, random: Random): Promise<Hit | undefined> {
  const { s } = experiment;
  const target = await findTarget(experiment, random, true);
  const signal = async (name: NodeJS.Signals): Promise<boolean> =>
    (await Promise.all(CONTAINERS.map((container) => succeeds(s.signal(target.pod, container, name))))).every(Boolean);
  const frozen = await signal('SIGSTOP');
  const frozenAt = reached(experiment, target);
  if (!frozen || frozenAt % INTERVAL === 0) return void (await signal('SIGCONT'));

  await s.kubectl('label', 'pod', target.pod, 'app.kubernetes.io/managed-by-', `${EXPERIMENT_LABEL}-`);
  await experiment.until(`a successor of ${nameOf(target)} to train`, () =>
    experiment.results(target.trial).some(({ attempt }) => attempt > target.attempt),
  );
  await signal('SIGCONT');
  // It may see its successor on the volume, and end its attempt, before it has reached the barrier.
  const hasYielded = (): boolean =>
    readFinalReport(experiment.root, target.trial, target.attempt)?.report.outcome.reason === 'StartedElsewhere';
  const isDone = (): boolean => reached(experiment, target) % INTERVAL === 0 || hasYielded();
  await experiment.until(`${target.pod} to continue training, or to yield`, isDone);
  await s.kubectl('delete', 'pod', target.pod, '--wait=false');
  const end = `${hasYielded() ? 'yielded at' : 'trained to'} ${reached(experiment, target)}`;
  return { evidence: `${nameOf(target)} woke beside its successor at iteration ${frozenAt}, and ${end}` };
}

/** It does not wait for a new leader, so the next fault lands while there is none. */
async function killOperator(experiment: ChaosExperiment): Promise<Hit | undefined> {
  const { s } = experiment;
  const lease = `/apis/coordination.k8s.io/v1/namespaces/${OPERATOR_NAMESPACE}/leases/${RELEASE}`;
  const renewed = async (): Promise<string> => `${(await s.cluster.api<V1Lease>(lease)).spec?.renewTime}`;
  const first = await renewed();
  const pod = await experiment.until(
    'a leader that renews',
    async () => (await renewed()) !== first && leader(s.cluster),
  );
  const container = async (): Promise<V1ContainerStatus | undefined> =>
    (await s.cluster.api<V1Pod>(`/api/v1/namespaces/${OPERATOR_NAMESPACE}/pods/${pod}`)).status?.containerStatuses?.[0];
  const before = await container();
  if (!(await succeeds(s.signal(pod, 'operator', 'SIGKILL', OPERATOR_NAMESPACE)))) return undefined;
  const { exitCode } = await experiment.until(`${pod} to die`, async () => {
    const now = await container();
    return [now?.state?.terminated, now?.lastState?.terminated].find((end) => end?.containerID === before?.containerID);
  });
  // The kubelet would wait longer before each further restart, up to minutes.
  if (before?.restartCount) await s.cluster.kubectl(['delete', 'pod', pod, '-n', OPERATOR_NAMESPACE, '--wait=false']);
  return { evidence: `the leader ${pod} exited with code ${exitCode}` };
}

async function restartApiServer({ s }: ChaosExperiment, random: Random): Promise<Hit> {
  let stopped = 0;
  await s.cluster.withoutApiServer(() => {
    stopped = performance.now();
    return sleep(random.int(LONGEST_OUTAGE_MS));
  });
  return { evidence: `it was not ready for ${Math.round((performance.now() - stopped) / 1000)} s` };
}

export const FAULTS = {
  'operator killed': { inject: killOperator },
  'trainable killed': kill('trainable'),
  'sidecar killed': kill('tunelet'),
  'pod evicted': remove(evict),
  'pod deleted': remove(({ s }, pod) => s.kubectl('delete', 'pod', pod, '--wait=false')),
  'pod frozen': { inject: freezeAndWake },
  'API server restarted': { inject: restartApiServer },
  ...TROUBLE,
} satisfies Record<string, Fault>;

export type FaultKind = keyof typeof FAULTS;
export const FAULT_KINDS = Object.keys(FAULTS) as FaultKind[];
