import type { Exit, HostAnswer } from '../contract.ts';

const TAIL_BYTES = 3000;
const BACKLOG_BYTES = 1024 * 1024;

type Sink = (chunk: Buffer) => void;

/** A process's output: its tail for error messages, and a bounded backlog for the time that no trial owns it. */
export class Output {
  #sink: Sink | undefined;
  #tail: Buffer = Buffer.alloc(0);
  #backlog: Buffer[] = [];
  #backlogBytes = 0;

  write(chunk: Buffer): void {
    this.#tail = Buffer.concat([this.#tail, chunk.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES);
    if (this.#sink) {
      this.#sink(chunk);
      return;
    }
    this.#backlog.push(chunk);
    this.#backlogBytes += chunk.length;
    while (this.#backlogBytes > BACKLOG_BYTES) this.#backlogBytes -= this.#backlog.shift()?.length ?? 0;
  }

  pipe(sink: Sink | undefined): void {
    this.#sink = sink;
    if (!sink) return;
    for (const chunk of this.#backlog.splice(0)) sink(chunk);
    this.#backlogBytes = 0;
  }

  /** The answer for a process that has ended. One that never started has printed nothing, so this names it. */
  exited(exit: Exit, program: string | undefined): HostAnswer {
    const solution = 'Check its name, that the image or this machine has it, and that it is executable.';
    const note = exit.error ? `Tried to run ${program}. ${solution}\n` : '';
    return { type: 'exited', exit, output: note + this.#tail.toString() };
  }

  /** So that one trial's error does not quote another's output. */
  forgetTail(): void {
    this.#tail = Buffer.alloc(0);
  }
}
