import { describe, expect, test } from 'vitest';
import { startHost } from './fixtures/host-process.ts';

/** How Ultralytics' releases have asked for a session, oldest first. */
const QUESTIONS = [
  'ray.tune.is_session_enabled()',
  'ray.train._internal.session._get_session()',
  'ray.train._internal.session.get_session()',
  'ray.tune.get_context().get_trial_id()',
];
const LIBRARY = `
import ray
def fit():
${QUESTIONS.map((question, index) => `    if ${question}: ray.air.session.report({"question": ${index}})`).join('\n')}
def has_cluster(): return ray.is_initialized()`;

async function started(source, folder = 'site-packages') {
  const files = { [`${folder}/fitter.py`]: LIBRARY, 'train.py': `import fitter, ray\n${source}` };
  const host = await startHost(files, { env: { PYTHONPATH: folder, TUNELET_CPUS: '3.5', TUNELET_GPUS: '0.5' } });
  expect(await host.start()).toEqual({ type: 'ok' });
  return host;
}

describe("a library's Ray callback", () => {
  test('reports for a function, however it asks', async () => {
    const host = await started('def T(config): fitter.fit()');
    for (const question of QUESTIONS.keys()) expect(await host.metrics()).toMatchObject({ question });
    expect(await host.step()).toEqual({ type: 'finished' });
  });

  const CLASS = 'class T:\n    def step(self): return fitter.fit() or {"own": 1}';
  test.for([
    ['a class', CLASS],
    ['a class, when the library is a copy among the sources', CLASS, 'vendor'],
    ['a generator', 'def T(config):\n    fitter.fit()\n    yield {"own": 1}'],
  ])('is ignored in %s, and the log says so', async ([, source, folder]) => {
    const host = await started(source, folder);
    expect(await host.metrics()).toMatchObject({ own: 1, training_iteration: 1 });
    expect((await host.exit()).output).toContain('ignoring what fitter reports');
  });

  test('finds no session while the module is imported, or in a spawned child', async () => {
    const host = await started(`
import multiprocessing
fitter.fit()
def T(config):
    with multiprocessing.get_context("spawn").Pool(1) as pool: pool.apply(fitter.fit)
    return {"own": 1}`);
    expect(await host.metrics()).toMatchObject({ own: 1, training_iteration: 1 });
  });

  test("does not hide a class's own report", async () => {
    const host = await started('class T:\n    def step(self): ray.tune.report({"x": 1})');
    expect((await host.step()).message).toContain('A class returns its metrics from step()');
  });
});

test('a library finds no cluster, and the trainable finds its resources', async () => {
  const host = await started(`
def T(config):
    resources = ray.tune.get_context().get_trial_resources()
    return {"cluster": [fitter.has_cluster(), ray.is_initialized()], "bundles": resources.bundles}`);
  expect(await host.metrics()).toMatchObject({ cluster: [false, true], bundles: [{ CPU: 3.5, GPU: 0.5 }] });
});
