import { appendFileSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { DOCUMENTED_SCRIPT } from '../../trial-runner/runner/hosts/fixtures/documented-script.ts';
import { resultsOf, runLocal, tunelet } from './harness.ts';

// No checkpoint is thrown away on a doubt.

const reasons = ({ experiment }) => experiment.status.warnings?.map(({ reason }) => reason) ?? [];
const stepsOf = ({ dir }) => resultsOf(dir, 0).map(({ metrics }) => metrics.score);
const saved = ({ dir }, attempt, iteration) => join(dir, `trials/0/attempt-${attempt}/checkpoint-${iteration}`);

/** Runs to iteration 4, and then on to 10 in a second run. */
async function inTwoRuns(trainable, files, between = () => {}, more = {}) {
  const spec = (iterations) => ({
    trainable,
    objectives: [{ metric: 'score', mode: 'max' }],
    checkpoints: { every: 2, keep: 2 },
    budget: { trials: 1, iterations, ...more },
  });
  const first = await runLocal({ files, spec: spec(4) });
  expect(first.code, first.stderr).toBe(0);
  between(first);
  return runLocal({ home: first.home, spec: spec(10) });
}

const PYTHON = `
import concurrent.futures, multiprocessing, os, queue, subprocess, threading, time
from ray import tune

def write(path, score):
    with open(path + ".tmp", "w") as file:
        file.write(str(int(score)))
        file.flush()
        time.sleep(0.3)
        file.write(".0")
    os.rename(path + ".tmp", path)

class Base:
    def setup(self, config): self.score = 0
    def step(self):
        self.score += 1
        return {"score": self.score}
    def save_checkpoint(self, folder): return self.start(folder + "/score", self.score)
    def load_checkpoint(self, folder): self.score = float(open(folder + "/score").read())
    def start(self, path, score): open(path, "w").write(str(score))

class Peaking(Base):
    def step(self): return {"score": -abs(super().step()["score"] - 4)}

class Thread(Base):
    def start(self, *given): threading.Thread(target=write, args=given, daemon=True).start()

class Late(Base):
    def start(self, *given): threading.Timer(0.3, write, given).start()

class Pool(Base):
    pool = concurrent.futures.ThreadPoolExecutor(1)
    def start(self, *given): return self.pool.submit(write, *given)

class Process(Base):
    def start(self, *given): multiprocessing.get_context("fork").Process(target=write, args=given).start()

class Program(Base):
    def start(self, path, score): subprocess.Popen(["sh", "-c", f"sleep 0.1; echo {score} > {path}"])

class Appending(Base):
    def start(self, path, score):
        open(path, "w").write(str(score))
        subprocess.Popen(["sh", "-c", f"sleep 0.3; echo >> {path}"])

class Queued(Base):
    def setup(self, config):
        self.score, self.jobs = 0, queue.Queue()
        threading.Thread(target=self.serve, daemon=True).start()
    def serve(self):
        for path, score in iter(self.jobs.get, None):
            for _ in range(100):  # Until it is committed, unless that waits for this.
                if os.path.exists(os.path.dirname(path) + "/.tunelet-checkpoint.json"): break
                time.sleep(0.03)
            write(path, score)
            self.jobs.task_done()
    def step(self):
        self.jobs.join()
        return super().step()
    def start(self, path, score):
        open(path + "s-format", "w").write("1")
        self.jobs.put((path, score))

class Hanging(Base):
    def load_checkpoint(self, folder):
        while folder.endswith("0/checkpoint-4"): time.sleep(1)
        super().load_checkpoint(folder)

class Busy(Base):
    def step(self):
        tries = [name for name in os.listdir() if name.startswith("try")]
        if self.score == 4 and len(tries) < 2: raise OSError(open(f"try{len(tries)}", "w") and "device busy")
        return super().step()

if os.path.exists(os.path.dirname(__file__) + "/no-driver"):
    os.remove(os.path.dirname(__file__) + "/no-driver")
    raise RuntimeError("CUDA driver initialization failed")

class Failing(Pool):
    def start(self, path, score): self.pool.submit(lambda: (time.sleep(0.1), 1 / 0))

class Distributed(Base):
    def save_checkpoint(self, folder):
        import torch, torch.distributed.checkpoint as dcp
        self.saving = dcp.async_save({"score": torch.tensor(self.score), "pad": torch.zeros(9**7)}, checkpoint_id=folder)
    def load_checkpoint(self, folder):
        import torch, torch.distributed.checkpoint as dcp
        state = {"score": torch.tensor(0)}
        dcp.load(state, checkpoint_id=folder)
        self.score = int(state["score"])

def function(config):
    given = tune.get_checkpoint()
    score = float(open(given.path + "/score").read()) if given else 0
    while True:
        score += 1
        os.makedirs(str(score))
        if score % 2 == 0: threading.Thread(target=write, args=(f"{score}/score", int(score))).start()
        tune.report({"score": score}, checkpoint=None if score % 2 else tune.Checkpoint.from_directory(str(score)))
`;
const NODE = `
import { readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
export default class {
  score = 0;
  step() { return { score: ++this.score }; }
  saveCheckpoint(dir) { const { score } = this; setTimeout(() => writeFile(dir + '/score', String(score)), 100); }
  loadCheckpoint(dir) { this.score = JSON.parse(readFileSync(dir + '/score', 'utf8')); }
}`;
const files = { 'train.py': PYTHON, 'train.mjs': NODE };
const python = (name) => ({ python: `train.py:${name}` });
const shell = (script) => ({ command: ['sh', '-c', script, 'sh', '1'] });
const ALL_STEPS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10];

describe('a save that finishes in the background', () => {
  const inBackground = DOCUMENTED_SCRIPT.replace('echo "$score" > "$dir/score"', '(sleep 0.1; $&) &');

  test.each([
    ...['Thread', 'Late', 'Pool', 'Process', 'Program', 'Appending', 'function'].map((name) => [
      name,
      () => python(name),
    ]),
    ["PyTorch's async_save", () => ({ ...python('Distributed'), interpreter: [pythonEnvironment('science')] })],
    ['a promise', () => ({ node: 'train.mjs' })],
    ['a command', () => shell(inBackground)],
  ])('is complete when it is committed, and resumed from: %s', async (_, trainable) => {
    const run = await inTwoRuns(trainable(), files);
    expect([stepsOf(run), reasons(run)], run.stderr).toEqual([ALL_STEPS, []]);
    const last = saved(run, 1, 10);
    const { files: listed } = JSON.parse(readFileSync(join(last, '.tunelet-checkpoint.json'), 'utf8'));
    expect(listed).toHaveLength(readdirSync(last).length - 1);
    expect(listed.map(([name]) => [name, statSync(join(last, name)).size])).toEqual(listed);
  });

  test('and fails there is a crash, and no checkpoint', async () => {
    const spec = { trainable: python('Failing'), budget: { trials: 1, iterations: 1, retries: 0 } };
    const { status } = (await runLocal({ files, spec })).trials[0];
    expect([status.message, status.checkpoints]).toEqual([expect.stringContaining('ZeroDivisionError'), undefined]);
  });

  test('in a thread that was there before is noticed at the second save, and waited for from then on', async () => {
    const run = await inTwoRuns(python('Queued'), files);
    expect([stepsOf(run), reasons(run)], run.stderr).toEqual([ALL_STEPS, ['CheckpointChanged']]);
    expect(readFileSync(`${saved(run, 1, 10)}/score`, 'utf8')).toBe('10.0');
  });

  test('unnoticed is still loaded, with a warning', async () => {
    const run = await inTwoRuns(python('Base'), files, (first) => appendFileSync(`${saved(first, 0, 4)}/score`, '.0'));
    expect([stepsOf(run), reasons(run)]).toEqual([ALL_STEPS, ['CheckpointChanged']]);
  });
});

describe('a checkpoint that cannot be loaded', () => {
  const zero = (run, iteration) => {
    const path = join(saved(run, 0, iteration), 'score');
    writeFileSync(path, Buffer.alloc(statSync(path).size));
  };
  const checking = DOCUMENTED_SCRIPT.replace('\nready\n', '\n[ -n "$score" ] || exit 3\nready\n');

  test.each([
    ['a class', python('Base'), 0],
    ['a Node class', { node: 'train.mjs' }, 0],
    ['a function', python('function'), 1],
    ['a command', shell(checking), 1],
  ])('by %s is skipped for the one before, and stays on the volume', async (_, trainable, retries) => {
    const run = await inTwoRuns(trainable, files, (first) => zero(first, 4), { retries });
    expect([stepsOf(run), reasons(run)], run.stderr).toEqual([
      [1, 2, 3, 4, ...ALL_STEPS.slice(2)],
      ['CheckpointDamaged'],
    ]);
    expect(run.experiment.status.best).toMatchObject({ value: 10, checkpointValue: 10 });
    expect([2, 4].map((iteration) => existsSync(saved(run, 0, iteration)))).toEqual([false, true]);
  });

  test('is no longer the best one, once its value has been scored again', async () => {
    const spec = (iterations) => ({
      trainable: python('Peaking'),
      objectives: [{ metric: 'score', mode: 'max', scope: 'best' }],
      budget: { trials: 1, iterations },
    });
    const first = await runLocal({ files, spec: spec(4) });
    zero(first, 4);
    const run = await runLocal({ home: first.home, spec: spec(6) });
    expect(run.experiment.status.best, run.stderr).toMatchObject({ value: 0, checkpoint: saved(run, 1, 4) });
  });

  test('because its load hangs is skipped by the next attempt', async () => {
    const run = await inTwoRuns(python('Hanging'), files, () => {}, { stepTimeout: '15s' });
    expect([stepsOf(run).slice(4), reasons(run)], run.stderr).toEqual([ALL_STEPS.slice(2), ['CheckpointDamaged']]);
  });

  test('is not suspected when a class has loaded it, and then crashes', async () => {
    const run = await inTwoRuns(python('Busy'), files);
    expect([stepsOf(run), reasons(run), run.trials[0].status.failures], run.stderr).toEqual([ALL_STEPS, [], 2]);
  });

  test('is named by download', async () => {
    const run = await inTwoRuns(python('Base'), files);
    writeFileSync(`${saved(run, 1, 10)}/score`, '');
    const { code, stderr } = await tunelet(['download', run.dir, '--to', join(run.home, 'best')]);
    expect([code, stderr]).toEqual([1, expect.stringContaining('is damaged: score has 0 bytes')]);
  });

  test('because it is cut short stays too', async () => {
    const run = await inTwoRuns(python('Base'), files, (first) => writeFileSync(`${saved(first, 0, 4)}/score`, ''));
    expect([2, 4].map((iteration) => existsSync(saved(run, 0, iteration)))).toEqual([false, true]);
  });

  test('like all the others fails the trial, which never starts from scratch', async () => {
    const run = await inTwoRuns(python('Base'), files, (first) => [zero(first, 2), zero(first, 4)], { retries: 0 });
    expect(run.trials[0].status).toMatchObject({ phase: 'Failed', reason: 'TrainableError', iteration: 4 });
    expect([stepsOf(run), run.trials[0].status.checkpoints.length, reasons(run)]).toEqual([[1, 2, 3, 4], 2, []]);
  });

  test('is not suspected when the crash also came without a load', async () => {
    const script = DOCUMENTED_SCRIPT.replace('  echo "score=', '  [ $score != 7 ] || { echo bad batch; exit 3; }\n$&');
    const run = await inTwoRuns(shell(script), files, () => {}, { retries: 3 });
    expect([run.trials[0].status.phase, stepsOf(run), reasons(run)]).toEqual(['Failed', [1, 2, 3, 4, 5, 6], []]);
  });
});

test('an import that fails once is retried in a trial that has a checkpoint', async () => {
  const run = await inTwoRuns(python('Base'), files, ({ home }) => writeFileSync(join(home, 'no-driver'), ''));
  expect([stepsOf(run), run.trials[0].status.failures], run.stderr).toEqual([ALL_STEPS, 1]);
});

test('lowering checkpoints.keep prunes what a finished trial has saved', async () => {
  const spec = (keep) => ({ trainable: python('Base'), checkpoints: { every: 1, keep }, budget: { iterations: 4 } });
  const first = await runLocal({ files, spec: spec(0) });
  const run = await runLocal({ home: first.home, spec: spec(1) });
  expect(
    [1, 2, 3, 4].filter((iteration) => existsSync(saved(run, 0, iteration))),
    run.stderr,
  ).toEqual([4]);
});

test('retry runs a failed export again', async () => {
  const exporting = (body) => ({ 'train.mjs': NODE.replace('score = 0;', `score = 0; exportModel(dir) { ${body} }`) });
  const spec = {
    trainable: { node: 'train.mjs' },
    objectives: [{ metric: 'score', mode: 'max' }],
    budget: { iterations: 1 },
  };
  const first = await runLocal({ files: exporting('throw new Error("no")'), spec });
  expect([reasons(first), (await tunelet(['retry', first.dir])).code]).toEqual([['ExportFailed'], 0]);
  const run = await runLocal({ home: first.home, files: exporting("return writeFile(dir + '/model', '1')"), spec });
  expect([run.experiment.status.best.model, reasons(run)]).toEqual([join(run.dir, 'model'), []]);
});
