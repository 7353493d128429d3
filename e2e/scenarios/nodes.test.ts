import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { EXPERIMENT_LABEL } from '../../operator/api/names.ts';
import { ROOT } from '../../scripts/paths.ts';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { VOLUME_PATH } from '../../trial-runner/protocol/layout.ts';
import { HANDOVER_PATH } from '../../trial-runner/protocol/pod.ts';
import { readFinalReport } from '../../trial-runner/runner/final-report.ts';
import { problemsOf } from '../chaos/checks.ts';
import { NAME, POPULATION } from '../chaos/experiment.ts';
import { runDisturbed } from '../chaos/run.ts';
import { image } from '../cluster/images.ts';
import { installChart, leader, OPERATOR_NAMESPACE, operatorPods, scaleOperator } from '../cluster/release.ts';
import { DDP, ddpSpec, expectChildOfDonor, outcomeOf, scoreOf } from '../local/fixtures/pods/ddp.ts';
import { runLocal, temporaryFolder } from '../local/harness.ts';
import { noPods, pythonOnVolume, reasons, submit, test } from './fixtures/kit.ts';
import { SPREAD } from './fixtures/placement.ts';

// The chaos run's population of three, on two nodes with two GPUs each. So one node alone has a GPU too few.

/** Remembers the node of every pod, and the pod of every attempt. */
async function follow(s) {
  const nodeOfPod = new Map();
  const podOfAttempt = new Map();
  await s.watch('pods', (_, { metadata, spec }) => nodeOfPod.set(metadata.name, spec.nodeName));
  await s.watch('trials', (_, { metadata, status }) => {
    if (status?.phase === 'Running') podOfAttempt.set(`${metadata.name}/${status.attempt}`, status.worker);
  });
  return {
    podsOn: (node) => [...nodeOfPod].filter(([, name]) => name === node.name).map(([pod]) => pod),
    nodeOf: (trial, attempt) => nodeOfPod.get(podOfAttempt.get(`${trial}/${attempt}`)),
  };
}

/** Waits until all members run at once, which takes both nodes. Returns the node that has only one, and so a free GPU. */
function spreadOut(experiment, { nodeOf }) {
  return experiment.until('the members to run on both nodes', (trials) => {
    const running = trials.filter(({ spec, status }) => status?.phase === 'Running' && status.attempt === spec.attempt);
    const byNode = Map.groupBy(running, ({ metadata, spec }) => nodeOf(metadata.name, spec.attempt));
    const [name] = [...byNode].find(([, members]) => members.length === 1) ?? [];
    return running.length === POPULATION && name && experiment.s.cluster.node(name);
  });
}

/** Waits until every member has passed a barrier that none had reached before. */
async function passesABarrier(experiment) {
  const furthest = Math.max(
    ...(await experiment.trials()).map(({ spec }) => experiment.results(spec.number).at(-1)?.iteration ?? 0),
  );
  await experiment.until('the population to pass a barrier', (trials) =>
    trials.every(({ status }) => status.judged > furthest),
  );
}

/** Takes the node away until the population has gone on without it. Returns the operator's Event about its pod. */
async function lose(experiment, { podsOn }, node, fault) {
  const events = async () => (await experiment.s.list('events')).filter((it) => it.involvedObject.name === NAME);
  const earlier = (await events()).map(({ metadata }) => metadata.name);
  await fault();
  const { message } = await experiment.until(`${node.name} to count as lost`, async () =>
    (await events()).find(
      ({ message, metadata }) => message.includes(`node ${node.name} is lost`) && !earlier.includes(metadata.name),
    ),
  );
  const pods = podsOn(node);
  await passesABarrier(experiment);
  expect(podsOn(node)).toEqual(pods);
  return message;
}

function preferring(node) {
  const preference = { matchFields: [{ key: 'metadata.name', operator: 'In', values: [node.name] }] };
  return { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] } };
}

async function leadFrom(cluster, node) {
  const affinity = preferring(node);
  await installChart(cluster, { operator: { nodeSelector: {}, affinity } });
  await cluster.kubectl(['cordon', node.name]);
  await scaleOperator(cluster, 2);
  await cluster.kubectl(['rollout', 'status', 'deployment/tunelet', '-n', OPERATOR_NAMESPACE]);
  await cluster.kubectl(['uncordon', node.name]);
  const name = await leader(cluster);
  const there = (await operatorPods(cluster)).filter(({ spec }) => spec.nodeName === node.name);
  expect(there.map(({ metadata }) => metadata.name)).toEqual([name]);
}

describe('synchronous PBT ends as an undisturbed run does', () => {
  const restoring = async (cluster, body) => {
    try {
      await body();
    } finally {
      await Promise.all(cluster.nodes.map((node) => node.restore()));
      await scaleOperator(cluster, 1);
      await installChart(cluster);
    }
  };

  test("across nodes, of which one is drained, cut off, and killed along with the operator's leader", ({ s }) =>
    restoring(s.cluster, async () => {
      const seen = await follow(s);
      const result = await runDisturbed(s, { seed: 1, reuse: 'Pod' }, async (experiment) => {
        const reports = () =>
          experiment.exploits.flatMap((_, trial) => {
            const attempts = new Set(experiment.results(trial).map(({ attempt }) => attempt));
            return [...attempts].flatMap((attempt) => readFinalReport(experiment.root, trial, attempt)?.report ?? []);
          });
        const endedAs = (reason) => reports().filter(({ outcome }) => outcome.reason === reason);

        // The checks at the end show that a child's first result follows from the state in its donor's checkpoint.
        await experiment.until('a child on another node than its donor', () =>
          experiment.exploits.some((exploits, trial) =>
            exploits.values().some(({ attempt, donor, donorAttempt }) => {
              const nodes = [seen.nodeOf(`${NAME}-${trial}`, attempt), seen.nodeOf(donor, donorAttempt)];
              return nodes.every(Boolean) && nodes[0] !== nodes[1];
            }),
          ),
        );

        const drained = await spreadOut(experiment, seen);
        await s.cluster.kubectl([
          'drain',
          drained.name,
          '--delete-emptydir-data',
          `--pod-selector=${EXPERIMENT_LABEL}=${NAME}`,
        ]);
        await passesABarrier(experiment);
        const hits = endedAs('Terminated').map((report) => ({ evidence: 'it was drained', drained: report }));
        expect(hits).toHaveLength(1);
        await drained.restore();

        const cutOff = await spreadOut(experiment, seen);
        await lose(experiment, seen, cutOff, () => cutOff.cutOff());
        await experiment.until('the pod that is cut off to yield', () => endedAs('StartedElsewhere').length > 0);
        await cutOff.restore();

        const killed = await spreadOut(experiment, seen);
        await leadFrom(s.cluster, killed);
        await lose(experiment, seen, killed, () => killed.kill());
        // It stays down, so the experiment has to end without it.
        return { hits, kills: 0, beforePodsGo: () => killed.restore() };
      });
      expect(problemsOf(result)).toEqual([]);
    }));

  test('when a node is frozen and woken, and the operator may not read nodes', ({ s }) =>
    restoring(s.cluster, async () => {
      await installChart(s.cluster, { watchNamespaces: [s.namespace], rbac: { readNodes: false } });
      const seen = await follow(s);
      const result = await runDisturbed(s, { seed: 2, reuse: 'Process' }, async (experiment) => {
        const frozen = await spreadOut(experiment, seen);
        expect(await lose(experiment, seen, frozen, () => frozen.freeze())).toContain('marked its pods as not ready');
        await frozen.restore();
        await spreadOut(experiment, seen);
        return { hits: [], kills: 0 };
      });
      expect(problemsOf(result)).toEqual([]);
    }));
});

test('DDP on two pods a trial ends PBT as if no node were killed in mid-step, and no rank in mid-save', async ({
  s,
}) => {
  const torchrun = [await pythonOnVolume(s), '-m', 'torch.distributed.run'];
  const container = { env: [{ name: 'PYTHONPATH', value: `${HANDOVER_PATH}/hosts/python` }] };
  const template = s.template({ image: await image(s.cluster, 'python'), gpus: 1, container, pod: SPREAD });
  await s.submit('ddp', { ...ddpSpec(torchrun, `--faults=${VOLUME_PATH}`), template }, DDP);
  const hanging = await s.until('a rank to hang', async () =>
    readFileSync(s.volumePath(`${VOLUME_PATH}/mid-step`), 'utf8'),
  );
  const nodeOf = async (pod) => (await s.get('pods', pod)).spec.nodeName;
  const node = s.cluster.node(await nodeOf(hanging));
  expect(await nodeOf(hanging.replace('-rank-1', ''))).not.toBe(node.name);
  const env = { PYTHONPATH: join(ROOT, 'dist/hosts/python') };
  s.afterClose(() => node.restore());
  await node.kill();
  const undisturbed = await runLocal({
    files: DDP,
    env,
    isolated: true,
    spec: ddpSpec([pythonEnvironment('science')]),
  });
  await s.waitFor('ddp', 'Complete', 480_000);
  await node.restore();

  const [{ status }, trials] = [await s.experiment('ddp'), await s.trials('ddp')];
  expect(outcomeOf(trials)).toEqual(outcomeOf(undisturbed.trials));
  expectChildOfDonor(s.volumePath(status.directory), trials);
  expect([status.warnings, trials.map((trial) => trial.status.failures ?? 0)]).toEqual([undefined, [0, 1]]);
  expect(await reasons(s, 'ddp')).toContain('NodeLost');
  const crashes = (await s.list('events')).filter(({ reason }) => reason === 'ProcessExited');
  expect(crashes.map(({ message }) => message)).toEqual([expect.stringContaining('The process in pod 1 exited')]);
  await noPods(s, 'ddp');
  const folder = join(temporaryFolder(), 'downloaded');
  await s.tunelet('download', 'ddp', '--to', folder);
  expect(await scoreOf(folder)).toBe(status.best.value);
});

test('a download and a purge whose pods go to a node that has just died use another', async ({ s }) => {
  const node = s.cluster.node('node2');
  const affinity = preferring(node);
  const spec = { template: s.template({ pod: { affinity } }), storage: { claimName: s.claim, onDelete: 'Delete' } };
  await Promise.all(['read', 'purged'].map((name) => submit(s, name, spec)));
  const [, { status }] = await Promise.all(['read', 'purged'].map((name) => s.waitFor(name, 'Complete')));
  await s.until('the pods to go', async () => (await s.list('pods')).length === 0);
  try {
    await node.kill();
    const [downloaded] = await Promise.all([
      s.tunelet('download', 'read', '--to', join(s.volumePath(), 'downloaded')),
      s.kubectl('delete', 'experiment', 'purged'),
    ]);
    expect(downloaded).toMatchObject({ code: 0, stderr: expect.stringContaining(`${node.name} has not taken it`) });
    expect(existsSync(s.volumePath(status.directory))).toBe(false);
  } finally {
    await node.restore();
  }
});
