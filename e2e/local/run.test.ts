import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { canMount, unshared } from '../../scripts/namespaces.ts';
import { CLI, resultsOf, runLocal, startLocal, temporaryFolder } from './harness.ts';

// Waits at the iteration named by WAIT_AT until a signal ends the run, so that a test can act in mid-run.
const counter = `
import { existsSync, writeFileSync } from 'node:fs';
export default class {
  setup(config, context) { Object.assign(this, { config, context, n: 0 }); }
  async step() {
    while (this.n + 1 === Number(process.env.WAIT_AT) && !existsSync(process.env.RELEASE)) {
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
    if (process.env.STEP_MS) await new Promise((resolve) => setTimeout(resolve, Number(process.env.STEP_MS)));
    this.n++;
    return { score: this.n * this.config.x, hill: 9 - (this.n - 3) ** 2, pid: process.pid, gpus: process.env.CUDA_VISIBLE_DEVICES ?? null, share: process.env.TUNELET_GPUS ?? null, greeting: process.env.GREETING ?? null };
  }
  saveCheckpoint(dir) { writeFileSync(dir + '/n', String(this.n)); return { n: this.n }; }
  loadCheckpoint({ n }) { this.n = n; }
  exportModel(dir) { writeFileSync(dir + '/model.txt', this.n + ' ' + this.config.x); }
}`;

const base = {
  trainable: { node: 'train.mjs' },
  objectives: [{ metric: 'score', mode: 'max' }],
  parameters: [{ name: 'x', choice: [1, 2, 3] }],
  budget: { parallel: 2, iterations: 4 },
};
const launch = (change = {}, rest = {}) => ({ files: { 'train.mjs': counter }, spec: { ...base, ...change }, ...rest });
const phases = (trials) => trials.map((trial) => trial.status.phase);
const isAlive = (pid) => existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));

test('a grid runs each point once, and gives the best trial with its checkpoint and model', async () => {
  const { code, experiment, trials, stdout } = await runLocal(launch());
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ apiVersion: 'v1', kind: 'List' });
  expect(trials.map((trial) => trial.spec.parameters.x).sort()).toEqual([1, 2, 3]);
  const { best, conditions, search } = experiment.status;
  expect(search.algorithm).toBe('grid');
  expect(conditions).toContainEqual(
    expect.objectContaining({ type: 'Complete', status: 'True', observedGeneration: 1 }),
  );
  expect(best).toMatchObject({ value: 12, parameters: { x: 3 } });
  expect(readFileSync(join(best.checkpoint, 'n'), 'utf8')).toBe('4');
  expect(readFileSync(join(best.model, 'model.txt'), 'utf8')).toBe('4 3');
});

test('scope last gives the end of a curve, and scope best its peak and that checkpoint', async () => {
  const hill = (scope) =>
    runLocal(launch({ objectives: [{ metric: 'hill', mode: 'max', scope }], budget: { trials: 1, iterations: 7 } }));
  const [last, best] = await Promise.all([hill('last'), hill('best')]);
  expect([last, best].map(({ experiment }) => experiment.status.best.value)).toEqual([-7, 9]);
  expect(readFileSync(join(best.experiment.status.best.checkpoint, 'n'), 'utf8')).toBe('3');
});

test('the goal ends the experiment on the result that reached it', async () => {
  const change = { objectives: [{ metric: 'score', mode: 'max', goal: 5 }], budget: { iterations: 100 } };
  const { code, experiment, trials } = await runLocal(launch(change));
  expect(code).toBe(0);
  expect(experiment.status).toMatchObject({ reason: 'GoalReached', best: { value: expect.toBeOneOf([5, 6]) } });
  expect(trials).toHaveLength(1);
});

test('duration stops the trials, and raising it resumes from their checkpoints', async () => {
  const first = await runLocal(launch({ budget: { trials: 1, duration: '1s' } }, { env: { STEP_MS: '20' } }));
  expect(first.trials[0].status).toMatchObject({ phase: 'Stopped', reason: 'DurationReached' });
  const iterations = first.trials[0].status.iteration + 3;
  const second = await runLocal(launch({ budget: { trials: 1, iterations } }, { home: first.home }));
  expect(second.trials[0].status).toMatchObject({ phase: 'Succeeded', iteration: iterations });
  expect(resultsOf(second.dir, 0).map((result) => result.iteration)).toEqual(
    Array.from({ length: iterations }, (_, i) => i + 1),
  );
});

test('trialDuration ends a trial as a success', async () => {
  const { trials } = await runLocal(launch({ budget: { trials: 1, trialDuration: '1s' } }, { env: { STEP_MS: '20' } }));
  expect(trials[0].status).toMatchObject({ reason: 'TrialDuration', phase: 'Succeeded' });
});

test('a raised budget resumes the run, also after the folder has moved and its journal was cut short', async () => {
  const first = await runLocal(launch({ budget: { trials: 2, iterations: 2 } }));
  appendFileSync(join(first.dir, 'trials.jsonl'), '{"spec":{"exper');
  const home = join(temporaryFolder(), 'moved');
  renameSync(first.home, home);
  const { code, experiment, trials, dir } = await runLocal(launch({ budget: { trials: 3, iterations: 4 } }, { home }));
  expect(code).toBe(0);
  expect(experiment.metadata).toMatchObject({ uid: first.experiment.metadata.uid, generation: 2 });
  expect(trials.map((trial) => trial.status.iteration)).toEqual([4, 4, 4]);
  expect(resultsOf(dir, 0).map(({ attempt, iteration }) => [attempt, iteration])).toEqual([
    [0, 1],
    [0, 2],
    [1, 3],
    [1, 4],
  ]);
  expect(trials.every((trial) => trial.status.checkpoint.startsWith(home))).toBe(true);
});

test('a changed ttlSecondsAfterFinished is not an edit, and deletes nothing', async () => {
  const first = await runLocal(launch({ ttlSecondsAfterFinished: 0 }));
  const { code, experiment, trials } = await runLocal(launch({ ttlSecondsAfterFinished: 1 }, { home: first.home }));
  expect([code, experiment.metadata.generation, experiment.spec.ttlSecondsAfterFinished]).toEqual([0, 1, 1]);
  expect([experiment.status.completionTime, trials]).toEqual([first.experiment.status.completionTime, first.trials]);
  expect(existsSync(experiment.status.best.checkpoint)).toBe(true);
});

test('Ctrl-C saves each trial at the end of its step, and no step is lost or repeated', async () => {
  const release = join(temporaryFolder(), 'release');
  const run = startLocal(launch({}, { env: { WAIT_AT: '3', RELEASE: release } }));
  await run.until(({ trials }) => trials.filter((trial) => trial.status?.iteration === 2).length === 2);
  const second = await runLocal(launch({}, { home: run.home }));
  expect([second.code, second.stderr]).toEqual([
    2,
    expect.stringContaining(`in use by another run, process ${run.child.pid}`),
  ]);

  run.child.kill('SIGINT');
  await run.until(({ experiment }) => experiment.status.observedGeneration === 2);
  writeFileSync(release, '');
  const interrupted = await run.done;
  expect([interrupted.code, interrupted.experiment.status.phase, ...phases(interrupted.trials)]).toEqual([
    130,
    'Suspended',
    'Paused',
    'Paused',
  ]);

  const { code, dir } = await runLocal(launch({}, { home: run.home }));
  expect(code).toBe(0);
  for (const trial of [0, 1, 2]) expect(resultsOf(dir, trial).map((result) => result.iteration)).toEqual([1, 2, 3, 4]);
});

test('kill -9 leaves no process behind, and the run resumes without using a retry', async () => {
  const change = { checkpoints: { every: 1 }, budget: { ...base.budget, retries: 0 } };
  const run = startLocal(launch(change, { env: { WAIT_AT: '3', RELEASE: '/nonexistent' } }));
  const { trials: running } = await run.until(
    ({ trials }) => trials.filter((trial) => trial.status?.iteration === 2).length === 2,
  );
  run.child.kill('SIGKILL');
  await vi.waitFor(() => expect(running.map((trial) => isAlive(trial.status.metrics.pid))).toEqual([false, false]), {
    timeout: 120_000,
  });
  const { code, trials, dir } = await runLocal(launch(change, { home: run.home }));
  expect([code, ...phases(trials)]).toEqual([0, 'Succeeded', 'Succeeded', 'Succeeded']);
  expect(resultsOf(dir, 0).map((result) => result.iteration)).toEqual([1, 2, 3, 4]);
});

test('another kind of parameter, a damaged journal and a later format are refused, and the folder is left as it was', async () => {
  const { home, dir } = await runLocal(launch({ budget: { trials: 1, iterations: 1 } }));
  const again = (change) => runLocal(launch(change, { home }));
  const journal = readFileSync(join(dir, 'trials.jsonl'), 'utf8');
  expect(await again({ parameters: [{ name: 'x', int: { min: 1, max: 4 } }] })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('spec.parameters'),
  });
  expect(readFileSync(join(dir, 'trials.jsonl'), 'utf8')).toBe(journal);

  const refusal = () =>
    spawnSync(process.execPath, [CLI, 'run', 'test.json', '--dir', dir], { cwd: home, encoding: 'utf8' });
  writeFileSync(join(dir, 'trials.jsonl'), `oops\n${journal}`);
  expect(refusal()).toMatchObject({ status: 2, stderr: expect.stringContaining('trials.jsonl, line 1, is damaged') });
  writeFileSync(join(dir, 'experiment.json'), '{"format": 2}');
  expect(refusal()).toMatchObject({ status: 2, stderr: expect.stringContaining('from a later release') });
});

test('an invalid file is refused with its field, before anything is written', async () => {
  const { code, stderr, dir } = await runLocal(launch({ parameters: [{ name: 'x', float: { min: 50, max: 1 } }] }));
  expect([code, existsSync(dir)]).toEqual([2, false]);
  expect(stderr).toContain('spec.parameters[0].float');
});

test('a trainable that always throws fails early with its message, and runs again once it is fixed', async () => {
  const spec = { ...base, parameters: [{ name: 'x', int: { min: 1, max: 8 } }], budget: { iterations: 1, retries: 0 } };
  const broken = await runLocal({
    spec,
    files: { 'train.mjs': 'export default () => { throw new Error("no such layer"); }' },
  });
  expect([broken.code, broken.trials.length]).toEqual([1, 5]);
  expect(broken.experiment.status).toMatchObject({
    reason: 'TooManyFailures',
    message: expect.stringContaining('no such layer'),
  });
  const fixed = await runLocal({
    spec,
    home: broken.home,
    files: { 'train.mjs': 'export default ({ x }) => ({ score: x })' },
  });
  expect([fixed.code, ...phases(fixed.trials)]).toEqual([0, ...Array(8).fill('Succeeded')]);
});

test('a trial that never reported its objective trains from the start once its code is fixed', async () => {
  const once = launch({ parameters: [{ name: 'x', choice: [2] }] });
  const broken = await runLocal({ ...once, files: { 'train.mjs': counter.replace('score:', 'scroe:') } });
  expect([broken.code, broken.trials[0].status.reason]).toEqual([1, 'ObjectiveMissing']);
  const fixed = await runLocal({ ...once, home: broken.home });
  expect([fixed.code, fixed.experiment.status.best?.value]).toEqual([0, 8]);
});

test('a checkpoints.from that is not a checkpoint is refused, and the folder stays unused', async () => {
  const from = temporaryFolder();
  const { code, stderr, experiment } = await runLocal(launch({ checkpoints: { from } }));
  expect([code, experiment]).toEqual([2, undefined]);
  expect(stderr).toContain(`spec.checkpoints.from: ${from} cannot be loaded`);
});

test('a trial resumes with as many stop rules as a spec may have, and a goal', async () => {
  const most = (iterations) => ({
    objectives: [{ metric: 'score', mode: 'max', goal: 99 }],
    parameters: [{ name: 'x', choice: [1] }],
    stop: Array.from({ length: 32 }, (_, index) => ({ metric: `m${index}`, atLeast: 1 })),
    budget: { iterations },
  });
  const { home } = await runLocal(launch(most(1)));
  const { dir } = await runLocal(launch(most(2), { home }));
  expect(resultsOf(dir, 0).map(({ iteration }) => iteration)).toEqual([1, 2]);
});

test('NaN fails its trial without a retry, is never best, and the search continues', async () => {
  const files = { 'train.mjs': 'export default ({ x }) => ({ score: x === 1 ? NaN : -x })' };
  const { code, experiment, trials } = await runLocal({ spec: base, files });
  expect([code, experiment.status.best.value]).toEqual([0, -2]);
  const diverged = trials.find((trial) => trial.spec.parameters.x === 1);
  expect(diverged).toMatchObject({ spec: { attempt: 0 }, status: { phase: 'Failed', reason: 'Diverged' } });
});

test("each worker sees only its own GPU, and the template's literal variables", async () => {
  const container = {
    name: 'trainable',
    image: 'unused',
    env: [{ name: 'GREETING', value: 'hello' }],
    resources: { limits: { 'nvidia.com/gpu': 1 } },
  };
  const change = { budget: { parallel: 3, iterations: 1 }, template: { spec: { containers: [container] } } };
  const { trials, dir, stderr } = await runLocal(launch(change, { env: { CUDA_VISIBLE_DEVICES: '4,6' } }));
  expect(stderr).toContain('fit 2 of the 3');
  const seen = trials.map((trial) => ({
    worker: trial.status.worker,
    ...resultsOf(dir, trial.spec.number)[0].metrics,
  }));
  expect(seen.map(({ greeting }) => greeting)).toEqual(['hello', 'hello', 'hello']);
  expect(new Set(seen.map(({ gpus }) => gpus))).toEqual(new Set(['4', '6']));
  expect(new Set(seen.map(({ share }) => share))).toEqual(new Set(['1']));
  expect(new Set(seen.map(({ worker, gpus }) => `${worker} ${gpus}`)).size).toBe(2);
});

test('prepare runs once, before any trial, and its failure fails the experiment', async () => {
  const files = {
    'train.mjs': `import { readFileSync } from 'node:fs'; export default (_, c) => ({ score: readFileSync(c.sharedDir + '/data', 'utf8').length })`,
  };
  const prepared = (script) =>
    runLocal({ files, spec: { ...base, prepare: { command: ['sh', '-c', script, '{{shared.dir}}'] } } });
  const [good, bad] = await Promise.all([prepared('printf x >> "$0/data"'), prepared('echo no data here; exit 3')]);
  expect(good.trials.map((trial) => trial.status.value)).toEqual([1, 1, 1]);
  expect([bad.code, bad.trials]).toEqual([1, []]);
  expect(bad.experiment.status).toMatchObject({
    reason: 'PrepareFailed',
    message: expect.stringContaining('no data here'),
  });
});

test('a terminal gets a live table', async () => {
  const experiment = { apiVersion: 'tunelet.dev/v1alpha1', kind: 'Experiment', metadata: { name: 'live' }, spec: base };
  const home = temporaryFolder({ 'train.mjs': counter, 'live.json': JSON.stringify(experiment) });
  const terminal = 'import pty, sys; pty.spawn(sys.argv[1:])';
  const command = ['sh', '-c', 'stty rows 24 cols 100; exec "$@"', 'sh', process.execPath, CLI, 'run', 'live.json'];
  const env = { ...process.env, TERM: 'xterm', WAIT_AT: '3', RELEASE: join(home, 'release') };
  const child = spawn('python3', ['-c', terminal, ...command], { cwd: home, env });
  const closed = once(child, 'close');
  let screen = '';
  child.stdout.on('data', (chunk) => {
    screen += chunk;
  });
  await vi.waitFor(() => expect(screen).toMatch(/live-\d +Running +2/), { timeout: 120_000 });
  writeFileSync(env.RELEASE, '');
  await closed;
  expect(screen).toContain('\u001b[2K');
  expect(screen).toContain(`Checkpoint: ${home}/tunelet-runs/live/`);
});

test.runIf(canMount())('a full disk is reported, and the run resumes once there is space', () => {
  const experiment = { apiVersion: 'tunelet.dev/v1alpha1', kind: 'Experiment', metadata: { name: 'full' }, spec: base };
  const filler = `import { writeFileSync } from 'node:fs';
    export default (config, { sharedDir }) => {
      if (process.env.FILL) writeFileSync(sharedDir + '/filler', Buffer.alloc(2e6));
      return { score: config.x };
    }`;
  const home = temporaryFolder({ 'train.mjs': filler, 'full.json': JSON.stringify(experiment), 'disk/.keep': '' });
  const script = `mount -t tmpfs -o size=1m tmpfs disk
    FILL=1 "$@" 2>first; echo $?; rm disk/run/shared/filler; "$@" -o json >list; echo $?`;
  const words = [process.execPath, CLI, 'run', 'full.json', '--dir', 'disk/run'];
  const [program, ...args] = unshared(['--mount'], ['sh', '-c', script, 'sh', ...words]);
  expect(spawnSync(program, args, { cwd: home, encoding: 'utf8' }).stdout).toBe('1\n0\n');
  expect(readFileSync(join(home, 'first'), 'utf8')).toContain(`${home}/disk/run cannot be written (ENOSPC`);
  expect(JSON.parse(readFileSync(join(home, 'list'), 'utf8')).items[0].status.trials).toMatchObject({ succeeded: 3 });
});
