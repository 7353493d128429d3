import type { HostReply, HostRequest, Start } from '../protocol/host.ts';
import { logDir, sharedDir } from '../protocol/layout.ts';
import type { Assignment, Settings } from '../protocol/orders.ts';
import type { Host, HostAnswer, RunnerOptions } from './contract.ts';
import { trialEnvironment } from './environment.ts';
import { DEFAULT_GRACE_SECONDS, type HostPool } from './host-pool.ts';
import { configText } from './hosts/index.ts';
import { errorText, OutcomeError, outcomeOf, outcomeOfAnswer } from './outcomes.ts';
import { SilenceTimer } from './silence.ts';

export type Loaded = Extract<HostReply, { type: 'loaded' }>;
type Reply<Type> = Extract<HostReply, { type: Type }>;

/** `config` is the one that the checkpoint was trained with. */
export type CheckpointToLoad = NonNullable<Start['restore']> & { config: string };

const DECLINED: HostAnswer = { type: 'declined' };
const NEEDS_RESET =
  'reconfigure: AfterLoad needs a class whose resetConfig (reset_config in Python) takes the new config and returns true.';

export function configOf(settings: Settings, assignment: Assignment): string {
  try {
    return configText(settings, assignment.parameters);
  } catch (error) {
    throw new OutcomeError(outcomeOf('LoadError', `The trial's config cannot be built: ${errorText(error)}`));
  }
}

export function startRequest(
  settings: Settings,
  assignment: Assignment,
  config: string,
  checkpoint?: CheckpointToLoad,
): Start {
  const { root } = settings;
  const { name, seed, trial } = assignment;
  const reconfigures = settings.trainable.reconfigure === 'AfterLoad' && checkpoint && checkpoint.config !== config;
  return {
    type: 'start',
    config,
    context: { trialId: name, seed, logDir: logDir(root, trial), sharedDir: sharedDir(root) },
    ...trialEnvironment(settings, assignment, checkpoint?.iteration ?? 0),
    ...(checkpoint && {
      restore: { dir: checkpoint.dir, iteration: checkpoint.iteration, totalSeconds: checkpoint.totalSeconds },
    }),
    ...(reconfigures && { donorConfig: checkpoint.config }),
  };
}

/**
 * One trial's use of one host, from taking it out of the pool to returning it. Its calls throw an OutcomeError when the
 * host fails.
 */
export class HostLease {
  readonly silence = new SilenceTimer();
  readonly #pool: HostPool;
  readonly #settings: Settings;
  readonly #options: RunnerOptions;
  #host: Host | undefined;
  #reusable = false;
  /** The host has started this trial, and has answered correctly ever since. */
  #healthy = false;
  #killed = false;

  constructor(pool: HostPool, settings: Settings, options: RunnerOptions) {
    this.#pool = pool;
    this.#settings = settings;
    this.#options = options;
  }

  get killed(): boolean {
    return this.#killed;
  }

  async open(sink: ((chunk: Buffer) => void) | undefined, startFor: (loaded: Loaded) => Start): Promise<Loaded> {
    const used = this.#pool.takeUsed();
    if (used) {
      const { loaded, answer } = await this.#begin(used, true, sink, startFor);
      if (answer.type === 'ok') return loaded;
      // It may also have died while it was idle, which is not this trial's failure.
      if (this.#killed || (answer.type !== 'declined' && answer.type !== 'exited')) throw this.#errorOf(answer);
      await this.#pool.retire(used);
      if (this.#killed) throw this.#errorOf(answer);
    }
    const { loaded, answer } = await this.#begin(this.#pool.takeFresh(this.#settings), false, sink, (loaded) => {
      if (used || !this.#reusable) this.#pool.addSpare(this.#settings);
      return startFor(loaded);
    });
    if (answer.type === 'ok') return loaded;
    throw answer.type === 'declined'
      ? new OutcomeError(outcomeOf('CannotReconfigure', NEEDS_RESET))
      : this.#errorOf(answer);
  }

  async call<Type extends HostReply['type']>(request: HostRequest, ...expected: Type[]): Promise<Reply<Type>> {
    if (!this.#host) throw new Error(`there is no host for the request "${request.type}"`);
    const answer = await this.silence.during(request.type, this.#host.call(request));
    if (expected.includes(answer.type as Type)) return answer as Reply<Type>;
    this.#healthy = false;
    throw this.#errorOf(answer);
  }

  kill(): void {
    this.#killed = true;
    this.#host?.kill();
  }

  /** Resolves when the slot is free. */
  async close(): Promise<void> {
    const host = this.#host;
    if (!host) return;
    await host.ready;
    let kept = false;
    if (this.#healthy && !this.#killed) {
      const timer = setTimeout(() => this.kill(), 1000 * (this.#options.graceSeconds ?? DEFAULT_GRACE_SECONDS));
      const ended = (await host.call({ type: 'end' })).type === 'ok';
      clearTimeout(timer);
      kept = ended && this.#reusable && !this.#killed && this.#pool.keep(host, this.#settings);
    }
    if (!kept) await this.#pool.retire(host);
    host.pipe(undefined);
    this.#host = undefined;
  }

  async #begin(host: Host, used: boolean, sink: Parameters<Host['pipe']>[0], startFor: (loaded: Loaded) => Start) {
    this.#host = host;
    host.pipe(sink);
    const loaded = await this.silence.during('start-up', host.ready);
    if (loaded.type !== 'loaded') throw this.#errorOf(loaded);
    const isClass = loaded.kind === 'class';
    const keepsWeights = isClass && this.#settings.trainable.reconfigure === 'AfterLoad';
    if (keepsWeights && !loaded.canReset) throw new OutcomeError(outcomeOf('CannotReconfigure', NEEDS_RESET));
    this.#reusable = this.#settings.reuse === 'Process' && (isClass ? loaded.canReset : loaded.kind === 'function');
    const start = startFor(loaded);
    // Under AfterLoad `resetConfig` keeps the weights, so only a checkpoint can replace the last trial's.
    if (used && keepsWeights && !start.restore) return { loaded, answer: DECLINED };
    // A function or a command gets its config and its checkpoint together, and applies them in its own order.
    const request = isClass ? start : { ...start, donorConfig: undefined };
    const answer = await this.silence.during('start-up', host.call(request));
    this.#healthy = answer.type === 'ok';
    return { loaded, answer };
  }

  #errorOf(answer: HostAnswer): OutcomeError {
    const { root, trainable } = this.#settings;
    const program = (trainable.interpreter ?? trainable.command)?.[0] ?? (trainable.python ? 'python3' : 'node');
    return new OutcomeError(outcomeOfAnswer(answer, { root, program, memoryLimit: this.#options.memoryLimit }));
  }
}
