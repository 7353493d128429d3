import type { Cause } from '../../reasons/table.ts';
import type { Notice } from '../protocol/notices.ts';
import { clip } from './outcomes.ts';

const MAX_WARNINGS = 256;

type Warning = Cause<'warning'> & { trial?: number };

/** Sends a runner's notices to the operator. While the operator is disconnected, only warnings are kept for later. */
export class Notifier {
  readonly #warned = new Set<string>();
  readonly #unsentWarnings: Notice[] = [];
  #send: ((notice: Notice) => void) | undefined;

  get connected(): boolean {
    return this.#send !== undefined;
  }

  connect(send: (notice: Notice) => void, hello: Notice): void {
    this.#send = send;
    send(hello);
    for (const warning of this.#unsentWarnings.splice(0)) send(warning);
  }

  disconnect(): void {
    this.#send = undefined;
  }

  send(notice: Notice): void {
    this.#send?.(notice);
  }

  /** Warns once for each reason and `key`. */
  warn(warning: Warning, key = warning.message): void {
    const id = `${warning.reason}/${key}`;
    if (this.#warned.has(id) || this.#warned.size >= MAX_WARNINGS) return;
    this.#warned.add(id);
    const notice: Notice = { type: 'warning', ...warning, message: clip(warning.message) };
    if (this.#send) this.#send(notice);
    else this.#unsentWarnings.push(notice);
  }
}
