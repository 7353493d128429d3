import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../../scripts/paths.ts';
import { attempt, run } from '../../scripts/process.ts';
import { temporaryFolder } from './harness.ts';

const spec = (trainable) => ({
  trainable,
  objectives: [{ metric: 'loss', mode: 'min' }],
  parameters: [{ name: 'x', int: { min: 0, max: 3 } }],
  search: { algorithm: 'tpe', seed: 1 },
  budget: { trials: 4 },
});
const experiment = (name, trainable) =>
  JSON.stringify({ apiVersion: 'tunelet.dev/v1alpha1', kind: 'Experiment', metadata: { name }, spec: spec(trainable) });

const PROJECT = {
  'package.json': '{"type": "module", "private": true}',
  'train.ts': `import type { TrainableFunction } from 'tunelet';
    export default ((config) => ({ loss: (Number(config.x) - 2) ** 2 })) satisfies TrainableFunction;`,
  'train.py': 'from ray import tune\n\ndef train(config):\n    tune.report({"loss": (config["x"] - 1) ** 2})\n',
  'node.json': experiment('node', { node: './train.ts' }),
  'python.json': experiment('python', { python: 'train.py:train' }),
  'main.ts': `import { tune } from 'tunelet';
    import type { TrainerInput } from 'tunelet/tfjs';
    export const settings: TrainerInput = {};
    const { best } = await tune(${JSON.stringify(spec({ node: './train.ts' }))});
    console.log(best?.parameters.x);`,
  'tsconfig.json': JSON.stringify({
    compilerOptions: { module: 'nodenext', target: 'es2024', strict: true, skipLibCheck: true, noEmit: true },
  }),
};

async function tarball() {
  const folder = temporaryFolder();
  await run(['npm', 'pack', '--ignore-scripts', `--pack-destination=${folder}`], { cwd: ROOT });
  return join(folder, readdirSync(folder)[0]);
}

/** A repository of the working tree, with its uncommitted edits. */
async function gitUrl() {
  const cwd = temporaryFolder();
  const git = (...args) => run(['git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], { cwd });
  await git('init');
  await git(`--work-tree=${ROOT}`, 'add', '--all');
  await git('commit', '--no-gpg-sign', '--message=Test');
  return `git+file://${cwd}`;
}

test("no development dependency has TensorFlow's downloader, which an older npm would run for a git URL", () => {
  const { packages } = JSON.parse(readFileSync(join(ROOT, 'package-lock.json'), 'utf8'));
  const ofTensorFlow = Object.keys(packages).filter((path) => path.includes('@tensorflow/'));
  expect(ofTensorFlow).toContain('node_modules/@tensorflow/tfjs');
  expect(ofTensorFlow.filter((path) => packages[path].hasInstallScript)).toEqual([]);
});

test.each([
  ['a tarball', tarball],
  ['a git URL', gitUrl],
])('installed from %s, it works outside the checkout, and installs no TensorFlow', async (_, source) => {
  const cwd = temporaryFolder(PROJECT);
  await run(['npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', await source()], { cwd });
  expect(readdirSync(join(cwd, 'node_modules')).filter((name) => !name.startsWith('.'))).toEqual(['tunelet', 'zod']);

  for (const [program, file, x] of [
    ['tunelet', 'node.json', 2],
    ['kubectl-tunelet', 'python.json', 1],
  ]) {
    const { items } = JSON.parse(await run([`node_modules/.bin/${program}`, 'run', file, '-o', 'json'], { cwd }));
    expect(items[0].status.best).toMatchObject({ value: 0, parameters: { x } });
  }
  expect(await run([process.execPath, 'main.ts'], { cwd, env: { NO_COLOR: '1' } })).toBe('2\n');
  const schema = await run([process.execPath, '--print', 'JSON.stringify(require("tunelet/schema.json"))'], { cwd });
  expect(JSON.parse(schema).properties.spec.properties).toHaveProperty('trainable');
  expect(JSON.parse(readFileSync(join(cwd, 'node_modules/tunelet/crds/experiment.schema.json'), 'utf8'))).toMatchObject(
    JSON.parse(schema),
  );

  // Types that failed to resolve would be `any`, and so would accept anything.
  writeFileSync(join(cwd, 'wrong.ts'), "import { tune } from 'tunelet';\ntune({ trainable: { node: 7 } });");
  const { stdout } = await attempt([join(ROOT, 'node_modules/.bin/tsc'), '--pretty', 'false'], { cwd });
  expect(stdout.trim().split('\n')).toEqual([expect.stringMatching(/^wrong\.ts\(2,.*'number' is not assignable/)]);
});
