import { readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { MAX_RESULT_BYTES, type Start } from '../../../protocol/host.ts';
import type { Settings } from '../../../protocol/orders.ts';
import type { Child, Exit, Group, HostAnswer, Spawner, SpawnRequest } from '../../contract.ts';
import { valueOfNumber } from '../../flatten.ts';
import { listFiles } from '../../manifest.ts';
import type { Notifier } from '../../notifier.ts';
import type { ManagedChild } from '../child.ts';
import type { Output } from '../output.ts';
import { ControlFolder, newControlDir } from './control.ts';
import { GroupChild } from './group/group-child.ts';
import { rankEnvironment } from './group/variables.ts';
import { locate } from './logged/file-set.ts';
import type { LineMetrics } from './metric-line.ts';
import { OutputParser, type ParserOptions } from './output-parser.ts';
import { expandCommand } from './placeholders.ts';
import { TORCHRUN_DEFAULTS } from './ranks.ts';
import { sweepArguments, sweepConfig } from './sweep-arguments.ts';

/** How long an iteration stays open for the metrics that follow its objective. */
const OPEN_ITERATION_MS = 100;
const FILE_POLL_MS = 50;
/** Without files, a poll only releases results that were held. */
const IDLE_POLL_MS = 500;
/** From SIGTERM to SIGKILL. */
const STOP_GRACE_MS = 5000;

export interface CommandOptions {
  spawn: Spawner;
  group?: Group;
  settings: Settings;
  runDir: string;
  hostsDir: string;
  env: Record<string, string>;
  defaults: Record<string, string>;
  warn: Notifier['warn'];
}

/** Where `metrics.file` and `metrics.tensorboard` are for one trial. */
function placesOf(
  metrics: Settings['metrics'],
  logDir: string,
  expand: (text: string) => string | undefined,
): ParserOptions {
  const { file, tensorboard } = metrics ?? {};
  const folder = typeof tensorboard === 'string' ? expand(tensorboard) : tensorboard ? '' : undefined;
  return {
    file: file ? locate(file, logDir, expand) : undefined,
    events: folder === undefined ? undefined : resolve(logDir, folder),
  };
}

function toWire(metrics: LineMetrics): Record<string, unknown> {
  // A few finite numbers need no conversion, and cannot come near the limit.
  if (metrics.size < 256 && metrics.values().every(Number.isFinite)) return Object.fromEntries(metrics);
  const text = JSON.stringify(Object.fromEntries(metrics), (_, value) =>
    typeof value === 'number' ? valueOfNumber(value) : value,
  );
  if (Buffer.byteLength(text) > MAX_RESULT_BYTES) throw new Error("an iteration's metrics are over the limit of 1 MiB");
  return JSON.parse(text);
}

/** One run of a command, for one attempt. */
export class CommandRun {
  readonly exited: Promise<HostAnswer>;
  readonly #parser: OutputParser;
  readonly #control: ControlFolder;
  readonly #child: Child & Partial<ManagedChild>;
  /** The same as `#child`, in a trial over several pods. */
  readonly #group: GroupChild | undefined;
  readonly #output: Output;
  /** `budget.stepTimeout`, which the wait for the other ranks must not use up. */
  readonly #stepLimit: number;
  #exit: Exit | undefined;
  /** The `ready` at which the other ranks have not arrived. */
  #missedReady: number | undefined;
  /** Why the output is no longer read. */
  #parseError: unknown;
  #stopping = false;
  #closeTimer: { count: number; timer: NodeJS.Timeout } | undefined;
  #wake: (() => void) | undefined;

  constructor(options: CommandOptions, start: Start, output: Output) {
    const { spawn, settings, runDir, hostsDir, env, defaults, warn } = options;
    const { trialId, logDir, sharedDir, seed } = start.context;
    const resumeFrom = start.restore?.dir;
    const trial = { name: trialId, dir: logDir, seed, resumeFrom };
    const values = { sharedDir, experimentName: settings.experiment.name, config: start.config, trial };
    const { command = [], interpreter = [], framework } = settings.trainable;
    const words = expandCommand(command, values);
    const places = placesOf(settings.metrics, logDir, (text) => expandCommand([text], values)[0]);
    this.#parser = new OutputParser(settings, {
      ...{ ...places, logDir, config: start.config, resumes: resumeFrom !== undefined, framework },
      warn: (reason, key, message) => warn({ reason, message: `${trialId}: ${message}` }, key),
    });
    const config = framework === 'wandb' ? sweepConfig(start.config) : start.config;
    this.#control = new ControlFolder(newControlDir(runDir), config);
    const { configFile } = this.#control;
    const filled = (word: string): string[] =>
      (framework === 'wandb' && sweepArguments(word, config, configFile)) || [word];
    const argv = [...interpreter, ...words.flatMap(filled)];
    const variables = {
      ...(framework && { TUNELET_FRAMEWORK: framework, TUNELET_STARTUP: 'tunelet._frameworks' }),
      TUNELET_CONFIG: configFile,
      TUNELET_CONTROL_DIR: this.#control.path,
      TUNELET_RESUME_FROM: resumeFrom ?? '',
      TUNELET_ITERATION: String(start.restore?.iteration ?? 0),
    };
    const request: SpawnRequest = {
      argv,
      env: { ...env, ...start.env, ...variables },
      defaults: { ...TORCHRUN_DEFAULTS, ...defaults, ...start.defaults },
      ...(framework && { prefixes: { PYTHONPATH: join(hostsDir, 'python', 'startup') } }),
      onOutput: (chunk, stream) => {
        output.write(chunk);
        this.#feedParser(() => this.#parser.onOutput(chunk, stream));
      },
    };
    this.#output = output;
    this.#stepLimit = settings.stepTimeout?.seconds ?? Infinity;
    this.#group = options.group && this.#startGroup(options, options.group, { start, request, config });
    this.#child = this.#group ?? spawn(request);
    const pollMs = places.file || places.events ? FILE_POLL_MS : IDLE_POLL_MS;
    const poll = setInterval(() => this.#feedParser(() => this.#parser.poll()), pollMs);
    this.exited = this.#child.exited.then((exit) => {
      clearInterval(poll);
      clearTimeout(this.#closeTimer?.timer);
      this.#control.remove();
      this.#exit = exit;
      this.#wake?.();
      return this.#group?.answerFor(exit, argv[0]) ?? output.exited(exit, argv[0]);
    });
  }

  async step(): Promise<HostAnswer> {
    const parser = this.#parser;
    const { iterations } = parser;
    for (;;) {
      const next = iterations.takeClosed();
      if (next) {
        if (iterations.closed.length === 0) this.#child.throttle?.(false);
        this.#group?.onResult();
        const { waitingAt = 0 } = parser;
        if (this.#group && this.#canSave()) {
          const mostSeconds = (this.#stepLimit - next.seconds) / 2;
          if (!(await this.#group.shards.gather(waitingAt, next.seconds, mostSeconds))) this.#missedReady = waitingAt;
          // The next attempt gives this result again, and can save it.
          if (this.#group.isEnding) return this.exited;
        }
        const result = { metrics: toWire(next.metrics), seconds: next.seconds, wantsSave: this.#canSave() };
        return { type: 'result', ...result, ...(!parser.hasWaited && { plain: true }) };
      }
      if (this.#parseError) throw this.#parseError;
      if (!this.#exit) {
        this.#answer('');
        await this.#waitForChange();
      } else if (!parser.readFile()) {
        parser.flush(this.#exit.code !== 0);
        if (iterations.closed.length === 0) return this.#lastAnswer(this.#exit);
      }
    }
  }

  async save(dir: string): Promise<HostAnswer> {
    if (!this.#canSave()) return { type: 'saved', empty: true };
    const { waitingAt: number = 0 } = this.#parser;
    this.#answer(dir);
    while (this.#parser.waitingAt === undefined && !this.#exit) await this.#waitForChange();
    // Only the next `ready` says that the checkpoint is complete: a script can exit with 0 from a trap in mid-save.
    if (this.#parser.waitingAt === undefined && this.#exit) return this.exited;
    if (this.#group && !(await this.#group.shards.awaitAll(number, dir))) return this.exited;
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

  abort(): Promise<string> {
    this.#stopping = true;
    return this.#group?.abort() ?? this.#output.abort(this.#child);
  }

  #startGroup(
    { spawn, settings, env, hostsDir, warn }: CommandOptions,
    group: Group,
    { start, request, config }: { start: Start; request: SpawnRequest; config: string },
  ): GroupChild {
    const { trialId, logDir, sharedDir } = start.context;
    const pod = { framework: settings.trainable.framework, gpus: Number(env.TUNELET_GPUS ?? 0), hostsDir };
    const checkpoint = start.restore && { dir: start.restore.dir, files: listFiles(start.restore.dir) };
    return new GroupChild({
      ...{ group, spawn, request, sharedDir, output: this.#output },
      environmentOf: (rank) => rankEnvironment(group, rank, pod),
      surroundings: { controlDir: this.#control.path, config, folders: [logDir, sharedDir], checkpoint },
      onRefusal: (refusal) => {
        this.#parseError ??= refusal;
        this.kill();
      },
      warn: (reason, key, message) => warn({ reason, message: `${trialId}: ${message}` }, key),
    });
  }

  /** The script is waiting, and its state is that of the result that was returned last. */
  #canSave(): boolean {
    const { waitingAt, iterations } = this.#parser;
    if (waitingAt === this.#missedReady) return false;
    return waitingAt !== undefined && iterations.closed.length === 0 && !iterations.isOpen && !this.#exit;
  }

  #answer(dir: string): void {
    const parser = this.#parser;
    if (parser.waitingAt === undefined) return;
    this.#control.answer(parser.waitingAt, dir);
    this.#group?.answer(parser.waitingAt, dir);
    parser.onAnswered();
  }

  #waitForChange(): Promise<void> {
    return new Promise((resolve) => (this.#wake = resolve));
  }

  #feedParser(read: () => void): void {
    if (this.#stopping) return;
    try {
      read();
    } catch (error) {
      this.#parseError = error;
      this.kill();
    }
    const { iterations } = this.#parser;
    if (this.#parser.isFull) this.#child.throttle?.(true);
    if (iterations.isOpen && this.#closeTimer?.count !== iterations.count) {
      clearTimeout(this.#closeTimer?.timer);
      // Output that is already in the pipe is read first.
      const { count } = iterations;
      const closeIfStillOpen = (): void => {
        if (iterations.count === count) iterations.closeByGuess();
      };
      const onTimeout = (): void => this.#feedParser(closeIfStillOpen);
      this.#closeTimer = { count, timer: setTimeout(() => setImmediate(onTimeout), OPEN_ITERATION_MS) };
    }
    this.#wake?.();
  }

  async #lastAnswer(exit: Exit): Promise<HostAnswer> {
    if (exit.code !== 0) return this.exited;
    const hint = this.#parser.hint();
    return { type: 'finished', metrics: toWire(this.#parser.iterations.unassigned), ...(hint && { hint }) };
  }
}
