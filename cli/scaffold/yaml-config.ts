import { parse } from 'yaml';
import { isMap } from '../../operator/api/rules/findings.ts';
import { InputError } from '../files/input-error.ts';
import { readText } from '../files/text.ts';
import { type Input, isLiteral } from './script.ts';

export type Config = Record<string, unknown>;

export function readConfig(path: string): { config: Config; text: string } {
  const text = readText(path, () => {});
  try {
    const config: unknown = parse(text, { merge: true, uniqueKeys: false, logLevel: 'error' });
    return { config: isMap(config) ? config : {}, text };
  } catch (error) {
    throw new InputError(`${path}: ${(error as Error).message}`);
  }
}

/** Each value that is not a map, under its dotted name. */
export function leavesOf(config: Config, prefix = ''): [string, unknown][] {
  return Object.entries(config).flatMap(([key, value]) =>
    isMap(value) ? leavesOf(value, `${prefix}${key}.`) : [[prefix + key, value]],
  );
}

/** A config's value as an option. Its type is left open, since `dropout: 0` still takes a float. */
export function configInput(name: string, flag: string, value: unknown): Input {
  const defaultValue = isLiteral(value) ? value : undefined;
  const type = typeof value === 'number' && !Number.isInteger(value) ? 'float' : undefined;
  return {
    name,
    flag,
    variable: name,
    defaultValue,
    type,
    takes: Array.isArray(value) ? 'many' : undefined,
    required: false,
  };
}
