import type { Child, Exit, HostAnswer, Sink } from '../contract.ts';
import { pythonStacks, withShortDumps } from './python-stacks.ts';

const TAIL_BYTES = 3000;
/** A crash of Python prints far more than the tail, after its cause. */
const RECENT_BYTES = 64 * 1024;
const BACKLOG_BYTES = 1024 * 1024;
const HANG_TAIL_LENGTH = 1000;
/** The Python package begins each of its lines with a line break. These say nothing about a failure. */
const PROTOCOL_LINE = /^(?:(?:\[default\d+\]:)?\n)?(?:\[default\d+\]:)?tunelet:(?:exact|ready \d+|waiting \d+ \d+)\n/gm;

/** The latest chunks, with at least that many bytes where there were as many. */
class Chunks {
  readonly #chunks: Buffer[] = [];
  readonly #limit: number;
  #bytes = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  push(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#bytes += chunk.length;
    while (this.#bytes - (this.#chunks[0]?.length ?? 0) > this.#limit) this.#bytes -= this.#chunks.shift()?.length ?? 0;
  }

  take(): Buffer[] {
    this.#bytes = 0;
    return this.#chunks.splice(0);
  }

  toString(): string {
    return Buffer.concat(this.#chunks).toString();
  }
}

/** A process's output: its tail for error messages, and a bounded backlog for the time that no trial owns it. */
export class Output {
  #sink: Sink | undefined;
  readonly #recent = new Chunks(RECENT_BYTES);
  readonly #backlog = new Chunks(BACKLOG_BYTES);
  #sinceAbort: Chunks | undefined;

  write(chunk: Buffer): void {
    (this.#sinceAbort ?? this.#recent).push(chunk);
    if (this.#sink) this.#sink(chunk);
    else this.#backlog.push(chunk);
  }

  /** What another pod of the trial has printed. It goes to the sink alone. */
  forward(chunk: Buffer, rank: number): void {
    this.#sink?.(chunk, rank);
  }

  pipe(sink: Sink | undefined): void {
    this.#sink = sink;
    if (!sink) return;
    for (const chunk of this.#backlog.take()) sink(chunk);
  }

  /** More than `tail`, and as it was printed. */
  get recent(): string {
    return this.#recent.toString();
  }

  get tail(): string {
    return Buffer.from(withShortDumps(this.recent.replace(PROTOCOL_LINE, '')))
      .subarray(-TAIL_BYTES)
      .toString();
  }

  /** Kills the child whose output this is. Resolves with its Python stacks, or else with what it last printed. */
  async abort(child: Child): Promise<string> {
    const printed = new Chunks(BACKLOG_BYTES);
    this.#sinceAbort = printed;
    child.kill('SIGABRT');
    await child.exited;
    const tail = this.tail.trim().slice(-HANG_TAIL_LENGTH).toWellFormed();
    return (
      pythonStacks(printed.toString()) ||
      `It gave no stack. ${tail ? `It last printed:\n${tail}` : 'It printed nothing.'}`
    );
  }

  /** The answer for a process that has ended. One that never started has printed nothing, so this names it. */
  exited(exit: Exit, program: string | undefined): Extract<HostAnswer, { type: 'exited' }> {
    const solution = 'Check its name, that the image or this machine has it, and that it is executable.';
    const note = exit.error ? `Tried to run ${program}. ${solution}\n` : '';
    return { type: 'exited', exit, output: note + this.tail };
  }

  /** So that one trial's error does not quote another's output. */
  forgetTail(): void {
    this.#recent.take();
  }
}
