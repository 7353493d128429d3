import type { Parameter, Values } from '../../api/parameter.ts';
import type { Random } from '../random-source.ts';
import { type Axis, axisOf } from './axis.ts';
import { resolve, valueIn } from './resolve.ts';

/** A position on each of a space's axes. Once snapped, it holds NaN for an inactive parameter. */
export type Point = Float64Array;

interface Condition {
  child: number;
  parent: number;
  activeAt: Set<number>;
}

/** The parameters as a unit cube. `fixed` holds the values that are already decided for the next trial. */
export class Space {
  readonly parameters: Parameter[];
  readonly axes: Axis[] = [];
  readonly names: string[] = [];
  /** The axes that are left to choose: not fixed, and with more than one value. */
  readonly free: number[];
  /** Whether some parameter is conditional. */
  readonly hasBranches: boolean;
  readonly #fixed: Values;
  readonly #fixedPositions: Point;
  readonly #conditions: Condition[] = [];

  constructor(parameters: Parameter[], fixed: Values = {}) {
    this.parameters = parameters;
    this.hasBranches = parameters.some(({ when }) => when);
    this.#fixed = fixed;
    for (const parameter of parameters) {
      const axis = axisOf(parameter);
      if (!axis) continue;
      this.axes.push(axis);
      this.names.push(parameter.name);
    }
    this.#fixedPositions = this.encode(fixed);
    this.free = this.axes.flatMap((axis, i) =>
      axis.levels?.count !== 1 && Number.isNaN(this.#fixedPositions[i]) ? [i] : [],
    );
    for (const parameter of parameters) this.#addCondition(parameter);
  }

  /** A parent's condition goes before its child's, so that one pass turns a whole branch off. */
  #addCondition({ name, when }: Parameter): void {
    const child = this.names.indexOf(name);
    const parent = when ? this.names.indexOf(when.parameter) : -1;
    if (!when || child < 0 || parent < 0 || this.#conditions.some((condition) => condition.child === child)) return;
    this.#addCondition(this.parameters.find((other) => other.name === when.parameter) as Parameter);
    const positions = when.in.map((value) => (this.axes[parent] as Axis).positionOf(value));
    this.#conditions.push({
      child,
      parent,
      activeAt: new Set(positions.filter((position) => !Number.isNaN(position))),
    });
  }

  /** NaN for a value that is absent or lies outside this space. */
  encode(values: Values): Point {
    const point = new Float64Array(this.axes.length);
    for (let i = 0; i < point.length; i++) {
      const value = valueIn(values, this.names[i] as string);
      point[i] = value === undefined ? Number.NaN : (this.axes[i] as Axis).positionOf(value);
    }
    return point;
  }

  decode(point: Point): Values {
    return resolve(this.parameters, ({ name }) => {
      const fixed = valueIn(this.#fixed, name);
      if (fixed !== undefined) return fixed;
      const i = this.names.indexOf(name);
      const position = point[i] as number;
      return (this.axes[i] as Axis).valueAt(Number.isNaN(position) ? 0.5 : position);
    });
  }

  /** Where a trial created from `point` would really lie. The same as `encode(decode(point))`, but cheap. */
  snap(point: Point): Point {
    const snapped = this.#fixedPositions.slice();
    for (let i = 0; i < snapped.length; i++) {
      const position = point[i] as number;
      if (Number.isNaN(snapped[i])) snapped[i] = (this.axes[i] as Axis).snap(Number.isNaN(position) ? 0.5 : position);
    }
    for (const { child, parent, activeAt } of this.#conditions) {
      if (!activeAt.has(snapped[parent] as number)) snapped[child] = Number.NaN;
    }
    return snapped;
  }

  draw(random: Random): Point {
    const point = new Float64Array(this.axes.length);
    for (let i = 0; i < point.length; i++) point[i] = random.uniform();
    return point;
  }
}
