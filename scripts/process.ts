import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';

export interface RunOptions {
  cwd?: string;
  /** Added to this process's environment. */
  env?: Record<string, string>;
  input?: string;
  /** Shows the output as it comes, and keeps none of it. */
  show?: boolean;
  /** Shows each line as it comes, after this word, for programs that run side by side. */
  label?: string;
  /** Sends the program SIGTERM. */
  signal?: AbortSignal;
}

export interface Outcome {
  code: number;
  stdout: string;
  stderr: string;
}

/** Runs a program to its end, whatever its exit code. */
export function attempt([program = '', ...args]: string[], options: RunOptions = {}): Promise<Outcome> {
  const output = options.show ? 'inherit' : 'pipe';
  const child = spawn(program, args, {
    cwd: options.cwd,
    signal: options.signal,
    env: { ...process.env, ...options.env },
    stdio: [options.input === undefined ? 'ignore' : 'pipe', output, output],
  });
  const outcome = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name]?.setEncoding('utf8').on('data', (text: string) => {
      outcome[name] += text;
    });
    const input = child[name];
    if (options.label && input)
      createInterface({ input }).on('line', (line) => console.log(`${options.label} | ${line}`));
  }
  // A program that exits without reading its input succeeds or fails by its exit code.
  child.stdin?.on('error', () => {}).end(options.input);
  return new Promise((resolve) => {
    child.on('error', (error) => resolve({ code: 127, stdout: '', stderr: error.message }));
    child.on('close', (code) => resolve({ code: code ?? 128, ...outcome }));
  });
}

/** Runs a program that has to succeed, and returns its standard output. */
export async function run(argv: string[], options: RunOptions = {}): Promise<string> {
  const { code, stdout, stderr } = await attempt(argv, options);
  if (code === 0) return stdout;
  throw new Error(`${argv.join(' ')} exited with ${code}\n${stdout.slice(-3000)}${stderr.slice(-6000)}`.trimEnd());
}

export function onPath(program: string): boolean {
  return (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, program)));
}

/** Tells the user what a script is doing. */
export function say(text: string): void {
  console.error(`==> ${text}`);
}

/** Ends a script with the error's message and causes, and no stack. */
export function reportFailure(error: unknown): void {
  for (let link = error; link; link = (link as Error).cause) console.error((link as Error).message ?? link);
  process.exitCode = 1;
}
