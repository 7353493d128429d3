import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { canMount, unshared } from '../../scripts/namespaces.ts';
import { FIXTURES, scratch } from './fixtures/rig.ts';

describe.runIf(canMount())('a real mount', () => {
  it.each([
    ['ro', 'VolumeReadOnly'],
    ['size=16k', 'VolumeFull'],
    ['nr_inodes=2', 'VolumeFull'],
  ])('with %s is reported as %s', (option, reason) => {
    const script = 'mount -t tmpfs -o "$1" volume "$2" && exec "$3" "$4" "$2/demo"';
    const words = [option, scratch(), process.execPath, join(FIXTURES, 'write-results.ts')];
    const [program, ...args] = unshared(['--mount'], ['sh', '-c', script, 'sh', ...words]);
    expect(execFileSync(program, args, { encoding: 'utf8' })).toBe(`${reason}\n`);
  });
});
