import { spawnSync } from 'node:child_process';
import { appendFileSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { clientPrograms } from '../e2e/cluster/clients.ts';
import { experimentKind } from '../operator/api/crd/definitions.ts';
import { schemaNodes } from '../operator/api/json-schema.ts';
import { ROOT } from './paths.ts';
import { run } from './process.ts';

const generate = (...args) =>
  spawnSync(process.execPath, [join(import.meta.dirname, 'generate.ts'), ...args], { encoding: 'utf8' });

it('finds the committed files up to date', () => {
  expect(generate('--check')).toMatchObject({ status: 0, stderr: '' });
});

it('fails on a stale file, and names it', () => {
  const root = mkdtempSync(join(tmpdir(), 'tunelet-generate-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  generate('--root', root);
  appendFileSync(join(root, 'crds/trials.yaml'), '\n');
  expect(generate('--root', root, '--check')).toMatchObject({
    status: 1,
    stderr: 'crds/trials.yaml is stale: run `npm run generate`\n',
  });
});

it('writes a crds/ that kubectl reads', async () => {
  const kubectl = join((await clientPrograms()) ?? '', 'kubectl');
  const names = await run([kubectl, 'label', '--local', '--filename=crds/', 'a=b', '--output=name'], { cwd: ROOT });
  const distinct = new Set(
    names
      .trim()
      .split('\n')
      .map((name) => name.split('/')[1]),
  );
  expect(distinct).toEqual(new Set(['experiments.tunelet.dev', 'trials.tunelet.dev']));
});

it.each([
  ['schema', true],
  ['crds', false],
])('writes a valid schema into %s/', (folder, strict) => {
  const read = (path) => parse(readFileSync(join(ROOT, path), 'utf8'));
  const fits = new Ajv({ strictSchema: strict, logger: false }).compile(read(`${folder}/experiment.schema.json`));
  const toy = read('examples/toy/experiment.yaml');
  expect([toy, { ...toy, spec: { ...toy.spec, typo: 1 } }, []].map((file) => fits(file))).toEqual([true, false, false]);
});

it('describes every field of a spec', () => {
  const bare = [...schemaNodes(experimentKind().spec, 'spec')].filter(
    ([path, node]) => !path.endsWith('[]') && !node.description,
  );
  expect(bare.map(([path]) => path)).toEqual([]);
});
