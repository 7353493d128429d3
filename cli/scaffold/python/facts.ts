import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { InputError } from '../../files/input-error.ts';
import type { Literal } from '../script.ts';

// What ast/facts.py prints. It ships with this file, so its output is trusted.

export type Expression =
  | { kind: 'unknown' }
  | { kind: 'value'; value: Literal | null; isFloat?: boolean }
  | { kind: 'name'; name: string }
  | { kind: 'list'; items: Expression[] }
  | { kind: 'map'; entries: [Expression, Expression][] }
  | { kind: 'index'; of: Expression; key: Expression }
  | { kind: 'text'; parts: Expression[] }
  /** `operator` is the name of a class of `ast`, such as `Add`, `Eq` or `IfExp`. */
  | { kind: 'operation'; operator: string; operands: Expression[] }
  | Call;

/** `owner.name(args, keywords)`. A spread map is the keyword `**`. */
export interface Call {
  kind: 'call';
  name: string;
  owner: Expression;
  args: Expression[];
  keywords: Record<string, Expression>;
}

export interface Place {
  /** An index into `files`. The script is 0. */
  file: number;
  /** Such as `Net.forward`. Empty at the top of a file. */
  scope: string;
  loops: { variable: string; over: Expression }[];
  conditions: { test: Expression; holds: boolean }[];
  /** The earlier tests that would have left the block, by `continue`, `break` or `return`. */
  passed?: Place['conditions'];
}

export type Placed<T> = T & { place: Place };

/** A function's parameter or a class's field. Its `value` is null when it has no default. */
export interface Declaration {
  name: string;
  annotation: Expression | null;
  value: Expression | null;
}

export type PythonFunction = Placed<{ name: string; parameters: Declaration[]; decorators: Expression[] }>;

export interface Facts {
  files: string[];
  imports: string[];
  /** Every short string. */
  texts: string[];
  calls: Placed<Call>[];
  assignments: Placed<{ target: Expression; value: Expression | null; annotation: Expression | null }>[];
  returns: Placed<{ value: Expression }>[];
  /** Attributes, subscripts and comparisons. */
  reads: Placed<{ value: Expression }>[];
  functions: PythonFunction[];
  classes: Placed<{ name: string; bases: string[] }>[];
  /** The installed version. */
  transformers: string | null;
}

const HELPER = fileURLToPath(new URL('./ast/facts.py', import.meta.url));
const HAS_VERSION = 'import sys; sys.exit(sys.version_info < (3, 8))';

/** The interpreter that the user named, or else the first usual one that works. */
export function findPython(named: string | undefined): string {
  const names = named === undefined ? ['python3', 'python'] : [named];
  const found = names.find((name) => spawnSync(name, ['-c', HAS_VERSION], { stdio: 'ignore' }).status === 0);
  if (found !== undefined) return found;
  const problem = named === undefined ? 'found neither python3 nor python on the PATH' : `${named} is not one`;
  throw new InputError(
    `init needs Python 3.8 or later to read a Python script, and ${problem}; name one with --python`,
  );
}

/** `further` names files or modules that the script loads without an import. */
export function readFacts(python: string, script: string, further: string[] = []): Facts {
  const { status, stdout, stderr, error } = spawnSync(python, ['-B', HELPER, script, ...further], {
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
  if (status !== 0) throw new Error(`${python} could not read ${script}: ${error?.message ?? stderr}`);
  // A wrapper or a `sitecustomize` may print first.
  const facts = JSON.parse(stdout.trimEnd().split('\n').at(-1) ?? '') as Facts | { error: string };
  if (!('error' in facts)) return facts;
  throw new InputError(`${script}: ${facts.error}. If it needs a newer Python, name one with --python`);
}

/** The dotted name of an expression that is one, or of the function that it calls. Otherwise empty. */
export function nameOf(expression: Expression | null | undefined): string {
  if (expression?.kind === 'call') return [nameOf(expression.owner), expression.name].filter(Boolean).join('.');
  return expression?.kind === 'name' ? expression.name : '';
}

export const lastName = (expression: Expression | null | undefined): string =>
  nameOf(expression).split('.').at(-1) ?? '';

export function textOf(expression: Expression | null | undefined): string | undefined {
  return expression?.kind === 'value' && typeof expression.value === 'string' ? expression.value : undefined;
}

/** An argument that may be given by keyword or by position. */
export const argumentOf = (call: Call, keyword: string, position: number): Expression | undefined =>
  call.keywords[keyword] ?? call.args[position];

/** The expression and all that it contains. */
export function partsOf(expression: Expression): Expression[] {
  const inner = (): Expression[] => {
    if (expression.kind === 'list') return expression.items;
    if (expression.kind === 'map') return expression.entries.flat();
    if (expression.kind === 'index') return [expression.of, expression.key];
    if (expression.kind === 'text') return expression.parts;
    if (expression.kind === 'operation') return expression.operands;
    if (expression.kind !== 'call') return [];
    return [expression.owner, ...expression.args, ...Object.values(expression.keywords)];
  };
  return [expression, ...inner().flatMap(partsOf)];
}
