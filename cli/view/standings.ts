import { scored } from '../../analysis/ranking.ts';
import type { Experiment } from '../../operator/api/experiment.ts';
import { bestFirst, type Scored } from '../../operator/api/objective.ts';
import { hasEnded, type Trial } from '../../operator/api/trial.ts';

/** Far more than a table shows, so that it is rare for so many to drop out that all trials have to be sorted. */
const KEPT_LEADERS = 256;

interface Entry extends Scored {
  finished: boolean;
  iteration: number;
  exploited: boolean;
}

/** What the leaderboard shows of all trials, updated as each one changes, so that a redraw reads only a few. */
export class Standings {
  readonly #experiment: Experiment;
  readonly #entries = new Map<number, Entry>();
  readonly #running = new Set<Entry>();
  /** The best entries, best first. No entry outside this list beats one in it. */
  #leaders: Entry[] = [];
  #finished = 0;
  #unfinishedIterations = 0;
  #exploited = 0;

  /** Only the experiment's first objective is used, which never changes. */
  constructor(experiment: Experiment) {
    this.#experiment = experiment;
  }

  get finished(): number {
    return this.#finished;
  }

  get unfinished(): number {
    return this.#entries.size - this.#finished;
  }

  /** The sum over the unfinished trials. */
  get unfinishedIterations(): number {
    return this.#unfinishedIterations;
  }

  get hasExploits(): boolean {
    return this.#exploited > 0;
  }

  update(trial: Trial): void {
    const { phase = 'Pending', iteration = 0, exploitCount = 0 } = trial.status ?? {};
    const entry = {
      ...scored(this.#experiment, trial),
      finished: hasEnded(phase),
      iteration,
      exploited: exploitCount > 0,
    };
    this.remove(entry.trial);
    const last = this.#leaders.at(-1);
    if (this.#leaders.length === this.#entries.size || (last && bestFirst(entry, last) < 0)) {
      const before = this.#leaders.findLastIndex((leader) => bestFirst(leader, entry) < 0);
      this.#leaders.splice(before + 1, 0, entry);
      this.#leaders.splice(KEPT_LEADERS);
    }
    this.#entries.set(entry.trial, entry);
    if (phase === 'Running') this.#running.add(entry);
    this.#count(entry, 1);
  }

  remove(trial: number): void {
    const entry = this.#entries.get(trial);
    if (!entry) return;
    const place = this.#leaders.indexOf(entry);
    if (place >= 0) this.#leaders.splice(place, 1);
    this.#entries.delete(trial);
    this.#running.delete(entry);
    this.#count(entry, -1);
  }

  /** The numbers of up to `rows` trials, best first: the best one, the running ones, and then the next best. */
  top(rows: number): number[] {
    if (this.#leaders.length < Math.min(rows, this.#entries.size)) {
      this.#leaders = [...this.#entries.values()].sort(bestFirst).slice(0, KEPT_LEADERS);
    }
    const running = [...this.#running].sort(bestFirst).slice(0, rows - 1);
    const shown = [...new Set([...running, ...this.#leaders.slice(0, rows)])].slice(0, rows);
    return shown.sort(bestFirst).map(({ trial }) => trial);
  }

  #count({ finished, iteration, exploited }: Entry, change: 1 | -1): void {
    if (finished) this.#finished += change;
    else this.#unfinishedIterations += change * iteration;
    if (exploited) this.#exploited += change;
  }
}
