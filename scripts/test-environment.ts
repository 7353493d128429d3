// The global set-up of the `unit` and `local` tests. They start thousands of processes, so this makes a start cheap.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

/** A version manager's `python3` is a shell script that takes ten times as long as the Python that it starts. */
function withoutPythonShim(path: string): string {
  const folders = path.split(delimiter);
  const index = folders.findIndex((folder) => existsSync(join(folder, 'python3')));
  if (index < 0) return path;
  const python = execFileSync('python3', ['-c', 'import sys; print(sys.executable)'], { encoding: 'utf8' });
  return folders.toSpliced(index, 0, dirname(python.trim())).join(delimiter);
}

export default function setUp(): () => void {
  const cache = mkdtempSync(join(tmpdir(), 'tunelet-compiled-'));
  Object.assign(process.env, {
    PATH: withoutPythonShim(process.env.PATH ?? ''),
    // It keeps TypeScript with its types stripped, too.
    NODE_COMPILE_CACHE: cache,
    // Idle threads of the numeric libraries sleep. By default they spin.
    OMP_WAIT_POLICY: 'PASSIVE',
    KMP_BLOCKTIME: '0',
    OPENBLAS_THREAD_TIMEOUT: '4',
  });
  delete process.env.PYTHONDONTWRITEBYTECODE;
  return () => rmSync(cache, { recursive: true, force: true, maxRetries: 5 });
}
