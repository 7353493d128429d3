import type { Json, Parameter, Values } from '../../api/parameter.ts';
import { axisOf, type Levels } from './axis.ts';
import { valueIn } from './resolve.ts';

/** A parameter, with the conditional ones that each of its values turns on. */
interface Branch {
  name: string;
  levels: Levels;
  /** By rising level. A level that turns nothing on is not listed, and is one configuration. */
  forks: { level: number; children: Branch[]; size: number }[];
  size: number;
}

function sizeOf(branches: Branch[]): number {
  return branches.reduce((product, branch) => product * branch.size, 1);
}

function branchOf(name: string, parameters: Parameter[], levelsOf: Map<string, Levels>): Branch {
  const levels = levelsOf.get(name) as Levels;
  const opened = new Map<number, Branch[]>();
  for (const child of parameters) {
    if (child.when?.parameter !== name) continue;
    const branch = branchOf(child.name, parameters, levelsOf);
    for (const level of new Set(child.when.in.map(levels.indexOf))) {
      if (level >= 0) opened.set(level, [...(opened.get(level) ?? []), branch]);
    }
  }
  const forks = [...opened]
    .map(([level, children]) => ({ level, children, size: sizeOf(children) }))
    .sort((a, b) => a.level - b.level);
  return { name, levels, forks, size: forks.reduce((sum, fork) => sum + fork.size - 1, levels.count) };
}

function entriesAt(branches: Branch[], index: number): [string, Json][] {
  let rest = index;
  return branches.toReversed().flatMap((branch) => {
    const own = rest % branch.size;
    rest = Math.floor(rest / branch.size);
    return branchEntriesAt(branch, own);
  });
}

function branchEntriesAt({ name, levels, forks }: Branch, index: number): [string, Json][] {
  let rest = index;
  for (const { level, children, size } of forks) {
    if (rest < level) break;
    if (rest < level + size) return [[name, levels.at(level)], ...entriesAt(children, rest - level)];
    rest -= size - 1;
  }
  return [[name, levels.at(rest)]];
}

function indexIn(branches: Branch[], values: Values): number {
  return branches.reduce((index, { name, levels, forks, size }) => {
    const value = valueIn(values, name);
    const own = value === undefined ? 0 : levels.indexOf(value);
    if (own < 0) return Number.NaN;
    const before = forks.reduce((sum, fork) => sum + (fork.level < own ? fork.size - 1 : 0), own);
    return index * size + before + indexIn(forks.find((fork) => fork.level === own)?.children ?? [], values);
  }, 0);
}

/** Every distinct configuration by its index, the last parameter changing fastest. It is never built whole. */
export interface Grid {
  size: number;
  /** Without the derived parameters. */
  at(index: number): Values;
  /** An absent parameter counts as its first value. NaN when a value is not on the grid. */
  indexOf(values: Values): number;
}

/** Undefined when a parameter is continuous. A condition on a parameter that is not given counts as met. */
export function gridOf(parameters: Parameter[]): Grid | undefined {
  const chosen = parameters.filter((parameter) => !parameter.derived);
  const levelsOf = new Map<string, Levels>();
  for (const parameter of chosen) {
    const levels = axisOf(parameter)?.levels;
    if (!levels) return undefined;
    levelsOf.set(parameter.name, levels);
  }
  const roots = chosen
    .filter(({ when }) => !when || !levelsOf.has(when.parameter))
    .map(({ name }) => branchOf(name, chosen, levelsOf));
  return {
    size: Math.min(sizeOf(roots), Number.MAX_SAFE_INTEGER),
    at: (index) => Object.fromEntries(entriesAt(roots, index)),
    indexOf: (values) => indexIn(roots, values),
  };
}

export function gridSize(parameters: Parameter[]): number | undefined {
  return gridOf(parameters)?.size;
}

/** The grid that each sample is crossed with. With no `grid: true`, it has one empty cell. */
export function crossedGrid(parameters: Parameter[]): Grid {
  return finiteGrid(parameters.filter((parameter) => parameter.grid));
}

export function finiteGrid(parameters: Parameter[]): Grid {
  const grid = gridOf(parameters);
  if (grid) return grid;
  const continuous = parameters.find((parameter) => !parameter.derived && !axisOf(parameter)?.levels);
  throw new Error(`A grid cannot count the values of the parameter "${continuous?.name}": give it a step or a list`);
}
