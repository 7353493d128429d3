import { bisect } from '../numerics/select.ts';
import { type PackedTrials, rungsOf, stateOf, valuesOf } from './packed-trials.ts';
import { type Curves, type Group, Rung } from './rung.ts';

const COMPLETE: Group = { shift: 0 };
/** A smaller shift cannot make a finite value overflow: it is below the rounding step of the largest numbers. */
const HUGE_SHIFT = 1e290;

/**
 * What each trial's first objective would be at the end. A trial that has only reached a rung is shifted by the
 * median change, from that rung on, of the trials that went further. BOHB (Falkner et al. 2018) models one rung
 * at a time; this way every trial counts, and one model serves all rungs.
 */
export class Projection implements Curves {
  readonly #store: PackedTrials;
  /** By trial. */
  readonly #groups: (Group | undefined)[] = [];
  readonly #latestValues: number[] = [];
  /** The last rung first. */
  #rungs: Rung[] = [];
  /** For each iteration, its rung and the number of trials that have a value there. */
  readonly #byIteration = new Map<number, { rung: Rung; trials: number }>();

  constructor(store: PackedTrials) {
    this.#store = store;
  }

  /** NaN while nothing is known. */
  finalValue(trial: number): number {
    const group = this.#groups[trial];
    return group ? (this.#latestValues[trial] as number) + group.shift : Number.NaN;
  }

  groupOf(trial: number): Group {
    return this.#groups[trial] as Group;
  }

  latestValue(trial: number): number {
    return this.#latestValues[trial] as number;
  }

  add(trial: number): void {
    const packed = this.#store.get(trial);
    const curve = rungsOf(packed);
    const rungs = curve.map(({ iteration }) => this.#enter(iteration));
    const final = stateOf(packed) === 'complete' ? valuesOf(packed)[0] : undefined;
    const group = final === undefined ? rungs.at(-1) : COMPLETE;
    this.#groups[trial] = group;
    this.#latestValues[trial] = final ?? curve.at(-1)?.value ?? Number.NaN;
    for (const [i, { value }] of curve.entries()) if (rungs[i] !== group) rungs[i]?.add(trial, value);
  }

  /** Call this while the store still has the trial as it was added. */
  remove(trial: number): void {
    for (const { iteration, value } of rungsOf(this.#store.get(trial))) {
      const entry = this.#byIteration.get(iteration) as { rung: Rung; trials: number };
      if (entry.rung !== this.#groups[trial]) entry.rung.remove(trial, value);
      if (--entry.trials > 0) continue;
      this.#byIteration.delete(iteration);
      this.#rungs = this.#rungs.filter((rung) => rung !== entry.rung);
    }
    this.#groups[trial] = undefined;
  }

  /** Brings the shifts up to date. With `overflow`, final values may have become infinite, or finite again. */
  update(): { shifted: boolean; overflow: boolean } {
    const result = { shifted: false, overflow: false };
    let nextShift = 0;
    for (const rung of this.#rungs) {
      const before = rung.shift;
      rung.update(nextShift);
      nextShift = rung.shift;
      if (Object.is(before, rung.shift)) continue;
      result.shifted = true;
      result.overflow ||= !(Math.abs(before) < HUGE_SHIFT && Math.abs(rung.shift) < HUGE_SHIFT);
    }
    return result;
  }

  #enter(iteration: number): Rung {
    let entry = this.#byIteration.get(iteration);
    if (!entry) {
      entry = { rung: new Rung(iteration, this), trials: 0 };
      this.#byIteration.set(iteration, entry);
      const place = bisect(0, this.#rungs.length, (i) => (this.#rungs[i] as Rung).iteration < iteration);
      this.#rungs.splice(place, 0, entry.rung);
    }
    entry.trials++;
    return entry.rung;
  }
}
