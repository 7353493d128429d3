import type { Trial } from '../../../operator/api/trial.ts';
import type { Scenario } from '../../cluster/scenario.ts';
import { resultsOf } from '../../local/harness.ts';
import { secondsToResume, shareOfGpus } from './figures.ts';
import { collect, submit } from './on-cluster.ts';
import type { Workload } from './workload.ts';

const NAME = 'bench';
const INTERVAL = 8;
const GPUS_LEFT = 2;

/** What a Trial's stored status had acknowledged, and the volume or the next attempt then lacks. */
function lostOf(root: string, { spec, status }: Trial): number {
  const { attempt = 0, iteration = 0, checkpoints } = status ?? {};
  const results = resultsOf(root, spec.number);
  const kept = new Set(results.filter((line) => line.attempt <= attempt).map((line) => line.iteration));
  const missing = Array.from({ length: iteration }, (_, index) => index + 1).filter((each) => !kept.has(each));
  const resumedAt = (results.find((line) => line.attempt > attempt)?.iteration ?? 0) - 1;
  const committed = checkpoints?.at(-1)?.iteration;
  if (committed === undefined) throw new Error(`trial ${spec.number} had no checkpoint to lose`);
  return missing.length + Number(resumedAt < committed);
}

/** Synchronous PBT with a member on each of four GPUs, of which a node with two is killed in the second interval. */
export async function killedNode(s: Scenario, intervals: number): Promise<Record<string, number>> {
  const workload: Workload = {
    ...{ trials: 4, slots: 4, reuse: 'Pod', stepSeconds: 2 },
    ...{ iterations: INTERVAL * intervals, pbtInterval: INTERVAL, synchronous: true },
  };
  const node = s.cluster.node('node2');
  await submit(s, [NAME], workload, 1);
  await s.until('the second interval', async () => {
    const trials = await s.trials(NAME);
    return trials.length === workload.trials && trials.every(({ status }) => (status?.iteration ?? 0) > INTERVAL);
  });
  const pods = (await s.pods(NAME)).filter(({ spec }) => spec?.nodeName === node.name);
  const began = Date.now() / 1000;
  try {
    await node.kill();
    const dead = Date.now() / 1000;
    // By then all that the node had reported is stored, and its trials have not been given up yet.
    await s.waitFor(NAME, 'Stalled');
    const hit = (await s.trials(NAME)).filter(({ status }) =>
      pods.some((pod) => pod.metadata?.name === status?.worker),
    );
    if (hit.length !== workload.trials - GPUS_LEFT) throw new Error(`${node.name} had ${hit.length} trials`);
    const { steps } = await collect(s, NAME, workload);
    const root = s.volumePath((await s.experiment(NAME)).status?.directory);
    const resumed =
      dead +
      secondsToResume(
        steps,
        hit.map(({ metadata }) => metadata.name),
        dead,
      );
    return {
      restart: resumed - began,
      lost: hit.reduce((sum, trial) => sum + lostOf(root, trial), 0),
      share: shareOfGpus(steps, GPUS_LEFT, resumed),
    };
  } finally {
    await node.restore();
  }
}
