import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { loopbackOnly, pythonEnvironment } from '../../../scripts/python-tools.ts';

export const ONE_THREAD = { OMP_NUM_THREADS: '1', OPENBLAS_NUM_THREADS: '1', MKL_NUM_THREADS: '1' };

/** Calls the methods of python/server.py, one at a time. */
export class PythonServer {
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #lines: AsyncIterator<string>;

  constructor() {
    const script = join(import.meta.dirname, 'python/server.py');
    const [program = '', ...args] = loopbackOnly([pythonEnvironment('bench'), script]);
    this.#child = spawn(program, args, {
      stdio: ['pipe', 'pipe', 'inherit'],
      env: { ...process.env, ...ONE_THREAD, ORT_DISABLE_TELEMETRY: '1' },
    });
    this.#lines = createInterface(this.#child.stdout)[Symbol.asyncIterator]();
  }

  async call<T>(method: string, ...args: unknown[]): Promise<T> {
    this.#child.stdin.write(`${JSON.stringify([method, ...args])}\n`);
    const { done, value } = await this.#lines.next();
    if (done) throw new Error(`The Python process ended during "${method}"; its error is above`);
    return JSON.parse(value) as T;
  }

  [Symbol.dispose](): void {
    this.#child.stdin.end();
  }
}
