import type { Cause } from '../../reasons/table.ts';
import type { Command } from './contract.ts';

/** The commands of one decision, until the driver takes them. */
export class Outbox {
  readonly #commands: Command[] = [];
  #lastId = 0;

  get size(): number {
    return this.#commands.length;
  }

  add(command: Command): void {
    this.#commands.push(command);
  }

  event(level: 'Normal' | 'Warning', cause: Cause): void {
    this.add({ type: 'event', level, cause });
  }

  /** Returns the id with which the answer will come. */
  suggest(request: Extract<Command, { type: 'suggest' }>['request']): number {
    this.add({ type: 'suggest', id: ++this.#lastId, request });
    return this.#lastId;
  }

  take(): Command[] {
    return this.#commands.splice(0);
  }
}
