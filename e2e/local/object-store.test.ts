import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { canMount, unshared } from '../../scripts/namespaces.ts';
import { condaPrograms } from '../../scripts/packages.ts';
import { ROOT } from '../../scripts/paths.ts';
import { onPath } from '../../scripts/process.ts';
import { CLI, temporaryFolder } from './harness.ts';

const hasFuse = onPath('fusermount3') && spawnSync('test', ['-w', '/dev/fuse']).status === 0;

/** Runs Node beside the folder `mount`, which rclone has mounted. Its backend is the folder `stored`, so it needs no network. */
async function besideMount(flag, files, nodeArgs) {
  const rclone = join(await condaPrograms('rclone', ['rclone=1.73']), 'rclone');
  const home = temporaryFolder({ ...files, 'stored/.keep': '' });
  const script = `mkdir mount
    ${rclone} mount stored mount --config /dev/null --cache-dir cache ${flag} --quiet &
    until mountpoint -q mount; do kill -0 $! || exit 99; sleep 0.05; done
    "$@"; code=$?; kill $!; wait; exit $code`;
  const [program, ...args] = unshared(['--mount', '--net'], ['sh', '-c', script, 'sh', process.execPath, ...nodeArgs]);
  return { home, ...spawnSync(program, args, { cwd: home, encoding: 'utf8' }) };
}

function runOnMount(cacheMode) {
  const spec = { trainable: { command: ['echo', 'loss=1'] }, objectives: [{ metric: 'loss', mode: 'min' }] };
  const experiment = { apiVersion: 'tunelet.dev/v1alpha1', kind: 'Experiment', metadata: { name: 'one' }, spec };
  const args = [CLI, 'run', 'one.json', '--dir', 'mount/run', '-o', 'json'];
  return besideMount(`--vfs-cache-mode=${cacheMode}`, { 'one.json': JSON.stringify(experiment) }, args);
}

describe.runIf(canMount() && hasFuse)("a run's folder on an object-store mount (needs fuse3 and /dev/fuse)", () => {
  test('is refused before anything is written, with the file and the cause', async () => {
    const { home, status, stderr } = await runOnMount('off');
    expect([status, stderr]).toEqual([2, expect.stringMatching(/mount\/run\/trials\.jsonl has to be .* appended/)]);
    expect(readdirSync(join(home, 'stored/run'))).toEqual([]);
  });

  test('works with the write cache that the refusal names', async () => {
    const { stdout, stderr } = await runOnMount('writes');
    expect(JSON.parse(stdout).items[0].status.best?.value, stderr).toBe(1);
  });

  test("loses a pruned checkpoint whole, although the mount's cached listing lacks a file", async () => {
    const code = `import { readdirSync, writeFileSync } from 'node:fs';
      import { removeTree } from '${join(ROOT, 'trial-runner/runner/retention.ts')}';
      readdirSync('mount/checkpoint');
      writeFileSync('stored/checkpoint/late', '');
      await removeTree('mount/checkpoint');`;
    const files = { 'prune.mjs': code, 'stored/checkpoint/early': '' };
    const { home, stderr } = await besideMount('--dir-cache-time=3s', files, ['prune.mjs']);
    expect(readdirSync(join(home, 'stored')), stderr).toEqual(['.keep']);
  });
});
