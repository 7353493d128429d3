import type { HostRequest } from '../../../protocol/host.ts';
import type { Host, HostAnswer, Sink } from '../../contract.ts';
import { Output } from '../output.ts';
import { Refusal } from './exact.ts';
import { type CommandOptions, CommandRun } from './run.ts';

const OK = { type: 'ok' } as const;

/** Makes a command look like a host. It has no process until `start`, and runs the command again at each `start`. */
export class CommandHost implements Host {
  readonly ready = Promise.resolve<HostAnswer>({
    type: 'loaded',
    kind: 'command',
    canSave: true,
    canReset: true,
    canExport: false,
  });
  readonly exited: Promise<HostAnswer>;
  readonly #options: CommandOptions;
  readonly #output = new Output();
  readonly #closing = Promise.withResolvers<void>();
  #closed = false;
  #run: CommandRun | undefined;

  constructor(options: CommandOptions) {
    this.#options = options;
    this.exited = this.#closing.promise.then(
      () => this.#run?.exited ?? { type: 'exited', exit: { code: 0 }, output: '' },
    );
  }

  async call(request: HostRequest): Promise<HostAnswer> {
    try {
      const answer = this.#closed ? undefined : await this.#answer(request);
      if (answer?.type === 'exited') this.kill();
      return answer && !this.#closed ? answer : this.exited;
    } catch (error) {
      this.kill();
      const { message, code } = error as NodeJS.ErrnoException;
      if (error instanceof Refusal) return { type: 'failed', stage: 'reconfigure', message };
      // An error with an errno comes from the machine, and a retry may help. Any other comes from the spec or the
      // output.
      return { type: 'failed', stage: code ? 'call' : request.type === 'start' ? 'load' : 'result', message, code };
    }
  }

  kill(): void {
    this.#closed = true;
    this.#run?.kill();
    this.#closing.resolve();
  }

  async abort(): Promise<string> {
    const where = await this.#run?.abort();
    this.kill();
    return where ?? '';
  }

  pipe(sink: Sink | undefined): void {
    this.#output.pipe(sink);
  }

  async #answer(request: HostRequest): Promise<HostAnswer | undefined> {
    switch (request.type) {
      case 'start':
        await this.#run?.stop();
        this.#output.forgetTail();
        if (!this.#closed) this.#run = new CommandRun(this.#options, request, this.#output);
        return OK;
      case 'step':
        return this.#started().step();
      case 'save':
        return this.#started().save(request.dir);
      case 'export':
        throw new Error('a command cannot export a model');
      case 'end':
        await this.#run?.stop();
        return OK;
      case 'exit':
        await this.#run?.stop();
        this.kill();
        return undefined;
    }
  }

  #started(): CommandRun {
    if (!this.#run) throw new Error('the command has not been started');
    return this.#run;
  }
}
