import type { Source } from './contract.ts';
import { LiveRun } from './live-run.ts';

/** An experiment that no page has asked for in so long is closed, and its helper pod deleted. */
const IDLE_MS = 90_000;

export class OpenRuns {
  readonly #open: (id: string) => Promise<Source>;
  readonly #entries = new Map<string, { run: Promise<LiveRun>; timer: NodeJS.Timeout }>();

  constructor(open: (id: string) => Promise<Source>) {
    this.#open = open;
  }

  async get(id: string): Promise<LiveRun> {
    const entry = this.#entries.get(id) ?? {
      run: this.#open(id).then((source) => new LiveRun(source)),
      timer: setTimeout(() => this.close(id), IDLE_MS).unref(),
    };
    this.#entries.set(id, entry);
    entry.timer.refresh();
    return entry.run.catch(async (error) => {
      await this.close(id);
      throw error;
    });
  }

  /** The next request opens it again, with the kubeconfig as it is then. */
  async close(id: string): Promise<void> {
    const entry = this.#entries.get(id);
    this.#entries.delete(id);
    clearTimeout(entry?.timer);
    // One that never opened has nothing to close, and a helper pod that cannot be deleted ends by itself.
    await entry?.run.then(({ source }) => source.close()).catch(() => {});
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.#entries.keys()].map((id) => this.close(id)));
  }
}
