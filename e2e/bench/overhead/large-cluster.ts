import { readFile } from 'node:fs/promises';
import type { V1PodList } from '@kubernetes/client-node';
import { leader, OPERATOR_NAMESPACE, operatorPods, RELEASE } from '../../cluster/release.ts';
import { Scenario } from '../../cluster/scenario.ts';
import { startRate } from './figures.ts';
import {
  copiesOf,
  finishedCount,
  LARGE_TRAINABLE,
  LARGE_TRAINABLE_PATH,
  largeSpec,
  requireAllFinished,
  type Variant,
} from './large-experiment.ts';
import { collect, inNamespace, operatorMemory, submit, TIMEOUT_MS } from './on-cluster.ts';
import { storeTrials } from './store-trials.ts';
import type { Workload } from './workload.ts';

const NAME = 'large';
/** This many trials really run, and the rest of a history is copied from them. */
const ORIGINALS = 40;
/** About four `median` trials finish each second: light work for two cores, unless each one scans all the others. */
const NEIGHBOUR_STEP_SECONDS = 0.15;

/** The operator that runs afterwards is a new process, which knows only what is stored. */
async function withoutOperator(s: Scenario, during: () => Promise<void>): Promise<void> {
  const scale = (replicas: number): Promise<string> =>
    s.cluster.kubectl(['scale', `deployment/${RELEASE}`, '-n', OPERATOR_NAMESPACE, `--replicas=${replicas}`]);
  const pods = `/api/v1/namespaces/${OPERATOR_NAMESPACE}/pods?labelSelector=app.kubernetes.io/component%3Doperator`;
  await scale(0);
  try {
    await s.until('the operator to exit', async () => (await s.cluster.api<V1PodList>(pods)).items.length === 0);
    await during();
  } finally {
    await scale(1);
    await s.until('a leader', () => leader(s.cluster), TIMEOUT_MS);
  }
}

function setBudget(s: Scenario, trials: number): Promise<string> {
  return s.kubectl('patch', 'experiment', NAME, '--type=merge', `--patch={"spec":{"budget":{"trials":${trials}}}}`);
}

/** Leaves a finished experiment with `count` Trials, which resumes when its budget is raised. */
async function createHistory(s: Scenario, variant: Variant, count: number, stepSeconds = 0): Promise<void> {
  const real = Math.min(ORIGINALS, count);
  // `auto` would look at this first, small budget. TPE is what it picks for a large one with a scheduler.
  const spec = { ...largeSpec(variant, real, stepSeconds), search: { algorithm: 'tpe' } };
  await s.submit(NAME, spec, { [LARGE_TRAINABLE]: await readFile(LARGE_TRAINABLE_PATH, 'utf8') });
  requireAllFinished(await s.waitFor(NAME, 'Complete'), real);
  const copies = copiesOf(await s.trials(NAME), real, count);
  await withoutOperator(s, () => storeTrials(s.cluster.kubeconfig, s.namespace, copies));
}

/** The peak MiB of a new leader that loads `stored` finished Trials, and runs further ones up to `trials`. */
export async function peakMemoryOfOperator(stored: number, trials: number): Promise<number> {
  const s = await Scenario.open();
  try {
    await createHistory(s, 'asha', stored);
    await setBudget(s, trials);
    requireAllFinished(await s.waitFor(NAME, 'Complete', TIMEOUT_MS), trials);
    const containers = (await operatorPods(s.cluster)).flatMap((pod) => pod.status?.containerStatuses ?? []);
    const restarted = containers.find(({ restartCount }) => restartCount > 0);
    if (restarted)
      throw new Error(`The operator restarted, so its peak is lost: ${JSON.stringify(restarted.lastState)}`);
    return await operatorMemory(s, 'VmHWM');
  } finally {
    // Kubernetes needs long to delete so many objects, and nothing is measured afterwards, so this does not wait.
    await s.close();
  }
}

/** Steps a second. The first tenth is left out, in which members wait for each other's pods. */
async function populationRate(s: Scenario, name: string, workload: Workload): Promise<number> {
  await submit(s, [name], workload);
  const { steps } = await collect(s, name, workload);
  return startRate(steps.slice(Math.floor(steps.length / 10)));
}

/** The rate of a population alone, and while another namespace adds to a `median` experiment of `stored` trials. */
export function rateBesideMedian(population: Workload, stored: number): Promise<Record<string, number>> {
  return inNamespace((neighbour) =>
    inNamespace(async (s) => {
      const finished = async (): Promise<number> => finishedCount(await neighbour.experiment(NAME));
      await createHistory(neighbour, 'median', stored, NEIGHBOUR_STEP_SECONDS);
      await populationRate(s, 'warm-up', population);
      const alone = await populationRate(s, 'alone', population);

      // More trials than can finish while the population runs.
      await setBudget(neighbour, stored + 10_000);
      await s.until('the median experiment to resume', async () => (await finished()) >= stored + 20, TIMEOUT_MS);
      const [countBefore, timeBefore] = [await finished(), performance.now()];
      const beside = await populationRate(s, 'beside', population);
      const medianRate = ((await finished()) - countBefore) / ((performance.now() - timeBefore) / 1000);
      const { status } = await neighbour.experiment(NAME);
      if (status?.phase !== 'Running' || medianRate === 0) {
        throw new Error(`The median experiment did not keep running: ${status?.phase}, ${status?.message}`);
      }
      return { kept: beside / alone, alone, beside, medianRate };
    }),
  );
}
