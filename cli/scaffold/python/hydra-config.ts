import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isMap } from '../../../operator/api/rules/findings.ts';
import { leavesOf, readConfig } from '../yaml-config.ts';

const MAX_DEPTH = 16;

/** An entry of a `defaults` list, with its group's path from the config folder. */
interface Entry {
  group: string;
  options: string[];
  /** Where its values go, if the entry says so with `@`. */
  target?: string;
  isOverride: boolean;
  /** False for an entry that names a file and no group. */
  isChoice: boolean;
}

function entryOf(item: unknown, parent: string): Entry {
  const [key, value] = isMap(item) ? (Object.entries(item)[0] ?? ['']) : [String(item)];
  const [path = '', target] = key.replace(/^((optional|override)\s+)+/, '').split('@');
  const whole = path.startsWith('/') ? path.slice(1) : posix.join(parent, path);
  const options = isMap(item) ? [value].flat().filter((it) => typeof it === 'string') : [posix.basename(whole)];
  const group = isMap(item) ? whole : posix.dirname(whole).replace(/^\.$/, '');
  return { group, options, target, isOverride: /^(optional\s+)?override\s/.test(key), isChoice: isMap(item) };
}

const within = (...names: string[]): string =>
  names
    .join('.')
    .replaceAll('/', '.')
    .replace(/^.*_global_/, '')
    .split('.')
    .filter((name) => name && name !== '_here_')
    .join('.');

/** The config that Hydra builds from a folder: `defaults` lists, groups, overrides and packages. */
export class HydraConfig {
  /** By dotted name. */
  readonly values = new Map<string, unknown>();
  /** The options that were picked in each group. */
  readonly groups = new Map<string, string[]>();
  readonly #folder: string;
  readonly #picked: Map<string, string[]>;

  /** `args` may pick options, as in `optimizer=adam` or `+experiment=small`. */
  constructor(folder: string, name: string, args: string[]) {
    this.#folder = folder;
    const picks = args.flatMap((word) => {
      const [, plus, group = '', option = ''] = /^(\+?)([\w/-]+)=(.+)$/.exec(word) ?? [];
      return group && this.pathOf(group, option) ? [{ group, option, isAdded: plus === '+' }] : [];
    });
    this.#picked = new Map(picks.map(({ group, option }) => [group, [option]]));
    // A later file may override a group that is already loaded, so the first round only finds the overrides.
    for (let round = 0; round < 2; round++) {
      this.values.clear();
      this.#load('', name, '', 0);
      for (const { group, option } of picks.filter(({ isAdded }) => isAdded))
        this.#load(group, option, within(group), 1);
    }
  }

  pathOf(group: string, option: string): string | undefined {
    const path = join(this.#folder, group, option.replace(/\.ya?ml$/, ''));
    return [`${path}.yaml`, `${path}.yml`].find(existsSync);
  }

  #load(group: string, option: string, home: string, depth: number, target?: string): void {
    const path = this.pathOf(group, option);
    if (!path || depth > MAX_DEPTH) return;
    const { config, text } = readConfig(path);
    const { defaults, ...own } = config;
    const header = /^#\s*@package\s+(\S+)/m.exec(text)?.[1]?.replace('_group_', group).replace('_name_', option);
    const at = target ?? (header === undefined ? home : within(header));
    const items: unknown[] = Array.isArray(defaults) ? defaults : [];
    for (const item of items.includes('_self_') ? items : [...items, '_self_']) {
      if (item === '_self_') for (const [name, value] of leavesOf(own)) this.values.set(within(at, name), value);
      else this.#follow(entryOf(item, group), group, at, depth);
    }
  }

  #follow({ group, options, target, isOverride, isChoice }: Entry, parent: string, at: string, depth: number): void {
    if (isOverride) {
      if (!this.#picked.has(group)) this.#picked.set(group, options);
      return;
    }
    const picked = (isChoice && this.#picked.get(group)) || options;
    if (isChoice) this.groups.set(group, picked);
    const home = within(at, `${group}/`.startsWith(`${parent}/`) ? group.slice(parent.length) : group);
    for (const option of picked) this.#load(group, option, home, depth + 1, target && within(at, target));
  }
}
