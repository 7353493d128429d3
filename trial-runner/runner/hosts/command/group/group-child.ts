import type {
  Child,
  Exit,
  Group,
  HostAnswer,
  KillSignal,
  PeerChild,
  Spawner,
  SpawnRequest,
  Surroundings,
} from '../../../contract.ts';
import type { Environment } from '../../../environment.ts';
import type { ManagedChild } from '../../child.ts';
import { LineReader } from '../../lines.ts';
import { Output } from '../../output.ts';
import { exactLine, Refusal } from '../exact.ts';
import type { Warn } from '../reading.ts';
import { type Failure, failureOf, firstCause, ownException } from './first-cause.ts';
import { haveMet } from './rendezvous.ts';
import { type Ranks, Shards } from './shards.ts';
import { LOOPBACK } from './variables.ts';

const LINE_BYTES = 64 * 1024;

const WAIT_SECONDS = {
  /** For the rank whose failure another has only followed. */
  cause: 10,
  /** For the other pods' commands, once rank 0's has ended well. */
  exit: 60,
};

export interface GroupChildOptions {
  group: Group;
  spawn: Spawner;
  /** Rank 0's, with `output` as where its `onOutput` writes. */
  request: SpawnRequest;
  output: Output;
  environmentOf(rank: number): Environment;
  surroundings: Surroundings;
  sharedDir: string;
  onRefusal(refusal: Refusal): void;
  warn: Warn;
}

interface Member {
  child: PeerChild & Partial<ManagedChild>;
  output: Output;
  exit?: Exit;
}

/** The command in each pod of a trial, as one child: it ends when all have, with the first cause. */
export class GroupChild implements Child, Ranks {
  readonly exited: Promise<Exit>;
  readonly members: Member[];
  readonly shards: Shards;
  readonly #options: GroupChildOptions;
  readonly #failures: Failure[] = [];
  #isKilled = false;
  #hasResult = false;
  #killTimer: NodeJS.Timeout | undefined;

  constructor(options: GroupChildOptions) {
    const { group, spawn } = options;
    this.#options = options;
    this.shards = new Shards(this, group.addresses.length, options.sharedDir, options.warn);
    this.members = [spawn, ...group.peers].map((start, rank) => this.#start(start, rank));
    const exits = this.members.map(({ child }, rank) => child.exited.then((exit) => this.#onExit(rank, exit)));
    this.exited = Promise.all(exits).then(() => {
      clearTimeout(this.#killTimer);
      return firstCause(this.#failures) ?? { ...this.members[0]?.exit };
    });
  }

  /** A rank has failed, or all are being killed. */
  get isEnding(): boolean {
    return this.#isKilled || this.#failures.length > 0;
  }

  /** The answer for what `exited` gave: with that pod's output, and before it what its tail would hide. */
  answerFor(exit: Exit & Partial<Failure>, program: string | undefined): HostAnswer {
    const { output } = this.members[exit.rank ?? 0] as Member;
    const answer = output.exited(exit, program);
    const exception = ownException(output.recent);
    const quit = exit.followsAnother ? this.members.findIndex((member) => member.exit?.code === 0) : -1;
    const notes = [
      ...(quit < 0 ? [] : [`It had lost the command in pod ${quit}, which exited with code 0.`]),
      ...(exception && !answer.output.includes(exception) ? [exception, '[...]'] : []),
    ];
    return { ...answer, output: [...notes, answer.output].join('\n') };
  }

  kill(signal: KillSignal): void {
    this.#isKilled = true;
    for (const { child } of this.members) child.kill(signal);
    this.shards.wake();
  }

  /** Kills every rank, and resolves with where each was. */
  async abort(): Promise<string> {
    this.#isKilled = true;
    const places = await Promise.all(this.members.map(({ child, output }) => output.abort(child)));
    const ranksAt = Map.groupBy(places.keys(), (rank) => places[rank]);
    return [...ranksAt].map(([place, ranks]) => `Pod ${ranks.join(', ')}: ${place}`).join('\n');
  }

  throttle(paused: boolean): void {
    this.members[0]?.child.throttle?.(paused);
  }

  async share(dir: string): Promise<void> {
    await this.members[0]?.child.share?.(dir);
  }

  answer(number: number, dir: string): void {
    for (const { child } of this.members) child.answer?.(number, dir);
  }

  /** By rank 0's first result, ranks that train together have met at the master's port. */
  onResult(): void {
    const { port, addresses } = this.#options.group;
    if (!this.#hasResult && haveMet(port, addresses[0] === LOOPBACK) === false) {
      const problem = `no rank has connected to MASTER_ADDR and MASTER_PORT (${addresses[0]}, ${port}), so each of the ${this.members.length} pods may be training alone.`;
      const solution = 'Start the script with torchrun, or call init_process_group without an address of its own.';
      this.#options.warn('RanksApart', 'apart', `${problem} ${solution}`);
    }
    this.#hasResult = true;
  }

  blame(rank: number, exit: Exit): void {
    this.#fail(failureOf(rank, exit, ''));
  }

  #start(start: Group['peers'][number], rank: number): Member {
    const { request, environmentOf, surroundings } = this.#options;
    const { env, defaults } = environmentOf(rank);
    const output = rank === 0 ? this.#options.output : new Output();
    if (rank > 0) output.pipe((chunk) => this.#options.output.forward(chunk, rank));
    const lines = { stdout: new LineReader(LINE_BYTES), stderr: new LineReader(LINE_BYTES) };
    const onOutput: SpawnRequest['onOutput'] = (chunk, stream) => {
      for (const line of lines[stream].push(chunk)) if (line?.includes('tunelet:')) this.#onLine(rank, line);
      if (rank === 0) request.onOutput(chunk, stream);
      else output.write(chunk);
    };
    const own = { env: { ...request.env, ...env }, defaults: { ...request.defaults, ...defaults }, onOutput };
    return { child: start({ ...request, ...own }, surroundings), output };
  }

  #onLine(rank: number, line: string): void {
    this.shards.onLine(rank, line);
    // Every rank refuses alike, and rank 0 may be killed before it has said so.
    if (rank === 0 || !/tunelet:refuse ".*"$/.test(line)) return;
    try {
      const exact = exactLine(line);
      if (exact?.type === 'refuse') this.#options.onRefusal(new Refusal(exact.message));
    } catch {
      // Other output is in the line. The rank's exit still ends the attempt.
    }
  }

  #onExit(rank: number, exit: Exit): void {
    const member = this.members[rank] as Member;
    member.exit = exit;
    this.shards.wake();
    if (exit.lost || (exit.code !== 0 && !this.#isKilled)) this.#fail(failureOf(rank, exit, member.output.recent));
    else if (rank === 0 && !this.isEnding) this.#killAfter(WAIT_SECONDS.exit, () => this.#warnOfLingering());
  }

  #fail(failure: Failure): void {
    this.#failures.push(failure);
    if (!failure.followsAnother) this.kill('SIGKILL');
    else if (this.#failures.length === 1) this.#killAfter(WAIT_SECONDS.cause);
  }

  #killAfter(seconds: number, before?: () => void): void {
    clearTimeout(this.#killTimer);
    this.#killTimer = setTimeout(() => {
      before?.();
      this.kill('SIGKILL');
    }, 1000 * seconds);
  }

  #warnOfLingering(): void {
    const rank = this.members.findIndex(({ exit }) => !exit);
    const problem = `the command in pod ${rank} was still running ${WAIT_SECONDS.exit} s after that in pod 0 had ended, and was killed.`;
    this.#options.warn('RankBehind', 'exit', `${problem} If it was still saving, end the script with a barrier.`);
  }
}
