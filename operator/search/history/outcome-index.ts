import { signOf } from '../../api/objective.ts';
import type { Objective } from '../../api/spec.ts';
import type { ShiftedList } from './merged-ranks.ts';
import { type PackedTrial, stateOf, valuesOf } from './packed-trials.ts';
import type { Points } from './points.ts';
import type { Projection } from './projection.ts';
import type { Group } from './rung.ts';
import { SortedTrials } from './sorted-trials.ts';

/** `running` has no result yet. A trial that is none of these is not used. */
type Kind = 'measured' | 'failed' | 'running';

const FAILED: Group = { shift: 0 };
const ALL_BRANCHES = -1;

/** The trials that lie in the space, by kind, and sorted by their loss in the first objective. */
export class OutcomeIndex {
  /** By number. An outcome is a trial that is measured or failed. */
  readonly outcomes = new SortedTrials();
  readonly failed = new SortedTrials();
  readonly running = new SortedTrials();
  readonly points: Points;
  readonly objectiveCount: number;
  readonly #projection: Projection;
  /** For each objective, a value times this is a loss. */
  readonly #signs: number[];
  /** By trial. */
  readonly #kinds: (Kind | undefined)[] = [];
  readonly #otherLosses: number[][];
  /** A shift keeps the order within a group. A trial is listed under `ALL_BRANCHES`, and under its own branch. */
  readonly #byBranch = new Map<number, Map<Group, SortedTrials>>();

  constructor(points: Points, projection: Projection, objectives: Objective[]) {
    this.points = points;
    this.objectiveCount = objectives.length;
    this.#projection = projection;
    this.#signs = objectives.map((objective) => -signOf(objective));
    this.#otherLosses = objectives.slice(1).map(() => []);
  }

  isOutcome(trial: number): boolean {
    return this.isMeasured(trial) || this.#kinds[trial] === 'failed';
  }

  isMeasured(trial: number): boolean {
    return this.#kinds[trial] === 'measured';
  }

  /** Of a measured trial, in one objective. */
  loss(trial: number, objective: number): number {
    if (objective > 0) return (this.#otherLosses[objective - 1] as number[])[trial] as number;
    return (this.#signs[0] as number) * this.#projection.finalValue(trial);
  }

  /** Together they rank the outcomes by the first objective. */
  sortedLists(branch = ALL_BRANCHES): ShiftedList[] {
    const groups = [...(this.#byBranch.get(branch) ?? [])];
    return groups.map(([{ shift }, { arrays }]) => ({ ...arrays, shift: shift && (this.#signs[0] as number) * shift }));
  }

  add(trial: number, packed: PackedTrial): void {
    const values = valuesOf(packed);
    this.#otherLosses.forEach((losses, i) => {
      losses[trial] = (this.#signs[i + 1] as number) * (values[i + 1] ?? Number.NaN);
    });
    this.#kinds[trial] = this.#kindOf(trial, packed);
    this.#eachList(trial, (list, key) => list.add(trial, key));
  }

  /** Call this while the points and the projection still have the trial as it was added. */
  remove(trial: number): void {
    this.#eachList(trial, (list, key) => list.remove(trial, key));
    this.#kinds[trial] = undefined;
  }

  #kindOf(trial: number, packed: PackedTrial): Kind | undefined {
    if (!this.points.isInside(trial)) return undefined;
    if (this.objectiveCount > 0 && this.#signs.every((_, i) => Number.isFinite(this.loss(trial, i)))) return 'measured';
    const state = stateOf(packed);
    return state === 'failed' || state === 'running' ? state : undefined;
  }

  #eachList(trial: number, change: (list: SortedTrials, key?: number) => void): void {
    const kind = this.#kinds[trial];
    if (kind === 'running') change(this.running);
    if (kind === 'failed') change(this.failed);
    if (!this.isOutcome(trial)) return;
    change(this.outcomes);
    const [group, key] =
      kind === 'failed'
        ? [FAILED, Number.POSITIVE_INFINITY]
        : [this.#projection.groupOf(trial), (this.#signs[0] as number) * this.#projection.latestValue(trial)];
    for (const branch of this.points.space.hasBranches ? [ALL_BRANCHES, this.points.branchOf(trial)] : [ALL_BRANCHES]) {
      const groups = this.#byBranch.get(branch) ?? new Map<Group, SortedTrials>();
      const list = groups.get(group) ?? new SortedTrials();
      change(list, key);
      if (list.size > 0) groups.set(group, list);
      else groups.delete(group);
      this.#byBranch.set(branch, groups);
    }
  }
}
