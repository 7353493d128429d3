import { chmodSync, statSync } from 'node:fs';
import { expect, it, vi } from 'vitest';
import { scratch } from './fixtures/rig.ts';
import { outcomeOfError } from './outcomes.ts';

it.each([
  ['ENOSPC', 'VolumeFull'],
  ['EDQUOT', 'VolumeFull'],
  ['EROFS', 'VolumeReadOnly'],
  ['EACCES', 'VolumeError'],
])("names the volume when the runner's own write gives %s", (code, reason) => {
  const error = Object.assign(new Error(`${code}: refused`), { code, syscall: 'write' });
  expect(outcomeOfError(error, '/data/demo')).toEqual({
    kind: 'Crashed',
    reason,
    message: expect.stringContaining('/data/demo'),
  });
});

it("says what would let another user write, from the folder's owner and mode", () => {
  const dir = scratch();
  const { uid, gid } = statSync(dir);
  const spies = [
    vi.spyOn(process, 'getuid').mockReturnValue(uid + 1),
    vi.spyOn(process, 'getgroups').mockReturnValue([]),
  ];
  const error = Object.assign(new Error('EACCES'), { code: 'EACCES', syscall: 'mkdir', path: `${dir}/demo/shared` });
  const [own, shared] = [0o755, 0o775].map((mode) => {
    chmodSync(dir, mode);
    return outcomeOfError(error, `${dir}/demo`).message;
  });
  for (const spy of spies) spy.mockRestore();
  expect(own).toContain(`${dir} has the owner ${uid}:${gid} and the mode 755`);
  expect(own).toContain(`set runAsUser: ${uid} in its securityContext`);
  expect(shared).toContain(`supplementalGroups: [${gid}]`);
});
