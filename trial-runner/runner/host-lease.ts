import type { HostReply, HostRequest, Start } from '../protocol/host.ts';
import { logDir, sharedDir } from '../protocol/layout.ts';
import type { Assignment, Settings } from '../protocol/orders.ts';
import type { Host, HostAnswer, RunnerOptions, Sink } from './contract.ts';
import { trialEnvironment } from './environment.ts';
import type { HostPool } from './host-pool.ts';
import { configText } from './hosts/index.ts';
import { errorText, OutcomeError, outcomeOf, outcomeOfAnswer } from './outcomes.ts';
import { SilenceTimer } from './silence.ts';

export type Loaded = Extract<HostReply, { type: 'loaded' }>;
type Reply<Type> = Extract<HostReply, { type: Type }>;

/** `config` is the one that the checkpoint was trained with. */
export type CheckpointToLoad = NonNullable<Start['restore']> & { config: string };

export const CLEAN_UP = 'clean-up';
const DECLINED: HostAnswer = { type: 'declined' };
const NEEDS_RESET =
  'reconfigure: AfterLoad needs a class whose resetConfig (reset_config in Python) takes the new config and returns true.';

export function configOf(settings: Settings, assignment: Assignment): string {
  try {
    return configText(settings, settings.trainable.style ? {} : assignment.parameters);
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
  const { name, seed, trial, parameters, chosen = [], pace } = assignment;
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
    ...(settings.trainable.style && {
      optuna: { values: parameters, chosen, objectives: settings.objectives, hasScheduler: pace !== undefined },
    }),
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
  /** Why the host was aborted, and where it was. */
  #hang: Promise<string> | undefined;

  constructor(pool: HostPool, settings: Settings, options: RunnerOptions) {
    this.#pool = pool;
    this.#settings = settings;
    this.#options = options;
  }

  get killed(): boolean {
    return this.#killed;
  }

  async open(sink: Sink | undefined, startFor: (loaded: Loaded) => Start): Promise<Loaded> {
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
    const answer = await this.#await(request.type, this.#host.call(request));
    if (expected.includes(answer.type as Type)) return answer as Reply<Type>;
    this.#healthy = false;
    throw this.#errorOf(answer);
  }

  kill(): void {
    this.#killed = true;
    this.#host?.kill();
  }

  /** Kills a host that hangs. The call that waits for it throws `TimedOut`, with `why` and the host's stack. */
  abort(why: string): void {
    if (this.#killed) return;
    this.#killed = true;
    this.#hang = this.#host?.abort().then((where) => `${why}\n${where}`.trimEnd());
  }

  /** Resolves when the slot is free. */
  async close(): Promise<void> {
    if (this.#host) await this.silence.during(CLEAN_UP, this.#release(this.#host));
  }

  async #release(host: Host): Promise<void> {
    await this.#hang;
    await host.ready;
    let kept = false;
    if (this.#healthy && !this.#killed) {
      const ended = (await this.#pool.cleanUp(host, { type: 'end' })).type === 'ok';
      kept = ended && this.#reusable && !this.#killed && this.#pool.keep(host, this.#settings);
    }
    if (!kept) await this.#pool.retire(host);
    host.pipe(undefined);
    this.#host = undefined;
  }

  async #begin(host: Host, used: boolean, sink: Sink | undefined, startFor: (loaded: Loaded) => Start) {
    this.#host = host;
    host.pipe((chunk, rank) => {
      this.silence.onOutput();
      sink?.(chunk, rank);
    });
    const loaded = await this.#await('start-up', host.ready);
    if (loaded.type !== 'loaded') throw this.#errorOf(loaded);
    const isClass = loaded.kind === 'class';
    const keepsWeights = isClass && this.#settings.trainable.reconfigure === 'AfterLoad';
    if (keepsWeights && !loaded.canReset) throw new OutcomeError(outcomeOf('CannotReconfigure', NEEDS_RESET));
    this.#reusable = this.#settings.reuse === 'Process' && (isClass ? loaded.canReset : loaded.kind === 'function');
    const start = startFor(loaded);
    // Where `resetConfig` keeps the weights, only a checkpoint can replace the last trial's.
    const mayKeepWeights = keepsWeights || (isClass && this.#settings.population);
    if (used && mayKeepWeights && !start.restore) return { loaded, answer: DECLINED };
    // A function or a command gets its config and its checkpoint together, and applies them in its own order.
    const request = isClass ? start : { ...start, donorConfig: undefined };
    const answer = await this.#await(start.restore ? 'load' : 'start-up', host.call(request));
    this.#healthy = answer.type === 'ok';
    return { loaded, answer };
  }

  async #await(what: string, awaited: Promise<HostAnswer>): Promise<HostAnswer> {
    const answer = await this.silence.during(what, awaited);
    if (this.#hang) throw new OutcomeError(outcomeOf('TimedOut', await this.#hang));
    return answer;
  }

  #errorOf(answer: HostAnswer): OutcomeError {
    const { root, trainable } = this.#settings;
    const program = (trainable.interpreter ?? trainable.command)?.[0] ?? (trainable.python ? 'python3' : 'node');
    return new OutcomeError(outcomeOfAnswer(answer, { root, program, memoryLimit: this.#options.memoryLimit }));
  }
}
