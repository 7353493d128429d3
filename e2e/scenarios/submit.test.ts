import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { folderWith } from '../../cli/fixtures/scratch.ts';
import { API_VERSION } from '../../operator/api/names.ts';
import { ROOT } from '../../scripts/paths.ts';
import { openScenario } from '../cluster/scenario.ts';
import { tunelet } from '../local/harness.ts';

async function submit(s, ...args) {
  const { code, stdout, stderr } = await s.tunelet('submit', ...args);
  expect(code, stderr).toBe(0);
  return { name: stdout.trim(), stderr };
}

const snapshots = async (s) =>
  (await s.list('configmaps', 'tunelet.dev/experiment')).map(({ metadata }) => metadata.ownerReferences[0].name);

it('runs edited code without an image build, and deletes each snapshot with its experiment', async () => {
  const s = await openScenario();
  const folder = folderWith({
    '.gitignore': 'data/\n',
    'data/large.bin': '',
    'src/factor.mjs': 'export const factor = 2;',
    'src/train.mjs': `import { existsSync } from 'node:fs';
      import { factor } from './factor.mjs';
      export default ({ x }) => ({ score: x * factor, hasData: Number(existsSync(import.meta.dirname + '/../data')) });`,
    'tuning/experiment.yaml': '',
  });
  const file = join(folder, 'tuning/experiment.yaml');
  const write = (trials) => {
    const spec = {
      trainable: { node: '../src/train.mjs' },
      objectives: [{ metric: 'score', mode: 'max' }],
      parameters: [{ name: 'x', choice: [1, 5] }],
      search: { algorithm: 'grid' },
      budget: { trials },
      template: s.template(),
    };
    writeFileSync(file, stringify({ apiVersion: API_VERSION, kind: 'Experiment', metadata: { name: 'edit' }, spec }));
  };
  const best = async (name) => (await s.waitFor(name, 'Complete')).status.best.value;

  write(1);
  const { name } = await submit(s, file, '--code', folder);
  expect(await best(name)).toBe(2);
  expect((await s.trials(name))[0].status.metrics.hasData).toBe(0);
  expect((await submit(s, file, '--code', folder)).stderr).toContain(`${name} unchanged`);

  write(2);
  expect((await submit(s, file, '--code', folder)).stderr).toContain(`${name} configured`);
  writeFileSync(join(folder, 'src/factor.mjs'), 'export const factor = 3;');
  const edited = await submit(s, file, '--code', folder);
  expect([await best(name), await best(edited.name)]).toEqual([10, 15]);

  const clash = await s.tunelet('submit', file, '--code', folder, '--name', name);
  expect(clash).toMatchObject({ code: 2, stderr: expect.stringMatching(/spec\.code: .*cannot change/) });
  expect((await snapshots(s)).toSorted()).toEqual([name, edited.name].toSorted());

  await s.kubectl('delete', 'experiment', name);
  await s.until('its snapshot to go', async () => (await snapshots(s)).join() === edited.name);
});

it('names the file that started a new experiment, and continues the old one as it says', async () => {
  const s = await openScenario();
  const folder = folderWith({ 'train.mjs': 'export default ({ x }) => ({ score: x });' });
  const file = join(folder, 'experiment.yaml');
  const write = (trials) => {
    const spec = {
      trainable: { node: './train.mjs' },
      objectives: [{ metric: 'score', mode: 'max' }],
      parameters: [{ name: 'x', choice: [{ $float: 1 }, { $float: 5 }] }],
      search: { algorithm: 'grid' },
      budget: { trials },
      template: s.template(),
    };
    writeFileSync(file, stringify({ apiVersion: API_VERSION, kind: 'Experiment', metadata: { name: 'more' }, spec }));
  };
  write(1);
  const { name } = await submit(s, file, '--code', folder);
  await s.waitFor(name, 'Complete');
  const [first] = await s.trials(name);

  writeFileSync(join(folder, 'results.csv'), 'trial,value\n');
  write(2);
  const again = await submit(s, file, '--code', folder);
  expect(again.stderr).toContain(`not those of ${name} (added: results.csv)`);
  expect(again.stderr).toContain(`kubectl delete experiment.tunelet.dev ${again.name}`);
  expect(again.stderr).toContain(`tunelet submit ${file} --continue ${name}`);
  await s.kubectl('delete', 'experiment.tunelet.dev', again.name);
  expect((await submit(s, file, '--continue', name)).stderr).toContain(`${name} configured`);

  await s.until('the second trial to end', async () => (await s.trials(name))[1]?.status?.value === 5);
  const trials = await s.trials(name);
  expect(trials[0].metadata.uid).toBe(first.metadata.uid);
  expect(trials[1].spec.parameters).toEqual({ x: { $float: 5 } });
});

it('runs an experiment imported from Katib, with its script unchanged', async () => {
  const s = await openScenario();
  const fixtures = join(ROOT, 'cli/katib/fixtures');
  const katib = parse(readFileSync(join(fixtures, 'bowl.yaml'), 'utf8'));
  const pod = katib.spec.trialTemplate.trialSpec.spec.template.spec;
  const { securityContext, containers } = s.template().spec;
  Object.assign(pod, { securityContext, containers: [{ ...pod.containers[0], ...containers[0], name: 'training' }] });
  const folder = folderWith({ 'katib.json': JSON.stringify(katib) });
  copyFileSync(join(fixtures, 'bowl.mjs'), join(folder, 'bowl.mjs'));

  const imported = await tunelet(['import', 'katib', 'katib.json'], { cwd: folder });
  expect(imported.code, imported.stderr).toBe(0);
  writeFileSync(join(folder, 'experiment.yaml'), imported.stdout);
  const { name } = await submit(s, join(folder, 'experiment.yaml'), '--code', folder);

  const { status } = await s.waitFor(name, 'Complete');
  expect(status.best).toMatchObject({ value: 0.1, parameters: { rate: 0.1, shape: 'round' } });
  const trials = await s.trials(name);
  expect(trials.map((trial) => [trial.status.iteration, trial.status.value])).toEqual([
    [3, 0.1],
    [3, 1],
    [3, 0.3],
    [3, 3],
  ]);
});
