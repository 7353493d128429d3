import type { ReportTrial } from '../data.ts';

/** A trial's stored object stands for its content, since a change replaces that. */
interface Sent {
  source: unknown;
  hasCurve: boolean;
  revision: number;
}

/** Knows in which revision each trial last changed, so that a page is sent only what it lacks. */
export class TrialChanges {
  readonly #sent = new Map<number, Sent>();
  #trials: ReportTrial[] = [];
  #revision = 0;

  get revision(): number {
    return this.#revision;
  }

  /** Starts a new revision. */
  set(trials: ReportTrial[], sourceOf: (number: number) => unknown): void {
    this.#revision++;
    this.#trials = trials;
    for (const { number, curve } of trials) {
      const [old, source, hasCurve] = [this.#sent.get(number), sourceOf(number), curve !== undefined];
      if (old?.source !== source || old?.hasCurve !== hasCurve)
        this.#sent.set(number, { source, hasCurve, revision: this.#revision });
    }
  }

  since(revision: number): { changed: ReportTrial[]; order: number[] } {
    const changed = this.#trials.filter(({ number }) => (this.#sent.get(number) as Sent).revision > revision);
    return { changed, order: this.#trials.map(({ number }) => number) };
  }
}
