import { parse } from 'yaml';
import type { Settings } from '../../protocol/orders.ts';
import { numberOf } from '../flatten.ts';

/** A number as Python's `json` writes it, since a JavaScript number cannot distinguish `1.0` from `1`. */
export class Numeral {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** Maps stand for objects, so that keys keep their order and `__proto__` is a key like any other. */
export type Tree = null | boolean | string | Numeral | Tree[] | Map<string, Tree>;

/** A name's numeric segment may leave a gap in a list, but not one that fills the memory. */
const MAX_INDEX = 1024;

function floatText(value: number): string {
  const text = Object.is(value, -0) ? '-0' : String(value);
  return /^-?\d+$/.test(text) ? `${text}.0` : text;
}

/** A choice's `{"$float": 4}` or `{"$float": "inf"}`, which is how a float survives JSON and the API server. */
export function typedFloat(value: unknown): number | undefined {
  if (typeof value !== 'object' || value === null || !('$float' in value)) return undefined;
  if (Object.keys(value).length > 1) return undefined;
  return typeof value.$float === 'number' ? value.$float : numberOf(value);
}

function toTree(value: unknown, floats: boolean): Tree {
  const float = typedFloat(value);
  if (float !== undefined) return new Numeral(floatText(float));
  if (typeof value === 'number') return new Numeral(floats ? floatText(value) : String(value));
  if (typeof value === 'bigint') return new Numeral(String(value));
  if (typeof value === 'string' || typeof value === 'boolean') return value;
  if (value === null || value === undefined) return null;
  if (Array.isArray(value)) return value.map((item) => toTree(item, floats));
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return new Map(entries.map(([key, item]) => [String(key), toTree(item, floats)]));
}

function merge(under: Tree | undefined, over: Tree): Tree {
  if (!(under instanceof Map && over instanceof Map)) return over;
  const merged = new Map(under);
  for (const [key, value] of over) merged.set(key, merge(under.get(key), value));
  return merged;
}

const isIndex = (segment: string): boolean => /^(0|[1-9]\d*)$/.test(segment);

/** Copies along the path, so that the fixed values can be shared between trials. */
function withValue(tree: Tree | undefined, [segment, ...rest]: string[], value: Tree, name: string): Tree {
  if (segment === undefined) return value;
  const list = Array.isArray(tree) ? [...tree] : [];
  if (!(tree instanceof Map) && isIndex(segment) && Number(segment) <= list.length + MAX_INDEX) {
    while (list.length < Number(segment)) list.push(null);
    list[Number(segment)] = withValue(list[Number(segment)], rest, value, name);
    return list;
  }
  if (Array.isArray(tree)) {
    throw new Error(`the parameter ${name} cannot be set: the config has a list where it names "${segment}"`);
  }
  const map = new Map(tree instanceof Map ? tree : []);
  return map.set(segment, withValue(map.get(segment), rest, value, name));
}

export function writeTree(tree: Tree): string {
  if (tree instanceof Numeral) return tree.text;
  if (Array.isArray(tree)) return `[${tree.map(writeTree).join(',')}]`;
  if (!(tree instanceof Map)) return JSON.stringify(tree);
  return `{${[...tree].map(([key, value]) => `${JSON.stringify(key)}:${writeTree(value)}`).join(',')}}`;
}

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s,:[\]{}"]+/g;

/** The inverse of `writeTree`. */
export function readTree(text: string): Tree {
  const tokens = text.matchAll(TOKEN);
  const next = (): string => tokens.next().value?.[0] ?? '';
  const read = (token: string): Tree => {
    if (token === '[') {
      const list: Tree[] = [];
      for (let item = next(); item && item !== ']'; item = next()) list.push(read(item));
      return list;
    }
    if (token !== '{') return /^["tfn]/.test(token) ? JSON.parse(token) : new Numeral(token);
    const map = new Map<string, Tree>();
    for (let key = next(); key && key !== '}'; key = next()) map.set(JSON.parse(key), read(next()));
    return map;
  };
  return read(next());
}

/** The value under a parameter's name. */
export function lookUp(tree: Tree | undefined, name: string): Tree | undefined {
  return name.split('/').reduce<Tree | undefined>((node, segment) => {
    if (node instanceof Map) return node.get(segment);
    return Array.isArray(node) && isIndex(segment) ? node[Number(segment)] : undefined;
  }, tree);
}

const fixedValues = new WeakMap<object, Tree>();

function readFixedValues({ config, configText }: Pick<Settings, 'config' | 'configText'>): Tree {
  let parsed: unknown;
  try {
    // Validation has bounded the size that aliases expand to, so their count needs no limit.
    const options = { intAsBigInt: true, mapAsMap: true, merge: true, maxAliasCount: -1 };
    parsed = parse(configText ?? '', { ...options, logLevel: 'error' });
  } catch (error) {
    throw new Error(`configText is not valid YAML: ${(error as Error).message}`);
  }
  if (parsed !== null && !(parsed instanceof Map)) throw new Error('configText must contain a mapping');
  return merge(toTree(config ?? {}, false), toTree(parsed ?? {}, true));
}

/** A trial's config as `Start.config` has it: `configText` overrides `config`, and the parameters override both. */
export function configText(
  settings: Pick<Settings, 'config' | 'configText' | 'floats'>,
  parameters: Record<string, unknown>,
): string {
  let tree = fixedValues.get(settings) ?? readFixedValues(settings);
  fixedValues.set(settings, tree);
  for (const [name, value] of Object.entries(parameters)) {
    const isFloat = typeof value === 'number' && settings.floats.includes(name);
    tree = withValue(tree, name.split('/'), toTree(value, isFloat), name);
  }
  return writeTree(tree);
}
