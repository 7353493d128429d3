// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is how Katib writes its references

import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { algorithm, edited } from '../../cli/katib/fixtures/edited.ts';
import { ROOT } from '../../scripts/paths.ts';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { logDir } from '../../trial-runner/protocol/layout.ts';
import { runLocal, temporaryFolder, tunelet } from './harness.ts';

const fixture = (name) => readFileSync(join(ROOT, 'cli/katib/fixtures', name), 'utf8');

it('runs an experiment imported from Katib, and scores each trial by its best value', async () => {
  const katib = fixture('bowl.yaml')
    .replaceAll('/katib/', `${temporaryFolder()}/`)
    .replace('parallelTrialCount: 2', 'parallelTrialCount: 1');
  const home = temporaryFolder({ 'katib.yaml': katib, 'bowl.mjs': fixture('bowl.mjs') });
  expect(await tunelet(['import', 'katib', 'katib.yaml', '-o', 'bowl.yaml'], { cwd: home })).toMatchObject({ code: 0 });

  const { code, stderr, trials } = await runLocal({ home, file: 'bowl.yaml' });
  expect(code, stderr).toBe(0);
  expect(trials.map(({ status }) => `${status.value} of ${status.iteration}`)).toEqual([
    '0.1 of 3',
    '1 of 3',
    '0.3 of 3',
    '3 of 3',
  ]);
});

const RATE = '${trialParameters.learningRate}';
const PRINTED = { metricsCollectorSpec: undefined };
const collector = (kind, path) => ({
  metricsCollectorSpec: { collector: { kind }, source: { fileSystemPath: { path } } },
});

/** Imports and runs the fixture with one parameter, which is 1, 2 or 3, and the objective `loss`. */
async function importAndRun({ spec, objective, trialSpec }, command, files) {
  const katib = edited({
    objective: { objectiveMetricName: 'loss', ...objective },
    container: { command, args: [], env: [] },
    job: { backoffLimit: 0 },
    spec: { parameters: [{ name: 'rate', parameterType: 'int', feasibleSpace: { min: '1', max: '3' } }], ...spec },
    trialSpec: trialSpec ?? {},
  });
  const home = temporaryFolder({ 'katib.json': JSON.stringify(katib), ...files });
  const imported = await tunelet(['import', 'katib', 'katib.json', '-o', 'bowl.yaml'], { cwd: home });
  expect(imported.code, imported.stderr).toBe(0);
  const run = await runLocal({ home, file: 'bowl.yaml' });
  return { ...run, values: run.trials.slice(0, 3).map(({ status }) => status.value) };
}

const oneAtATime = { maxTrialCount: 3, parallelTrialCount: 1 };
const allAtOnce = { maxTrialCount: 3, parallelTrialCount: 3 };

it('lets the trial that reaches the goal finish and save its model', async () => {
  const train = `for loss in 0.5 0.04 0.03 0.02; do echo loss=$loss; sleep 0.3; done
    echo "$KATIB_TRIAL_NAME" > model.txt`;
  const edits = { spec: { ...PRINTED, ...oneAtATime }, objective: { goal: 0.05 } };
  const { code, stderr, home, experiment, values } = await importAndRun(edits, ['sh', 'train.sh', RATE], {
    'train.sh': train,
  });
  expect(code, stderr).toBe(0);
  expect(values).toEqual([0.02]);
  expect(readFileSync(join(home, 'model.txt'), 'utf8').trim()).toBe(experiment.status.best.trial);
});

it('gives each trial of a Hyperband the whole resource, however many lines an epoch prints', async () => {
  const train = `for line in $(seq 1 $((20 * $1))); do echo "loss=$((100 * $2 - line))"; done
    echo "$1" > "$TUNELET_LOG_DIR/model.txt"`;
  const spec = {
    ...PRINTED,
    ...allAtOnce,
    algorithm: algorithm('hyperband', { resource_name: 'rate', r_l: '2', eta: '2' }),
    parameters: ['rate', 'shape'].map((name) => ({
      name,
      parameterType: 'int',
      feasibleSpace: { min: '1', max: '3' },
    })),
  };
  const command = ['sh', 'train.sh', RATE, '${trialParameters.shape}'];
  const { code, stderr, dir, values } = await importAndRun({ spec }, command, { 'train.sh': train });
  expect(code, stderr).toBe(0);
  expect(values.toSorted((a, b) => a - b)).toEqual([60, 160, 260]);
  for (const trial of [0, 1, 2]) expect(readFileSync(join(logDir(dir, trial), 'model.txt'), 'utf8')).toBe('2\n');
});

it("reads what only Katib's default filter reads", async () => {
  const { values } = await importAndRun({ spec: { ...PRINTED, ...allAtOnce } }, ['echo', `val/loss=${RATE}.5s`]);
  expect(values).toEqual([1.5, 2.5, 3.5]);
});

it('does not read a training bar that Katib did not read', async () => {
  const train = 'for epoch in 1 2; do echo "Epoch $epoch/2"; echo "10/10 - 1s - loss: 0.1"; done';
  const edits = { spec: { ...PRINTED, maxTrialCount: 1 } };
  const { trials } = await importAndRun(edits, ['sh', 'train.sh', RATE], { 'train.sh': train });
  expect(trials[0].status.reason).toBe('ObjectiveMissing');
});

it.each([
  ['appends to', 'echo loss=9 >> "$2"; sleep 0.2; echo loss=$1 >> "$2"'],
  ['replaces', 'echo loss=$1 > "$2.new"; sleep 0.2; mv "$2.new" "$2"'],
])('keeps apart parallel trials of a script that %s one metrics file', async (_, train) => {
  const path = join(temporaryFolder(), 'new/metrics.log');
  const spec = { ...collector('File', path), ...allAtOnce };
  const { code, stderr, values } = await importAndRun({ spec }, ['sh', 'train.sh', RATE, path], { 'train.sh': train });
  expect(code, stderr).toBe(0);
  expect(values).toEqual([1, 2, 3]);
});

it('reads the event files in the folder that the objective names', async () => {
  const train = `import sys
from tensorboard.summary import Writer
for folder, losses in {"train": [0.25, 0.125], "test": [9, float(sys.argv[1]), 8]}.items():
    writer = Writer(f"{sys.argv[2]}/{folder}")
    for step, loss in enumerate(losses):
        writer.add_scalar("loss", loss, step)
    writer.close()`;
  const path = temporaryFolder();
  const edits = {
    spec: { ...collector('TensorFlowEvent', path), ...allAtOnce },
    objective: { objectiveMetricName: 'test/loss' },
  };
  const command = [pythonEnvironment('science'), 'train.py', RATE, path];
  const { code, stderr, values } = await importAndRun(edits, command, { 'train.py': train });
  expect(code, stderr).toBe(0);
  expect(values).toEqual([1, 2, 3]);
});

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

it('runs a PyTorchJob of one pod, whose ranks find each other by its variables', async () => {
  const train = `import sys, torch, torch.distributed as dist
dist.init_process_group("gloo")
total = torch.tensor(float(sys.argv[1]))
dist.all_reduce(total)
print(f"loss={total.item()}")
dist.destroy_process_group()`;
  const command = [pythonEnvironment('science'), '-m', 'torch.distributed.run', 'train.py', RATE];
  const ports = [{ name: 'pytorchjob-port', containerPort: await freePort() }];
  const template = { spec: { containers: [{ name: 'training', image: 'example/train', command, ports }] } };
  const trialSpec = {
    apiVersion: 'kubeflow.org/v1',
    kind: 'PyTorchJob',
    spec: { nprocPerNode: '2', pytorchReplicaSpecs: { Master: { restartPolicy: 'Never', template } } },
  };
  const spec = { ...PRINTED, maxTrialCount: 1 };
  const { code, stderr, values } = await importAndRun({ spec, trialSpec }, command, { 'train.py': train });
  expect(code, stderr).toBe(0);
  expect(values).toEqual([2]);
});
