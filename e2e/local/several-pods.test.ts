import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { readRun } from '../../operator/local/folder.ts';
import { ROOT } from '../../scripts/paths.ts';
import { run } from '../../scripts/process.ts';
import { loopbackOnly, pythonEnvironment } from '../../scripts/python-tools.ts';
import { checkpointDir, MANIFEST_FILE } from '../../trial-runner/protocol/layout.ts';
import { decayOf, FILES, scoreOf as frameworkScore, UNDER_PBT, underPbt } from './fixtures/frameworks/experiments.ts';
import { DDP, DRIVER, ddpSpec, expectChildOfDonor, scoreOf } from './fixtures/pods/ddp.ts';
import { RANKS } from './fixtures/pods/ranks.ts';
import { pythonExample } from './fixtures/python/examples.ts';
import { CLI, resultsOf, runLocal, temporaryFolder, tunelet } from './harness.ts';

const python = () => pythonEnvironment('science');
const env = { PYTHONPATH: join(ROOT, 'dist/hosts/python'), OMP_NUM_THREADS: '1' };

function ranks(spec = {}, beforeStep = '', inSave = '') {
  return runLocal({
    files: RANKS,
    spec: {
      trainable: { command: ['./ranks.sh', '{{x}}', beforeStep, inSave] },
      objectives: [{ metric: 'score', mode: 'max' }],
      parameters: [{ name: 'x', int: { min: 1, max: 9 } }],
      search: { seed: 1, initial: [9, 1, 5].slice(0, spec.budget?.trials ?? 1).map((x) => ({ x })) },
      workers: { podsPerTrial: 2 },
      ...spec,
      budget: { trials: 1, iterations: 4, retries: 0, ...spec.budget },
    },
  });
}

const shell = (script, spec = {}, more = {}) =>
  runLocal({
    spec: {
      trainable: { command: ['sh', '-c', script] },
      workers: { podsPerTrial: 2 },
      budget: { retries: 0 },
      ...spec,
    },
    ...more,
  });
const shardsOf = ({ status }) =>
  [0, 1].map((rank) => Number(readFileSync(`${status.checkpoint}/shard-${rank}`, 'utf8')));
const warningsOf = ({ experiment }) => (experiment.status.warnings ?? []).map(({ reason }) => reason);

describe('ranks', () => {
  test('get their place, their own GPUs and a port for each trial, and all count in the GPU hours', async () => {
    const names =
      'PET_NNODES PET_NODE_RANK WORLD_SIZE RANK MASTER_ADDR PET_MASTER_ADDR CUDA_VISIBLE_DEVICES MASTER_PORT';
    // Each trial waits for the other, so both run at once.
    const meet = 'touch $TUNELET_TRIAL_ID; until [ -e test-0 ] && [ -e test-1 ]; do sleep 0.01; done';
    const template = { spec: { containers: [{ name: 'trainable', resources: { limits: { 'nvidia.com/gpu': 2 } } }] } };
    const run = await shell(
      `${meet}; echo ${names.replace(/\w+/g, '$$$&')}`,
      { budget: { trials: 2, parallel: 3 }, parameters: [{ name: 'x', int: { min: 0, max: 9 } }], template },
      { env: { CUDA_VISIBLE_DEVICES: '0,1,2,3,4,5,6,7,8,9', RANK: '7' } },
    );
    expect(run.stderr).toContain('fit 2 of the 3 parallel trials');
    const logs = (trial, rank) => tunelet(['logs', run.dir, `${trial}`, `--rank=${rank}`]);
    const lines = await Promise.all([0, 1].flatMap((trial) => [0, 1].map((rank) => logs(trial, rank))));
    const words = lines.map(({ stdout }) => stdout.trim().split(' '));
    expect(words.map((line) => line.slice(0, 6).join(' '))).toEqual(
      [0, 1, 0, 1].map((rank) => `2 ${rank} 2 ${rank} 127.0.0.1 127.0.0.1`),
    );
    expect(words.map((line) => line[6]).sort()).toEqual(['0,1', '2,3', '4,5', '6,7']);
    const ports = words.map((line) => line[7]);
    expect(ports.map((port) => ports.indexOf(port))).toEqual([0, 0, 2, 2]);
    const { gpuHours, slotSeconds } = run.experiment.status.used;
    expect((3600 * gpuHours) / slotSeconds).toBeCloseTo(4, 1);
    expect(await logs(0, 2)).toMatchObject({ code: 2, stderr: expect.stringContaining('of the ranks 0 to 1') });
  });

  test.each([
    ['pbt', { interval: 2, synchronous: true, mutate: ['x'] }],
    ['pb2', { interval: 2, synchronous: true, mutate: ['x'] }],
    ['asha', { reductionFactor: 2, mode: 'Pause' }],
    ['hyperband', { reductionFactor: 2 }],
    ['median', { minTrials: 1 }],
    ['auto', {}],
  ])('give under %s what one pod gives, with both shards', async (kind, options) => {
    const spec = { scheduler: { [kind]: options }, budget: { trials: 3, parallel: 1 } };
    const [one, two] = await Promise.all([ranks({ ...spec, workers: {} }), ranks(spec)]);
    const ends = ({ trials }) => trials.map(({ spec, status }) => [spec.parameters, status.phase, status.curve]);
    expect(two.code, two.stderr).toBe(0);
    // Its plans depend on how long a step takes.
    if (kind === 'auto') expect(two.experiment.status.best.value).toBe(one.experiment.status.best.value);
    else expect(ends(two)).toEqual(ends(one));
    const best = two.trials.find(({ metadata }) => metadata.name === two.experiment.status.best.trial);
    expect(shardsOf(best)).toEqual([best.status.value, 1000 + best.status.value]);
  });
});

test('ranks that never meet get a warning', async () => {
  // A machine with no socket at all would look like one that shows none.
  const server = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  expect(warningsOf(await ranks())).toEqual(['RanksApart']);
});

describe('a checkpoint', () => {
  test('waits for a rank that is slow to step and slow to save', async () => {
    const run = await ranks({ budget: { iterations: 1 } }, 'sleep 7', 'sleep 0.5');
    const { files } = JSON.parse(readFileSync(join(run.trials[0].status.checkpoint, MANIFEST_FILE), 'utf8'));
    expect(files.sort()).toEqual([
      ['shard-0', 2],
      ['shard-1', 5],
    ]);
    expect(warningsOf(run)).not.toContain('RankBehind');
  });

  test.each([
    ['is killed', 'kill -9 $$'],
    ['exits with 0', 'exit 0'],
  ])('is not committed when a rank %s in mid-save', async (_, end) => {
    const once = `[ $step$TUNELET_ATTEMPT != 30 ] || { echo half > $dir/shard-1; ${end}; }`;
    const run = await ranks({ checkpoints: { every: 1 }, budget: { retries: 1 } }, '', once);
    expect(existsSync(join(checkpointDir(run.dir, { trial: 0, attempt: 0, iteration: 3 }), MANIFEST_FILE))).toBe(false);
    expect(run.trials[0].status).toMatchObject({ phase: 'Succeeded', value: 36, failures: 1 });
    expect(shardsOf(run.trials[0])).toEqual([36, 1036]);
    expect(resultsOf(run.dir, 0).map(({ iteration }) => iteration)).toEqual([1, 2, 3, 3, 4]);
  });

  test('is left to rank 0 where the others only load', async () => {
    const run = await ranks({ budget: { stepTimeout: '16s' } }, 'sleep 600');
    expect(run.trials[0].status).toMatchObject({ value: 36, checkpoint: expect.stringMatching(/checkpoint-4$/) });
    expect(readdirSync(join(run.dir, 'shared'))).toEqual(['.tunelet-rank-0-saves']);
  });

  test('is not taken without a rank that used to save, and a warning says so', async () => {
    const run = await ranks({ checkpoints: { every: 1 } }, '[ $step != 3 ] || exit 0');
    expect(shardsOf(run.trials[0])).toEqual([18, 1018]);
    expect(warningsOf(run).slice(-2)).toEqual(['RankBehind', 'CheckpointBehind']);
  });
});

describe('a failure', () => {
  test('of one rank ends the others, and counts once', async () => {
    const run = await shell('if [ $RANK = 1 ]; then echo no memory; exit 3; fi; sleep 600');
    const message = 'The process in pod 1 exited with code 3.\nno memory';
    expect(run.trials[0].status).toMatchObject({ phase: 'Failed', reason: 'ProcessExited', failures: 1, message });
  });

  test('is that of the rank that the others have followed, although they exit first', async () => {
    const follows = 'echo Connection closed by peer; touch followed; exit 1';
    const run = await shell(
      `if [ $RANK = 0 ]; then ${follows}; fi; until [ -e followed ]; do :; done; sleep 0.5; exit 7`,
    );
    expect(run.trials[0].status.message).toBe('The process in pod 1 exited with code 7.');
  });

  test("shows the pod's own exception, which its other processes' errors have pushed out of the tail", async () => {
    const noise =
      "for n in $(seq 99); do echo 'RuntimeError: Connection closed by peer'; echo tunelet:waiting $n 7; done";
    const { message } = (await shell(`[ $RANK = 0 ] || { echo 'ValueError: the bug'; ${noise}; exit 1; }`)).trials[0]
      .status;
    expect(message).toMatch(/^The process in pod 1 exited with code 1.\n(It had.*\n)?ValueError: the bug\n/);
    expect(message).not.toContain('tunelet:');
  });

  test('that only follows an exit with 0 says so', async () => {
    const run = await shell('[ $RANK = 1 ] || { echo Connection closed by peer; exit 1; }');
    expect(run.trials[0].status.message).toContain('It had lost the command in pod 1, which exited with code 0.');
  });

  test('counts although rank 0 has ended well', async () => {
    const run = await shell('if [ $RANK = 1 ]; then sleep 0.5; exit 4; fi');
    expect(run.trials[0].status).toMatchObject({ phase: 'Failed', message: expect.stringContaining('pod 1') });
  });

  test("that is a hang shows every rank's stack", async () => {
    const script =
      'import os, time\ndef on_0(): time.sleep(600)\ndef on_1(): time.sleep(600)\nglobals()["on_" + os.environ["RANK"]]()';
    const budget = { retries: 0, stepTimeout: '8s' };
    const run = await shell('python3 hang.py', { budget }, { files: { 'hang.py': script } });
    const message = expect.stringMatching(/Pod 0: .*on_0.*Pod 1: .*on_1/s);
    expect(run.trials[0].status).toMatchObject({ reason: 'TimedOut', message });
  });
});

describe('with real PyTorch', () => {
  test('a script with no launcher runs PBT from sharded checkpoints, through a rank that is killed in mid-save', async () => {
    const faults = temporaryFolder();
    writeFileSync(join(faults, 'mid-step'), '');
    const run = await runLocal({ files: DDP, env, isolated: true, spec: ddpSpec([python()], `--faults=${faults}`) });
    expect(run.code, run.stderr).toBe(0);
    expectChildOfDonor(run.dir, run.trials);
    expect(warningsOf(run)).toEqual([]);
    expect(run.trials.map(({ status }) => status.failures ?? 0)).toEqual([0, 1]);
    expect(run.stderr).toContain('The process in pod 1 was killed by SIGKILL');
    for (const { status } of run.trials) expect(await scoreOf(status.checkpoint)).toBe(status.value);
  });

  test("a driver's function runs on every rank, and continues from the shards that they have offered", async () => {
    const home = temporaryFolder({ 'driver.py': DRIVER });
    const argv = loopbackOnly([process.execPath, CLI, 'exec', '--', python(), 'driver.py']);
    const printed = await run(argv, { cwd: home, env: { OMP_NUM_THREADS: '1' } });
    expect(printed).toContain('podsPerTrial: over 1 needs a function that each rank can call, and not a class');
    const { experiment, trials } = readRun(join(home, 'tunelet-runs/ranks'));
    // Rank 1 adds twice what rank 0 adds. Trial 0 has copied trial 1 after two steps of 4, and has doubled that.
    expect(trials.map(({ status }) => status.value)).toEqual([3 * (2 * 4 + 2 * 8), 3 * 4 * 4]);
    expect(experiment.status.warnings).toBeUndefined();
  });

  test("the example runs under torchrun's own rendezvous, with two processes in each pod", async () => {
    const { spec, ...example } = pythonExample('several-pods/experiment.yaml');
    const command = ['torchrun', '--rdzv-backend=c10d', '--nproc-per-node=2', ...spec.trainable.command.slice(2)];
    const run = await runLocal({
      ...{ files: example.files, env: { ...example.env, ...env }, isolated: true },
      spec: { ...spec, trainable: { command }, scheduler: undefined, budget: { trials: 1, iterations: 3 } },
    });
    expect(run.trials[0].status, run.stderr).toMatchObject({ phase: 'Succeeded', iteration: 3 });
    expect(existsSync(join(run.trials[0].status.checkpoint, '__3_0.distcp'))).toBe(true);
  });

  test('a Trainer script that makes its arguments before it imports the Trainer joins the others on CPUs', async () => {
    const script = 'import transformers\nprint(transformers.TrainingArguments("out").world_size, "processes")';
    const spec = {
      trainable: { command: [python(), '-c', script], framework: 'transformers' },
      workers: { podsPerTrial: 2 },
    };
    const { dir } = await runLocal({ spec, isolated: true });
    expect((await tunelet(['logs', dir, '0'])).stdout).toContain('2 processes');
  });

  test.each(Object.keys(UNDER_PBT))(
    'an unchanged %s script runs PBT, with its new parameters in force',
    async (framework) => {
      const { command, idle } = UNDER_PBT[framework];
      const spec = { ...underPbt(framework, [python()]), workers: { podsPerTrial: 2 } };
      // Otherwise the Trainer itself multiplies this model's loss by the number of ranks.
      if (framework === 'transformers') spec.trainable.command = [...command, '--average_tokens_across_devices=false'];
      const run = await runLocal({ files: FILES, env: { OMP_NUM_THREADS: '1' }, isolated: true, spec });
      expect(run.code, run.stderr).toBe(0);
      const [child] = run.trials;
      const copied = resultsOf(run.dir, 1)[1].metrics[idle];
      // Two ranks take half as many steps.
      const parameters = { ...child.spec.parameters, batch: 2 * child.spec.parameters.batch };
      expect(child.status.metrics[idle] / copied).toBeCloseTo(decayOf(framework, parameters), 5);
      const { value, checkpoint } = run.experiment.status.best;
      expect(await frameworkScore(python(), command[0], checkpoint)).toBeCloseTo(value, 5);
    },
  );
});
