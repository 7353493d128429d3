import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { LR, withOptions } from '../../cli/scaffold/fixtures/drafted.ts';
import { pythonEnvironment } from '../../scripts/python-tools.ts';
import { temporaryFolder, tunelet } from './harness.ts';

async function tried(body, { options = [], args = ['--try-for=5m'], home = temporaryFolder(), files = {} } = {}) {
  const cwd = temporaryFolder({ 'a.py': withOptions([LR, ...options], body), ...files });
  const { code, stdout, stderr } = await tunelet(['init', 'a.py', '-o', '-', ...args], { cwd, env: { TMPDIR: home } });
  expect(readdirSync(home)).toEqual([]);
  return { code, stderr, cwd, spec: parse(stdout)?.spec };
}

/** The source does not show the names, so only a run can. */
const printing = (values, line) => `for n in ${values}: print(eval('f"${line}"'))`;
const EPOCHS = '"--epochs", type=int, default=20';

it.each([
  ['range(20)', 'epoch={n}', EPOCHS, { metric: 'epoch', zeroBased: true }, 20],
  ['range(1, 21)', 'Epoch {n}/20', EPOCHS, { metric: 'epoch' }, 20],
  ['range(4, 20, 5)', 'epoch={n}', EPOCHS, { metric: 'epoch', every: 5, zeroBased: true }, 4],
  ['range(0, 501, 100)', 'step={n}', '"--max-steps", type=int, default=500', { metric: 'step', every: 100 }, 5],
])('takes the clock from a script that counts %s as %s', async (values, counter, option, progress, iterations) => {
  const { spec } = await tried(printing(values, `${counter} val_loss={1 / (n + 1)}`), { options: [option] });
  expect([spec.progress, spec.budget.iterations]).toEqual([progress, iterations]);
  expect(spec.scheduler).toEqual({ auto: {} });
});

it.each([
  [
    'range(0, 1001, 250)',
    'step {n}: train loss 1.5, val loss {1 / (n + 1):.4f}',
    '"--max-iters", type=int, default=1000',
    { metric: 'step', every: 250 },
  ],
  ['range(1, 21)', '| end of epoch {n:3d} | time: 0.5s | valid loss {1 / n:5.2f}', EPOCHS, { metric: 'epoch' }],
])('takes the clock from a line that needs a pattern: %s, %s', async (values, line, option, progress) => {
  const { spec } = await tried(printing(values, line), { options: [option] });
  expect([spec.metrics.patterns.length, spec.progress]).toEqual([1, progress]);
});

it('takes the column of a CSV file that --eval-metric names', async () => {
  const body = `open(args.output + "/log.csv", "w").write("epoch,eval_loss,eval_top1\\n0,0.5,70\\n1,0.4,80\\n")
print("Train: 0 [1/2]  Loss: 0.5 (0.5)  Time: 0.1 (0.1)")`;
  const { spec } = await tried(body, { options: ['"--eval-metric", default="top1"', '"--output", default=""'] });
  expect(spec.objectives).toEqual([{ metric: 'eval_top1', mode: 'max' }]);
});

it.each([
  ['', { metric: 'val_loss', mode: 'min' }],
  [
    'keras.callbacks.EarlyStopping("val_accuracy", mode="max", restore_best_weights=True)',
    { metric: 'val_accuracy', mode: 'max', scope: 'best' },
  ],
])('gives a Keras script the objective that its source gives (%#)', async (callback, objective) => {
  const body = `import keras, numpy
points = numpy.eye(8)
model = keras.Sequential([keras.layers.Dense(1, "sigmoid")])
model.compile("sgd", "binary_crossentropy", metrics=["accuracy"])
model.fit(points, points[:, 0], epochs=2, validation_split=0.5, callbacks=[${callback}])`;
  const python = `--python=${pythonEnvironment('keras')}`;
  for (const args of [[python], [python, '--try-for=5m']])
    expect((await tried(body, { args })).spec.objectives).toEqual([objective]);
});

it.each([
  ['reports only at its end', printing('[1]', 'val_loss=0.5')],
  [
    'counts steps, whose number in an epoch the batch size changes',
    printing('range(8, 65, 8)', 'step={n} val_loss={n}'),
  ],
])('adds no scheduler for a script that %s', async (_, body) => {
  const { spec } = await tried(body, { options: [EPOCHS] });
  expect([spec.objectives[0].metric, spec.progress, spec.scheduler]).toEqual(['val_loss', undefined, undefined]);
});

it('adds no scheduler when the length of a run is not known, since ASHA needs it', async () => {
  const { spec } = await tried(printing('[0, 1, 2, 3, 4, 5]', 'epoch={n} val_loss=1'));
  expect([spec.progress.metric, spec.budget.iterations, spec.scheduler]).toEqual(['epoch', undefined, undefined]);
});

it("leaves the user's files as they are, also through a link", async () => {
  const kept = temporaryFolder({ 'model.txt': 'mine' });
  const cwd = temporaryFolder({
    'a.py': withOptions(
      [LR],
      'for name in ["old.txt", "new.txt", "saved/model.txt"]: open(os.path.join(sys.path[0], name), "w")\nprint("val_loss=1")',
    ),
    'old.txt': 'mine',
  });
  symlinkSync(kept, join(cwd, 'saved'));
  const { stderr } = await tunelet(['init', 'a.py', '--try-for=5m'], { cwd });
  expect(readdirSync(cwd).sort()).toEqual(['a.py', 'experiment.yaml', 'old.txt', 'saved']);
  expect([join(cwd, 'old.txt'), join(kept, 'model.txt')].map((path) => readFileSync(path, 'utf8'))).toEqual([
    'mine',
    'mine',
  ]);
  expect(stderr).toContain('the script writes to new.txt, old.txt, saved/, so trials overwrite each other');
});

it("goes back to the launch folder when the script does not find its files from the trial's", async () => {
  const body = 'open("ro" + "ws" + ".txt".lower())\nopen("net.pt", "w")\nprint("val_loss=1")';
  const { spec, stderr } = await tried(body, { files: { 'rows.txt': '' } });
  expect([spec.trainable.interpreter, spec.objectives[0].metric]).toEqual([undefined, 'val_loss']);
  expect(stderr).toContain('the script writes to net.pt');
});

it("reports a crash with the output's end, and writes nothing", async () => {
  const { code, spec, stderr } = await tried('import no_such_library');
  expect([code, spec]).toEqual([2, undefined]);
  expect(stderr).toMatch(/exited with code 1.*\| ModuleNotFoundError: No module named 'no_such_library'/s);
});

it('leaves a blank when the score in the source is never printed', async () => {
  const { spec, stderr } = await tried('print("loading")\nif os.environ.get("NO"): print(f"val_loss={args.lr}")');
  expect(spec.objectives).toEqual([{ metric: null, mode: null }]);
  expect(stderr).toMatch(/ended without reporting a score.*\| loading/s);
});

it('says so when the time is over before the first score', async () => {
  const { spec, stderr } = await tried('time.sleep(3600)\nprint(f"val_loss={args.lr}")', { args: ['--try-for=1s'] });
  expect(spec.objectives).toEqual([{ metric: 'val_loss', mode: 'min' }]);
  expect(stderr).toMatch(/no validation score in 1 s.*unchecked.*It printed nothing/s);
});

it('ends a script that never stops printing, and a process that has left its session', async () => {
  const file = join(temporaryFolder(), 'pid');
  const body = `import subprocess
child = subprocess.Popen(["sleep", "3600"], start_new_session=True)
print(child.pid, file=open(${JSON.stringify(file)}, "w"), flush=True)
print("val_loss=1")
while True: print("." * 5000)`;
  expect((await tried(body)).spec.objectives[0].metric).toBe('val_loss');
  const stat = `/proc/${readFileSync(file, 'utf8').trim()}/stat`;
  expect(existsSync(stat) ? readFileSync(stat, 'utf8') : ') Z').toContain(') Z');
});

it('asks for a required argument before it runs anything', async () => {
  const { code, stderr } = await tried('', { options: ['"--corpus", required=True'] });
  expect([code, stderr]).toEqual([2, expect.stringMatching(/Give its arguments after --.*--corpus/s)]);
});
