import type { Json, Parameter } from '../../operator/api/parameter.ts';
import { numberIn } from '../../operator/api/typed-float.ts';
import { dot, factorize, solveLower } from '../../operator/search/numerics/cholesky.ts';
import { normalCdf } from '../../operator/search/numerics/normal.ts';
import { range } from '../../operator/search/numerics/select.ts';
import { clamp } from '../../operator/search/numerics/statistics.ts';
import { keyOf } from '../../operator/search/space/axis.ts';
import { valueIn } from '../../operator/search/space/resolve.ts';
import { ranksOf } from '../importance.ts';
import type { Result } from './contract.ts';

/** These limit the time of a fit. */
const MOST_COLUMNS = 160;
const MOST_KNOTS = 7;
const LEAST_FREEDOM = 5;
/** Lets a fit through where two parameters always move together. Their errors are then huge. */
const RIDGE = 1e-6;

/** One parameter's part of the model. Its effect is fitted at each level, and is a straight line between numbers. */
export interface Term {
  parameter: Parameter;
  levels: number;
  /** For each trial, its share in each level. */
  shares: number[][];
}

function numericTerm(parameter: Parameter, values: (number | undefined)[], most: number): Term {
  const distinct = [...new Set(values.filter((value) => value !== undefined))].sort((a, b) => a - b);
  const count = Math.min(most, distinct.length);
  // Spaced by rank, so that they are dense where the search was, and the scale does not matter.
  const stride = (distinct.length - 1) / Math.max(1, count - 1) || 1;
  const places = new Map(distinct.map((value, rank) => [value, rank / stride]));
  const levels = count + Number(values.includes(undefined));
  const sharesAt = (place: number): number[] =>
    range(0, levels).map((level) => Math.max(0, 1 - Math.abs(place - level)));
  return { parameter, levels, shares: values.map((value) => sharesAt(places.get(value as number) ?? count)) };
}

/** `groups` has each trial's level, from 0. */
export function groupTerm(parameter: Parameter, groups: number[]): Term {
  const levels = Math.min(MOST_COLUMNS + 2, groups.reduce((a, b) => Math.max(a, b), 0) + 1);
  return { parameter, levels, shares: groups.map((group) => range(0, levels).map((level) => Number(level === group))) };
}

function termOf(parameter: Parameter, results: Result[], mostKnots: number): Term {
  const values = results.map(({ parameters }) => valueIn(parameters, parameter.name));
  const numbers = values.map((value) => (value === undefined ? undefined : (numberIn(value) ?? Number.NaN)));
  if (numbers.every((value) => value === undefined || Number.isFinite(value)))
    return numericTerm(parameter, numbers, mostKnots);
  const keys = values.map((value: Json | undefined) => (value === undefined ? '' : keyOf(value)));
  const levels = new Map([...new Set(keys)].map((key, level) => [key, level]));
  return groupTerm(
    parameter,
    keys.map((key) => levels.get(key) as number),
  );
}

/** From -0.5 for the worst to 0.5. */
export function rankTargets(results: Result[]): number[] {
  return ranksOf(results.map(({ score = 0 }) => score)).map((rank) => rank / (results.length - 1) - 0.5);
}

/**
 * A regression of targets with a mean of 0 on all parameters at once. A search that learns moves
 * its parameters together, so each alone would seem to have the effect of the others.
 */
export class Effects {
  readonly terms: Term[];
  /** The degrees of freedom of each error. */
  readonly freedom: number;
  /** The share of the variance that is explained, beyond what chance would. */
  readonly explained: number;
  /** That parameters with no effect would explain as much. */
  readonly chanceOfFit: number;
  readonly #factor: Float64Array;
  readonly #whitened: Float64Array;
  readonly #noise: number;

  /** Undefined with too few trials for so many parameters. */
  static fit(parameters: Parameter[], results: Result[], targets: number[], ...given: Term[]): Effects | undefined {
    const room = Math.min(results.length / 3, MOST_COLUMNS) / (parameters.length + given.length);
    const knots = clamp(Math.floor(room) + 1, 2, MOST_KNOTS);
    const terms = [...given, ...parameters.map((parameter) => termOf(parameter, results, knots))].filter(
      ({ levels }) => levels > 1,
    );
    const columns = terms.reduce((sum, { levels }) => sum + levels - 1, 1);
    const isPossible = columns > 1 && columns <= MOST_COLUMNS + 1 && results.length - columns >= LEAST_FREEDOM;
    return isPossible && new Set(targets).size > 1 ? new Effects(terms, targets, columns) : undefined;
  }

  private constructor(terms: Term[], targets: number[], size: number) {
    const count = targets.length;
    const [gram, moments] = [new Float64Array(size * size), new Float64Array(size)];
    for (const [trial, target] of targets.entries()) {
      const row = [1, ...terms.flatMap(({ shares }) => (shares[trial] as number[]).slice(1))];
      for (const [i, x] of row.entries()) {
        if (x === 0) continue;
        moments[i] = (moments[i] as number) + x * target;
        for (let j = 0; j <= i; j++) gram[i * size + j] = (gram[i * size + j] as number) + x * (row[j] as number);
      }
    }
    for (let i = 0; i < size; i++) gram[i * size + i] = (gram[i * size + i] as number) + RIDGE;
    factorize(gram, size);
    this.terms = terms;
    this.#factor = gram;
    this.#whitened = solveLower(gram, moments);
    this.freedom = count - size;
    const [total, fitted] = [
      targets.reduce((sum, target) => sum + target ** 2, 0),
      dot(this.#whitened, this.#whitened),
    ];
    this.#noise = Math.max(1e-9, total - fitted) / this.freedom;
    this.explained = 1 - this.#noise / (total / (count - 1));
    this.chanceOfFit = chanceOfRatio(fitted / (size - 1) / this.#noise, size - 1, this.freedom);
  }

  /** How much higher the targets are at one level of the term than at another, with the standard error. */
  gap(term: Term, level: number, other: number): { gap: number; error: number } {
    const ofTerm = (each: Term): number[] =>
      range(1, each.levels).map((own) => (each === term ? Number(own === level) - Number(own === other) : 0));
    const contrast = solveLower(this.#factor, Float64Array.from([0, ...this.terms.flatMap(ofTerm)]));
    return { gap: dot(contrast, this.#whitened), error: Math.sqrt(this.#noise * dot(contrast, contrast)) };
  }
}

/** That Fisher's F is above this, by Paulson's approximation (1942). */
function chanceOfRatio(ratio: number, above: number, below: number): number {
  const [a, b, root] = [2 / (9 * above), 2 / (9 * below), Math.cbrt(ratio)];
  return normalCdf((1 - a - (1 - b) * root) / Math.sqrt(a + b * root ** 2));
}
