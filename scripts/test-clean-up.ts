// Most unit test files share a process. This undoes what one has replaced, before the next starts.
import { afterAll, vi } from 'vitest';

afterAll(() => {
  vi.useRealTimers().restoreAllMocks().unstubAllEnvs().unstubAllGlobals();
  process.exitCode = undefined;
});
