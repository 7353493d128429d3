import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { temporaryFolder, tunelet } from './harness.ts';

test("the command keeps its compiled code in the user's cache folder, and starts without one too", async () => {
  const home = temporaryFolder({ file: '' });
  const starts = async (env) => {
    const exited = await tunelet(['--version'], { env: { NODE_COMPILE_CACHE: undefined, ...env } });
    expect(exited).toEqual({ code: 0, stdout: `${manifest.version}\n`, stderr: '' });
  };
  await starts({ HOME: home, XDG_CACHE_HOME: undefined });
  const cached = readdirSync(join(home, '.cache/tunelet'), { recursive: true, withFileTypes: true });
  expect(cached.some((entry) => entry.isFile())).toBe(true);
  await starts({ XDG_CACHE_HOME: join(home, 'file') });
  await starts({ HOME: undefined, XDG_CACHE_HOME: undefined });
});
