import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Version } from '@cyclonedx/cyclonedx-library/Spec';
import { JsonStrictValidator } from '@cyclonedx/cyclonedx-library/Validation';
import { beforeAll, expect, test } from 'vitest';
import { ROOT } from './paths.ts';
import { run } from './process.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const sbomOf = (product) => read(`dist/sbom/${product}.cdx.json`);
const validator = new JsonStrictValidator(Version.v1dot6);

beforeAll(() => run([process.execPath, join(ROOT, 'scripts/build.ts')]), 240_000);

test.for([
  ['tunelet', ['fastify', '@kubernetes/client-node', '@observablehq/plot', 'zod'], ['vitest', 'esbuild']],
  ['tunelet-operator', ['yaml', 'ws'], ['fastify', '@kubernetes/client-node']],
  ['tunelet-sidecar', ['fastify', 'tar'], ['@kubernetes/client-node']],
  ['tunelet-tfjs', ['fast-png'], ['fastify', '@tensorflow/tfjs']],
])('the bill of materials of %s is valid CycloneDX, and names %j but not %j', async ([product, present, absent]) => {
  expect(await validator.validate(sbomOf(product))).toBeNull();
  const { components } = JSON.parse(sbomOf(product));
  for (const name of present) {
    const { version } = JSON.parse(read(`node_modules/${name}/package.json`));
    const purl = `pkg:npm/${name.replace('@', '%40')}@${version}`;
    expect(components).toContainEqual(expect.objectContaining({ name, version, purl }));
  }
  expect(components.filter(({ name }) => absent.includes(name))).toEqual([]);
});

test('the validator refuses a field that the schema does not have', async () => {
  expect(await validator.validate(sbomOf('tunelet').replace('"purl"', '"url"'))).not.toBeNull();
});
