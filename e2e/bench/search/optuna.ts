import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import type { Parameter, Values } from '../../../operator/api/parameter.ts';
import { pythonEnvironment } from '../../../scripts/python-tools.ts';
import type { Tuner } from './study.ts';

/** One Python process with real Optuna in it, on one thread. */
export class Optuna {
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #lines: AsyncIterator<string>;

  constructor() {
    this.#child = spawn(pythonEnvironment('optuna'), [join(import.meta.dirname, 'optuna_peer.py')], {
      stdio: ['pipe', 'pipe', 'inherit'],
      env: { ...process.env, OMP_NUM_THREADS: '1', OPENBLAS_NUM_THREADS: '1', MKL_NUM_THREADS: '1' },
    });
    this.#lines = createInterface(this.#child.stdout)[Symbol.asyncIterator]();
  }

  async call<T>(method: string, ...args: unknown[]): Promise<T> {
    this.#child.stdin.write(`${JSON.stringify([method, ...args])}\n`);
    const { done, value } = await this.#lines.next();
    if (done) throw new Error(`Optuna's process ended during "${method}"; its error is above`);
    return JSON.parse(value) as T;
  }

  /** The sampler has its default settings. Only one tuner can be used at a time. */
  async tuner(sampler: string, parameters: Parameter[], seed: number): Promise<Tuner> {
    await this.call('start', sampler, seed, parameters);
    return { ask: () => this.call<Values>('ask'), tell: (number, value) => this.call('tell', number, value) };
  }

  close(): void {
    this.#child.stdin.end();
  }
}
