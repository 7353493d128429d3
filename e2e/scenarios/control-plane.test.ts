import { afterAll, describe, expect } from 'vitest';
import { runningCluster } from '../cluster/life-cycle.ts';
import {
  installChart,
  leader,
  OPERATOR_NAMESPACE,
  operatorPods,
  scaleOperator,
  stopOperator,
  uninstallChart,
} from '../cluster/release.ts';
import { hanging, stallingSoon } from './fixtures/hanging.ts';
import { edit, expectUnbroken, finish, resultsOf, stalled, submit, test, training } from './fixtures/kit.ts';

const epoch = async (s) => {
  const lease = await s.cluster.api(`/apis/coordination.k8s.io/v1/namespaces/${OPERATOR_NAMESPACE}/leases/tunelet`);
  return Number(lease.metadata.annotations['tunelet.dev/epoch']);
};

/** Runs `fault`, and waits for the term of leadership that follows it. */
async function newTerm(s, fault) {
  const before = await epoch(s);
  await fault();
  await s.until('a new term', async () => (await epoch(s)) > before);
}

async function metricsOf(s, pod) {
  return (await fetch(`http://127.0.0.1:${await s.forward(pod, 8080, OPERATOR_NAMESPACE)}/metrics`)).text();
}

async function trialWrites(s) {
  const text = await metricsOf(s, await s.until('a leader', () => leader(s.cluster)));
  const counts = text.matchAll(/^tunelet_operator_api_requests_total\{method="P\w+",resource="trials".* (\d+)$/gm);
  return counts.reduce((sum, [, count]) => sum + Number(count), 0);
}

async function leaderGauge(s, pod) {
  const text = await metricsOf(s, pod);
  return {
    leads: /^tunelet_operator_leader 1$/m.test(text),
    showsExperiments: /^tunelet_experiment_phase\{/m.test(text),
  };
}

/** Waits until the Trial's status, which only an operator writes, has advanced. */
async function advances(s, trial) {
  const { iteration } = (await s.get('trials', trial)).status;
  await s.until(`${trial} to advance`, async () => (await s.get('trials', trial)).status.iteration > iteration);
}

describe('the control plane', () => {
  afterAll(async () => installChart(await runningCluster()));

  test('a long silence stays Stalled without a gap while the operator is replaced', async ({ s }) => {
    await hanging(s, { template: stallingSoon(s) });
    await stalled(s, 'run', 'LongSilence');
    const reasons = [];
    await s.watch('experiments', (_, { status }) => reasons.push(status.reason));
    await newTerm(s, () => s.cluster.kubectl(['rollout', 'restart', 'deployment', '-n', OPERATOR_NAMESPACE]));
    await edit(s, 'run', { budget: { retries: 1 } });
    await s.until('the new leader to write', async () => (await s.experiment('run')).status.observedGeneration === 2);
    expect(new Set(reasons)).toEqual(new Set(['LongSilence']));
    finish(s, 'run');
    expectUnbroken(s, await s.waitFor('run', 'Complete'), await s.get('trials', 'run-0'));
  });

  test('short trials cost few writes each, and the Experiment does not grow with them', async ({ s }) => {
    const before = await trialWrites(s);
    await submit(s, 'run', { trials: 200, workers: { reuse: 'Process' }, budget: { parallel: 2 }, storage: undefined });
    const { status } = await s.waitFor('run', 'Complete');
    expect(status).toMatchObject({ trials: { succeeded: 200 }, best: { value: 199 } });
    expect(JSON.stringify(status).length).toBeLessThan(2000);
    expect(((await trialWrites(s)) - before) / 200).toSatisfy((each) => each >= 2 && each <= 4);
  });

  test("a new leader serves a finished experiment's series without its Trials, and applies its TTL", async ({ s }) => {
    await submit(s, 'run', { trials: 3, template: s.template({ gpus: 1 }), workers: { reuse: 'Process' } });
    await submit(s, 'expiring');
    for (const name of ['run', 'expiring']) await s.waitFor(name, 'Complete');
    const current = async () => metricsOf(s, await s.until('a leader', () => leader(s.cluster)));
    const series = async () =>
      (await current())
        .split('\n')
        .filter((line) => line.includes(`namespace="${s.namespace}",experiment="run"`))
        .sort();
    const before = await series();
    expect(before.filter((line) => /leaderboard_value|_seconds_total\S+ (?!0$)/.test(line))).toHaveLength(6);

    await stopOperator(s.cluster);
    await edit(s, 'expiring', { ttlSecondsAfterFinished: 1 });
    await newTerm(s, () => scaleOperator(s.cluster, 1));
    await s.until('the TTL to expire', async () => !(await s.get('experiments', 'expiring')));
    await s.until('the series', async () => (await series()).length > 0);
    expect(await series()).toEqual(before);
    // The version at which the watch starts, the list of metadata that finds a user's Trials, and the watch itself.
    expect(await current()).toMatch(/requests_total\{method="GET",resource="trials",code="200"\} 3$/m);
  });

  test('a killed operator skips and repeats no point of a grid, and keeps the lineage of PBT', async ({ s }) => {
    const workers = { reuse: 'Process' };
    const pbt = {
      config: { stepMs: 250 },
      objectives: [{ metric: 'total', mode: 'max' }],
      parameters: [{ name: 'x', float: { min: 0, max: 1 } }],
      search: { algorithm: 'random', seed: 7 },
      scheduler: { pbt: { interval: 3, quantile: 0.5, synchronous: true } },
      budget: { trials: 2, iterations: 30 },
      workers,
    };
    await submit(s, 'calm', { ...pbt, config: {} });
    await s.waitFor('calm', 'Complete');
    await submit(s, 'grid', { trials: 30, config: { stepMs: 250 }, workers, budget: { parallel: 2 } });
    await submit(s, 'pbt', pbt);
    const pod = await leader(s.cluster);
    await s.until('both to be running', async () => {
      const ended = (await s.trials('grid')).filter(({ status }) => status?.phase === 'Succeeded');
      return ended.length > 0 && (await s.trials('pbt')).some(({ spec }) => spec.restore);
    });
    await newTerm(s, () => s.signal(pod, 'operator', 'SIGKILL', OPERATOR_NAMESPACE));

    const grid = await s.waitFor('grid', 'Complete');
    const points = await s.trials('grid');
    expect(points.map(({ spec }) => spec.parameters.x).sort((a, b) => a - b)).toEqual([...Array(30).keys()]);
    for (const trial of points) expectUnbroken(s, grid, trial);
    await s.waitFor('pbt', 'Complete');
    const history = async (name) =>
      (await s.trials(name)).map(({ status }) => ({
        value: status.value,
        count: status.metrics.count,
        exploits: status.exploits?.map(({ iteration, donor, parameters }) => [iteration, donor.at(-1), parameters]),
      }));
    expect(await history('pbt')).toEqual(await history('calm'));
  });

  test('a trial keeps training through an upgrade, a failover, an outage of the API server and a reinstall', async ({
    s,
  }) => {
    await submit(s, 'run', { config: { gated: true }, storage: { claimName: s.claim, onDelete: 'Delete' } });
    await training(s, 'run');
    const running = await s.experiment('run');
    const keepsTraining = async (steps) => {
      const count = () => resultsOf(s, running, 0).flat().length;
      const goal = count() + steps;
      await s.until(`${steps} more steps`, () => count() >= goal);
    };

    await newTerm(s, () => installChart(s.cluster, { operator: { replicas: 2, logLevel: 'debug' } }));
    await advances(s, 'run-0');

    await s.until('two replicas', async () => (await operatorPods(s.cluster)).length === 2);
    const frozen = await s.until('a leader', () => leader(s.cluster));
    await newTerm(s, () => s.signal(frozen, 'operator', 'SIGSTOP', OPERATOR_NAMESPACE));
    await advances(s, 'run-0');
    await s.signal(frozen, 'operator', 'SIGCONT', OPERATOR_NAMESPACE);
    await s.until('the old leader to stop leading', async () => !(await leaderGauge(s, frozen)).leads);
    expect(await leaderGauge(s, frozen)).toEqual({ leads: false, showsExperiments: false });
    expect(await leaderGauge(s, await leader(s.cluster))).toEqual({ leads: true, showsExperiments: true });

    await s.cluster.withoutApiServer(() => keepsTraining(10));
    await advances(s, 'run-0');

    await uninstallChart(s.cluster);
    expect((await s.experiment('run')).metadata.finalizers ?? []).toEqual([]);
    await keepsTraining(5);
    await installChart(s.cluster, { sidecar: { image: 'no-such-sidecar' }, images: { pullPolicy: 'Never' } });
    await submit(s, 'later', { budget: { retries: 0 } });
    expect(await stalled(s, 'later', 'ImageUnavailable')).toMatch(/container tunelet.*no-such-sidecar/);
    await installChart(s.cluster);
    await s.waitFor('later', 'Complete');

    finish(s, 'run');
    const experiment = await s.waitFor('run', 'Complete');
    const trial = await s.get('trials', 'run-0');
    expect(trial.spec.attempt).toBe(0);
    expectUnbroken(s, experiment, trial);
    expect(experiment.metadata.finalizers).toHaveLength(1);
  }, 900_000);
});
