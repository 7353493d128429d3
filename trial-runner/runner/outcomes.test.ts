import { expect, it } from 'vitest';
import { outcomeOfAnswer, outcomeOfError } from './outcomes.ts';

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

it('does not name the volume for a read-only file system elsewhere', () => {
  const reasonFor = (path) => {
    const answer = { type: 'failed', stage: 'call', code: 'EROFS', message: `Read-only file system: '${path}'` };
    return outcomeOfAnswer(answer, { root: '/data/demo' }).reason;
  };
  expect(['/data/demo/trials/0/logs/a', '/home/.cache'].map(reasonFor)).toEqual(['VolumeReadOnly', 'TrainableError']);
});
