import type { Parameter, Values } from '../../../../operator/api/parameter.ts';

export interface Problem {
  name: string;
  parameters: Parameter[];
  /** To minimise. NaN when the trial diverges. */
  loss(values: Values): number;
  /** Unknown for a real model: the lowest value that any search found is used instead. */
  minimum?: number;
  /** A smaller regret counts as this one, so that precision that nobody needs does not count. */
  floor: number;
  /** The standard deviation of the noise that the tuners see. */
  noise?: number;
}

export function float(name: string, min: number, max: number, scale: 'linear' | 'log' = 'linear'): Parameter {
  return { name, float: { min, max, scale } };
}

export function int(name: string, min: number, max: number, scale: 'linear' | 'log' = 'linear'): Parameter {
  return { name, int: { min, max, scale } };
}

export function when(parent: string, values: string[], parameter: Parameter): Parameter {
  return { ...parameter, when: { parameter: parent, in: values } };
}

/** Reads numbers by name. An inactive parameter is NaN. */
export function numbers(values: Values): (name: string) => number {
  return (name) => Number(values[name]);
}

export function sum(terms: number[]): number {
  return terms.reduce((total, term) => total + term, 0);
}
