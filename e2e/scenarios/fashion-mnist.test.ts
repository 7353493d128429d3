import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { ROOT } from '../../scripts/paths.ts';
import { image } from '../cluster/images.ts';
import { openScenario } from '../cluster/scenario.ts';
import { EXAMPLE, expectTunedPopulation } from '../local/fixtures/tfjs/fashion.ts';
import { resultsOf } from '../local/harness.ts';

const NAME = 'fashion-mnist';

/** Until the experiment ends: its trial pods, and the most trials that were Running, or trained in a pod, at once. */
async function observe(s) {
  const seen = { pods: new Map(), mostPods: 0, mostTrials: 0 };
  const look = async () => {
    const pods = (await s.pods(NAME)).filter(({ metadata }) => metadata.labels['tunelet.dev/role'] === 'trials');
    for (const pod of pods) seen.pods.set(pod.metadata.uid, pod);
    // A pod that is terminating has finished training, and its successor may start.
    const training = pods.filter(
      ({ metadata, status }) =>
        !metadata.deletionTimestamp &&
        status.containerStatuses?.some((it) => it.name === 'trainable' && it.state.running),
    );
    const running = (await s.trials(NAME)).filter(({ status }) => status?.phase === 'Running');
    seen.mostPods = Math.max(seen.mostPods, training.length);
    seen.mostTrials = Math.max(seen.mostTrials, running.length);
    return (await s.experiment(NAME)).status?.completionTime;
  };
  await s.until('the experiment to end', look, 600_000);
  return seen;
}

/** The most steps that were in progress at one time, by the trainables' own clocks. */
function mostStepsAtOnce(results) {
  const spans = results.map(({ time, seconds }) => [
    new Date(time).getTime() - 1000 * seconds,
    new Date(time).getTime(),
  ]);
  const middles = spans.map(([start, end]) => (start + end) / 2);
  return Math.max(...middles.map((moment) => spans.filter(([start, end]) => start < moment && moment < end).length));
}

test('the Fashion-MNIST example trains a population of 4 in 2 of the 4 GPUs', async () => {
  const s = await openScenario();
  const manifest = parse(readFileSync(join(EXAMPLE, 'experiment.yaml'), 'utf8'));
  manifest.spec.template.spec.containers[0].image = await image(s.cluster, NAME);
  manifest.spec.storage.claimName = s.claim;
  // No device is behind the cluster's GPUs.
  manifest.spec.config.device = 'cpu';
  const { items: nodes } = await s.cluster.api('/api/v1/nodes');
  expect(nodes.reduce((sum, { status }) => sum + Number(status.allocatable['nvidia.com/gpu'] ?? 0), 0)).toBe(4);
  const since = new Date();
  await s.apply(manifest);

  const deviceLine = async () => {
    const [pod] = await s.pods(NAME);
    return /^.*GPU.*$/m.exec(await s.kubectl('logs', pod.metadata.name, '--container=trainable'))?.[0];
  };
  const [seen, deviceLog] = await Promise.all([observe(s), s.until('a trial to name its device', deviceLine, 240_000)]);
  expect(deviceLog).toBe('No GPU: training on the CPU with native TensorFlow.');

  const experiment = await s.waitFor(NAME, 'Complete');
  const trials = await s.trials(NAME);
  const results = (number) => resultsOf(s.volumePath(experiment.status.directory), number);
  const { best } = experiment.status;
  await expectTunedPopulation({ experiment, trials, resultsOf: results, checkpoint: s.volumePath(best.checkpoint) });
  expect(await s.kubectl('get', 'experiments')).toContain(String(best.value));

  expect([seen.mostPods, seen.mostTrials]).toEqual([2, 2]);
  expect(mostStepsAtOnce(trials.flatMap(({ spec }) => results(spec.number)))).toBeLessThanOrEqual(2);
  const pods = [...seen.pods.values()];
  for (const { spec } of pods) {
    expect(spec.containers.find(({ name }) => name === 'trainable').resources.limits['nvidia.com/gpu']).toBe('1');
  }
  // Each attempt had a pod of its own, so an exploit restarted one.
  for (const { metadata, spec } of trials) {
    const own = pods.filter((pod) => pod.metadata.labels['tunelet.dev/trial'] === metadata.name);
    expect(own).toHaveLength(new Set(results(spec.number).map(({ attempt }) => attempt)).size);
  }

  // A sidecar shows a trial only while it runs, so these were scraped live.
  const labels = `namespace="${s.namespace}",experiment="${NAME}",metric="val/accuracy"`;
  const samples = await s.prometheus(`tunelet_trial_metric{${labels}}`, since);
  expect(samples.length).toBeGreaterThan(0);
  for (const { metric, value } of samples) {
    const trial = trials.find(({ metadata }) => metadata.name === metric.trial);
    expect(results(trial.spec.number).map(({ metrics }) => metrics['val/accuracy'])).toContain(value);
  }
}, 1_200_000);

test('the example fails when it holds a GPU that it cannot use', async () => {
  const s = await openScenario();
  const manifest = parse(readFileSync(join(EXAMPLE, 'experiment.yaml'), 'utf8'));
  const { scheduler, storage, ...spec } = manifest.spec;
  spec.template.spec.containers[0].image = await image(s.cluster, NAME);
  await s.apply({ ...manifest, spec: { ...spec, budget: { trials: 1, iterations: 1, retries: 0 } } });
  await s.waitFor(NAME, 'Failed');
  const [{ status }] = await s.trials(NAME);
  expect(status.message).toContain('This trial asks for a GPU, but TensorFlow sees no GPU');
});

test('the same image runs other sources on the kit, from `prepare` to the export', async () => {
  const s = await openScenario();
  const read = (file) => readFileSync(join(ROOT, 'examples/shapes/typescript', file), 'utf8');
  const { scheduler, ...spec } = parse(read('by-name.yaml')).spec;
  const template = s.template({ image: await image(s.cluster, NAME) });
  const files = Object.fromEntries(['by-name.ts', 'by-name.prepare.ts'].map((file) => [file, read(file)]));
  await s.submit('by-name', { ...spec, template, budget: { trials: 1, iterations: 2 } }, files);
  const { best } = (await s.waitFor('by-name', 'Complete')).status;
  const weights = (folder) => readFileSync(s.volumePath(join(folder, 'model.safetensors')));
  expect(weights(best.model).equals(weights(best.checkpoint))).toBe(true);
});
