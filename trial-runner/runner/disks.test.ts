import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { withDiskCause } from './disks.ts';
import { scratch } from './fixtures/rig.ts';

// The disks that are really full are in e2e/local/full-disk.test.ts. Here the volume has room.

test.each([
  ["OSError: [Errno 30] Read-only file system: 'ROOT/trials/0/logs/a'", undefined, 'VolumeReadOnly'],
  ["OSError: [Errno 30] Read-only file system: '/home/.cache'", undefined, 'TrainableError'],
  ["OSError: [Errno 28] No space left on device: '/home/.cache/model'", 0, 'DiskFull'],
  ["OSError: [Errno 28] No space left on device: 'ROOT/shared/data'", undefined, 'VolumeFull'],
  ["ENOSPC: no space left on device, open '/dev/shm/batch'", undefined, 'SharedMemoryFull'],
  ['OSError: [Errno 122] Disk quota exceeded', undefined, 'VolumeFull'],
  ['SafetensorError: IoError(Os { code: 28, message: "No space left on device" })', 0, 'VolumeFull'],
  ['SaveFailed: it did not work', 2 ** 60, 'VolumeFull'],
  ['SaveFailed: it did not work', 10, 'TrainableError'],
  ['RuntimeError: CUDA out of memory', undefined, 'TrainableError'],
])('%s, after a save of %s bytes, is %s', (text, saveBytes, reason) => {
  const root = scratch();
  const message = text.replace('ROOT', root);
  const outcome = withDiskCause({ kind: 'Crashed', reason: 'TrainableError', message }, { root, dir: root, saveBytes });
  expect(outcome).toEqual({ kind: 'Crashed', reason, message: expect.stringContaining(message) });
  expect(readdirSync(root)).toEqual([]);
});
