import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { FIXTURES, scratch } from './fixtures/rig.ts';

const OWN_MOUNTS = ['--mount', ...(process.getuid() === 0 ? [] : ['--map-root-user'])];

describe.runIf(spawnSync('unshare', [...OWN_MOUNTS, 'true']).status === 0)('a real mount', () => {
  it.each([
    ['ro', 'VolumeReadOnly'],
    ['size=16k', 'VolumeFull'],
    ['nr_inodes=2', 'VolumeFull'],
  ])('with %s is reported as %s', (option, reason) => {
    const script = 'mount -t tmpfs -o "$1" volume "$2" && exec "$3" "$4" "$2/demo"';
    const words = [option, scratch(), process.execPath, join(FIXTURES, 'write-results.ts')];
    const output = execFileSync('unshare', [...OWN_MOUNTS, 'sh', '-c', script, 'sh', ...words], { encoding: 'utf8' });
    expect(output).toBe(`${reason}\n`);
  });
});
