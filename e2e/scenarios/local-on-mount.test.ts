// These run on a node, since an ordinary user of this machine may not be allowed to mount with FUSE.
import { cpSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { beforeAll, describe, expect } from 'vitest';
import { ROOT } from '../../scripts/paths.ts';
import { attempt } from '../../scripts/process.ts';
import { pathOnNodes, STATE } from '../cluster/state.ts';
import { test } from './fixtures/kit.ts';
import { rcloneMounts } from './fixtures/mounts.ts';

const PROGRAMS = join(STATE, 'local-on-mount');
const onNodes = (name) => pathOnNodes(join(PROGRAMS, name));

beforeAll(() => {
  cpSync(join(ROOT, 'dist'), join(PROGRAMS, 'dist'), { recursive: true });
  cpSync(process.execPath, join(PROGRAMS, 'node'));
  const spec = { trainable: { command: ['echo', 'loss=1'] }, objectives: [{ metric: 'loss', mode: 'min' }] };
  const experiment = { apiVersion: 'tunelet.dev/v1alpha1', kind: 'Experiment', metadata: { name: 'one' }, spec };
  writeFileSync(join(PROGRAMS, 'one.json'), JSON.stringify(experiment));
});

/** Mounts the scenario's volume with rclone, and runs Node with the arguments for that mount's path. */
async function besideMount(s, flag, argsFor) {
  const { path } = await rcloneMounts(s, 'mount', pathOnNodes(s.volumePath()), flag);
  return { path, ...(await attempt(s.cluster.controlPlane.command([onNodes('node'), ...argsFor(path)]))) };
}

const runOnMount = (s, cacheMode) =>
  besideMount(s, `--vfs-cache-mode=${cacheMode}`, (mount) => [
    ...[onNodes('dist/cli.js'), 'run', onNodes('one.json')],
    ...['--dir', `${mount}/run`, '-o', 'json'],
  ]);

describe.concurrent("a local run's folder on an object-store mount", () => {
  test('is refused before anything is written, with the file and the cause', async ({ s }) => {
    const { path, code, stderr } = await runOnMount(s, 'off');
    expect([code, stderr]).toEqual([2, expect.stringMatching(`${path}/run/trials\\.jsonl has to be .* appended`)]);
    expect(readdirSync(join(s.volumePath(), 'run'))).toEqual([]);
  });

  test('works with the write cache that the refusal names', async ({ s }) => {
    const { stdout, stderr } = await runOnMount(s, 'writes');
    expect(JSON.parse(stdout).items[0].status.best?.value, stderr).toBe(1);
  });

  test("loses a pruned checkpoint whole, although the mount's cached listing lacks a file", async ({ s }) => {
    const contents = `import { readdirSync, writeFileSync } from 'node:fs';
      import { removeTree } from './trial-runner/runner/retention.ts';
      const checkpoint = process.argv[2] + '/checkpoint';
      readdirSync(checkpoint);
      writeFileSync('${pathOnNodes(s.volumePath())}/checkpoint/late', '');
      await removeTree(checkpoint);`;
    const outfile = join(PROGRAMS, 'prune.mjs');
    buildSync({ stdin: { contents, resolveDir: ROOT }, outfile, bundle: true, platform: 'node', format: 'esm' });
    mkdirSync(join(s.volumePath(), 'checkpoint'));
    writeFileSync(join(s.volumePath(), 'checkpoint/early'), '');
    const { stderr } = await besideMount(s, '--dir-cache-time=3s', (mount) => [onNodes('prune.mjs'), mount]);
    expect(readdirSync(s.volumePath()), stderr).toEqual([]);
  });
});
