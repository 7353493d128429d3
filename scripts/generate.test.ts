import { spawnSync } from 'node:child_process';
import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { experimentKind } from '../operator/api/crd/definitions.ts';
import { schemaNodes } from '../operator/api/json-schema.ts';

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

it('describes every field of a spec', () => {
  const bare = [...schemaNodes(experimentKind().spec, 'spec')].filter(
    ([path, node]) => !path.endsWith('[]') && !node.description,
  );
  expect(bare.map(([path]) => path)).toEqual([]);
});
