import type { Values } from '../../api/parameter.ts';
import { allocate } from '../numerics/typed-list.ts';
import type { Axis } from '../space/axis.ts';
import { valueIn } from '../space/resolve.ts';
import type { Point, Space } from '../space/space.ts';
import { Dictionary } from './dictionary.ts';

const PAGE_TRIALS = 1024;
const OUTSIDE = -1;

/** Undefined when a value lies outside the space, or none lies in it. A missing one is taken to be in the middle. */
function locate(space: Space, values: Values): Point | undefined {
  const point = space.encode(values);
  if (!point.some(Number.isNaN)) return point;
  const outside = space.names.some((name, i) => Number.isNaN(point[i]) && valueIn(values, name) !== undefined);
  return outside || point.every(Number.isNaN) ? undefined : space.snap(point);
}

function locateAnywhere(space: Space, values: Values): Point {
  return space.encode(values).map((position, i) => {
    const value = valueIn(values, space.names[i] as string);
    return Number.isNaN(position) && value !== undefined ? (space.axes[i] as Axis).positionOutside(value) : position;
  });
}

function inactiveAxes(point: Point): string {
  return point.reduce((text, position, i) => (Number.isNaN(position) ? text + String.fromCharCode(i) : text), '');
}

/** Where each trial lies in the space. Trials with the same active parameters are on the same branch. */
export class Points {
  readonly space: Space;
  readonly #pages: Float64Array[] = [];
  readonly #branchNumbers = new Dictionary();
  /** By trial. */
  readonly #branches: number[] = [];

  readonly #keepsOutside: boolean;

  constructor(space: Space, keepsOutside = false) {
    this.#keepsOutside = keepsOutside;
    this.space = space;
  }

  set(trial: number, values: Values): void {
    const point = locate(this.space, values) ?? (this.#keepsOutside ? locateAnywhere(this.space, values) : undefined);
    this.#branches[trial] = point ? this.#branchNumbers.add(inactiveAxes(point)) : OUTSIDE;
    this.#pages[Math.floor(trial / PAGE_TRIALS)] ??= allocate(Float64Array, PAGE_TRIALS * this.space.axes.length);
    if (point) this.get(trial).set(point);
  }

  isInside(trial: number): boolean {
    return this.#branches[trial] !== OUTSIDE;
  }

  /** Shares memory with the next `set` of the same trial. */
  get(trial: number): Point {
    const [width, slot] = [this.space.axes.length, trial % PAGE_TRIALS];
    return (this.#pages[Math.floor(trial / PAGE_TRIALS)] as Float64Array).subarray(slot * width, (slot + 1) * width);
  }

  branchOf(trial: number): number {
    return this.#branches[trial] as number;
  }

  /** Undefined if no trial has been on that point's branch. */
  branchAt(point: Point): number | undefined {
    return this.#branchNumbers.numberOf(inactiveAxes(point));
  }
}
