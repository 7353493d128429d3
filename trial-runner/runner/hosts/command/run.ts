import { readdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { MAX_RESULT_BYTES, type Start } from '../../../protocol/host.ts';
import type { Settings } from '../../../protocol/orders.ts';
import type { Child, Exit, HostAnswer, Spawner } from '../../contract.ts';
import type { ManagedChild } from '../child.ts';
import type { Output } from '../output.ts';
import { ControlFolder } from './control.ts';
import { Listener } from './listener.ts';
import type { LineMetrics } from './metric-line.ts';
import { expandCommand } from './placeholders.ts';
import { TORCHRUN_DEFAULTS } from './ranks.ts';

/** How long an iteration stays open for the metrics that follow its objective. */
const SETTLE_MS = 100;
const FILE_POLL_MS = 50;
/** From SIGTERM to SIGKILL. */
const STOP_GRACE_MS = 5000;

export interface CommandOptions {
  spawn: Spawner;
  settings: Settings;
  runDir: string;
  env: Record<string, string>;
  defaults: Record<string, string>;
}

function toWire(metrics: LineMetrics): Record<string, unknown> {
  const text = JSON.stringify(Object.fromEntries(metrics), (_, value) => {
    if (typeof value !== 'number' || Number.isFinite(value)) return value;
    return { $float: Number.isNaN(value) ? 'nan' : value > 0 ? 'inf' : '-inf' };
  });
  if (Buffer.byteLength(text) > MAX_RESULT_BYTES) throw new Error("an iteration's metrics are over the limit of 1 MiB");
  return JSON.parse(text);
}

/** One run of a command, for one attempt. */
export class CommandRun {
  readonly exited: Promise<HostAnswer>;
  readonly #listener: Listener;
  readonly #control: ControlFolder;
  readonly #child: Child & Partial<ManagedChild>;
  #exit: Exit | undefined;
  /** Why the output is no longer read. */
  #fault: unknown;
  #stopping = false;
  #settling: { count: number; timer: NodeJS.Timeout } | undefined;
  #wake: (() => void) | undefined;

  constructor({ spawn, settings, runDir, env, defaults }: CommandOptions, start: Start, output: Output) {
    const { trialId, logDir, sharedDir, seed } = start.context;
    const resumeFrom = start.restore?.dir;
    const values = { sharedDir, config: start.config, trial: { name: trialId, dir: logDir, seed, resumeFrom } };
    const { command = [], interpreter = [] } = settings.trainable;
    const argv = [...interpreter, ...expandCommand(command, values)];
    const [file] = expandCommand(settings.metrics?.file ? [settings.metrics.file] : [], values);
    this.#listener = new Listener(settings, file && resolve(logDir, file));
    this.#control = new ControlFolder(runDir, start.config);
    const variables = {
      TUNELET_CONFIG: this.#control.configFile,
      TUNELET_CONTROL_DIR: this.#control.path,
      TUNELET_RESUME_FROM: resumeFrom ?? '',
      TUNELET_ITERATION: String(start.restore?.iteration ?? 0),
    };
    this.#child = spawn({
      argv,
      env: { ...env, ...start.env, ...variables },
      defaults: { ...TORCHRUN_DEFAULTS, ...defaults, ...start.defaults },
      onOutput: (chunk, stream) => {
        output.write(chunk);
        this.#listen(() => this.#listener.hear(chunk, stream));
      },
    });
    const poll = file ? setInterval(() => this.#listen(() => this.#listener.readFile()), FILE_POLL_MS) : undefined;
    this.exited = this.#child.exited.then((exit) => {
      clearInterval(poll);
      clearTimeout(this.#settling?.timer);
      this.#control.remove();
      this.#exit = exit;
      this.#wake?.();
      return output.exited(exit, argv[0]);
    });
  }

  async step(): Promise<HostAnswer> {
    const listener = this.#listener;
    const { iterations } = listener;
    for (;;) {
      const next = iterations.closed.shift();
      if (next) {
        if (iterations.closed.length === 0) this.#child.throttle?.(false);
        return { type: 'result', metrics: toWire(next.metrics), seconds: next.seconds, wantsSave: this.#canSave() };
      }
      if (this.#fault) throw this.#fault;
      if (!this.#exit) {
        this.#answer('');
        await this.#change();
      } else if (!listener.readFile()) {
        listener.flush();
        if (iterations.closed.length === 0) return this.#ending(this.#exit);
      }
    }
  }

  async save(dir: string): Promise<HostAnswer> {
    if (!this.#canSave()) return { type: 'saved', empty: true };
    this.#answer(dir);
    while (this.#listener.waitingAt === undefined && !this.#exit) await this.#change();
    // Only the next `ready` says that the checkpoint is whole: a script can exit with 0 from a trap in mid-save.
    if (this.#listener.waitingAt === undefined && this.#exit) return this.exited;
    await this.#child.share?.(dir);
    return { type: 'saved', empty: readdirSync(dir).length === 0 };
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    if (this.#exit) return;
    this.#child.kill('SIGTERM');
    const timer = setTimeout(() => this.kill(), STOP_GRACE_MS);
    await this.exited;
    clearTimeout(timer);
  }

  kill(): void {
    this.#stopping = true;
    this.#child.kill('SIGKILL');
  }

  /** The script waits, in the state of the result that was given last. */
  #canSave(): boolean {
    const { waitingAt, iterations } = this.#listener;
    return waitingAt !== undefined && iterations.closed.length === 0 && !iterations.isOpen && !this.#exit;
  }

  #answer(dir: string): void {
    const listener = this.#listener;
    if (listener.waitingAt === undefined) return;
    this.#control.answer(listener.waitingAt, dir);
    listener.waitingAt = undefined;
    listener.iterations.resume(performance.now());
  }

  #change(): Promise<void> {
    return new Promise((resolve) => (this.#wake = resolve));
  }

  #listen(read: () => void): void {
    if (this.#stopping) return;
    try {
      read();
    } catch (error) {
      this.#fault = error;
      this.kill();
    }
    const { iterations } = this.#listener;
    if (this.#listener.isFull) this.#child.throttle?.(true);
    if (iterations.isOpen && this.#settling?.count !== iterations.count) {
      clearTimeout(this.#settling?.timer);
      // Output that is already in the pipe is read first.
      const { count } = iterations;
      const settle = (): void =>
        this.#listen(() => iterations.marked || iterations.count > count || iterations.close());
      this.#settling = { count, timer: setTimeout(() => setImmediate(settle), SETTLE_MS) };
    }
    this.#wake?.();
  }

  async #ending(exit: Exit): Promise<HostAnswer> {
    if (exit.code !== 0) return this.exited;
    return { type: 'finished', metrics: toWire(this.#listener.iterations.loose) };
  }
}
