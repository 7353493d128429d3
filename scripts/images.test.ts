import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../cli/fixtures/scratch.ts';
import { buildImages } from './images.ts';

const BOTH = '--platform=linux/amd64,linux/arm64';

/** The calls that a builder gets, up to the Dockerfile's name. It fails those that match `refused`. */
async function calls(program, options, refused = 'none') {
  const script = `#!/bin/sh\necho "$*" >>"$0.log"\ncase "$*" in ${refused}) exit 1;; esac`;
  const builder = join(folderWith({ [program]: script }), program);
  chmodSync(builder, 0o755);
  await buildImages({ registry: 'r/', tag: '1', push: true, only: ['sidecar'], builder, ...options });
  return readFileSync(`${builder}.log`, 'utf8')
    .replace(/ --file=.*/g, '')
    .trim()
    .split('\n');
}

test('the sidecar is built for both platforms, and the example for x86-64', async () => {
  expect(await calls('docker', { only: ['sidecar', 'fashion-mnist'] })).toEqual([
    `buildx build --tag=r/tunelet-sidecar:1 --push ${BOTH}`,
    'build --tag=r/tunelet-fashion-mnist:1 --platform=linux/amd64',
    'push r/tunelet-fashion-mnist:1',
  ]);
});

test('podman pushes a new index, also when there was no old one to remove', async () => {
  expect((await calls('podman', {}, '"manifest rm"*|rmi*')).slice(2)).toEqual([
    `build --manifest=r/tunelet-sidecar:1 ${BOTH}`,
    'manifest push --all r/tunelet-sidecar:1 docker://r/tunelet-sidecar:1',
  ]);
});

test('a builder that cannot make arm64 falls back to x86-64, unless the platforms were given', async () => {
  expect(await calls('docker', { push: false }, '*arm64*')).toEqual([
    `buildx build --tag=r/tunelet-sidecar:1 --load ${BOTH}`,
    'build --tag=r/tunelet-sidecar:1 --platform=linux/amd64',
  ]);
  await expect(calls('docker', { platform: 'linux/amd64,linux/arm64' }, '*arm64*')).rejects.toThrow('exited with 1');
});
