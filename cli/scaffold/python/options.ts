import { type Input, isLiteral, type Script } from '../script.ts';
import {
  argumentOf,
  type Call,
  type Expression,
  lastName,
  nameOf,
  type Place,
  type Placed,
  type PythonFunction,
  textOf,
} from './facts.ts';
import { type Source, TOP } from './source.ts';

// Options that are declared by calls: argparse, click and Abseil.

export type CommandLine = Pick<
  Script,
  'inputs' | 'subcommand' | 'hasHiddenOptions' | 'files' | 'folders' | 'notes' | 'criterion'
> & {
  /** Whether the script moves into its output folder, so that relative paths lead there. */
  changesFolder?: boolean;
};

const TYPES: Record<string, Input['type']> = {
  float: 'float',
  floatrange: 'float',
  int: 'int',
  intrange: 'int',
  integer: 'int',
  str: 'str',
  string: 'str',
};

export const typeNamed = (name: string): Input['type'] =>
  Object.hasOwn(TYPES, name.toLowerCase()) ? TYPES[name.toLowerCase()] : undefined;

export function choicesOf(source: Source, expression: Expression | undefined, place = TOP): Input['choices'] {
  const values = source.value(expression, place);
  return Array.isArray(values) && values.every(isLiteral) ? values : undefined;
}

export function defaultOf(
  source: Source,
  expression: Expression | null | undefined,
  place = TOP,
): Input['defaultValue'] {
  const value = source.value(expression, place);
  return isLiteral(value) ? value : undefined;
}

/** From click's `FloatRange(0, 1)`, or the keywords of Typer, Abseil and Pydantic. */
export function boundsOf(source: Source, call: Expression | null | undefined, place = TOP): Input['bounds'] {
  if (call?.kind !== 'call') return undefined;
  const { min, max, lower_bound, upper_bound, ge, gt, le, lt, min_open, max_open } = call.keywords;
  const [first, second] = /^(Float|Int)Range$/.test(call.name) ? call.args : [];
  return {
    min: source.number(first ?? min ?? lower_bound ?? ge ?? gt, place),
    max: source.number(second ?? max ?? upper_bound ?? le ?? lt, place),
    isMinOpen: Boolean(gt ?? source.value(min_open, place)),
    isMaxOpen: Boolean(lt ?? source.value(max_open, place)),
  };
}

/** The one that the user gave, or the one that trains. */
export function pickSubcommand(names: string[], args: string[]): string | undefined {
  const trains = names.find((name) => /^(train|fit)$/.test(name)) ?? names.find((name) => /train|fit|tune/.test(name));
  return args.find((word) => names.includes(word)) ?? trains ?? (names.length === 1 ? names[0] : undefined);
}

/** Stands for a subcommand that could not be picked. */
export const unknownSubcommand = (names: string[]): Input[] =>
  names.length > 0 ? [{ name: 'subcommand', choices: names, required: true }] : [];

function declared(source: Source, call: Call, place: Place): Input | undefined {
  const names = call.args.flatMap((argument) => textOf(argument)?.split('/') ?? []);
  const flags = names.filter((name) => name.startsWith('-'));
  const flag = flags.find((name) => name.startsWith('--')) ?? flags[0];
  const { nargs, action, choices, dest } = call.keywords;
  const variable = textOf(dest) ?? (flag && names.find((other) => !other.startsWith('-')));
  const name = (flag?.length === 2 && variable) || (flag ?? names[0])?.replace(/^-+/, '');
  if (name === undefined) return undefined;
  const type = call.keywords.type && source.resolve(call.keywords.type, place).expression;
  const setting = (keyword: string) => source.value(call.keywords[keyword], place);
  const actionName = textOf(action) ?? lastName(action);
  const isSwitch =
    /^(store_|count|Boolean|version)/.test(actionName) || setting('is_flag') || textOf(call.args[0])?.includes('/');
  const count = setting('nargs') ?? lastName(nargs);
  const takesMany = count !== '' && count !== '?';
  const isOptional = count === '?' || count === '*' || count === 'REMAINDER' || 'default' in call.keywords;
  return {
    name,
    flag,
    aliases: [...flags, ...(actionName.startsWith('Boolean') ? [`--no-${name}`] : [])],
    variable,
    defaultValue:
      defaultOf(source, call.keywords.default, place) ?? (isSwitch ? actionName === 'store_false' : undefined),
    hasComputedDefault: 'default' in call.keywords && setting('default') === undefined,
    type: typeNamed(lastName(type)),
    bounds: boundsOf(source, type, place),
    choices: choicesOf(source, lastName(type) === 'Choice' && type?.kind === 'call' ? type.args[0] : choices, place),
    takes: isSwitch ? 'nothing' : count === 'REMAINDER' ? 'rest' : takesMany ? 'many' : undefined,
    required: Boolean(setting('required') ?? (flag === undefined && !isOptional)),
  };
}

/** The subcommand whose parser, or one of its groups, a call is made on. */
function subcommandOf(source: Source, call: Placed<Call>, depth = 0): string | undefined {
  if (call.name === 'add_parser') return textOf(call.args[0]);
  // A script may use one variable for each of its subparsers in turn.
  const earlier = source.facts.calls.slice(0, source.facts.calls.indexOf(call));
  const made = source.assignmentsTo(nameOf(call.owner), call.place).map(({ value }) => JSON.stringify(value));
  const maker = earlier.findLast(
    ({ place: _, ...other }) => /^add_(parser|\w+_group)$/.test(other.name) && made.includes(JSON.stringify(other)),
  );
  if (maker) return subcommandOf(source, maker, depth + 1);
  // A function may add options to the parser that it is given.
  const parsers = source
    .callersOf(call.place)
    .flatMap(({ args: [owner], ...rest }) => (owner ? [{ owner, rest }] : []));
  const [only] = parsers;
  if (parsers.length !== 1 || !only || depth > 2) return undefined;
  return subcommandOf(source, { ...only.rest, args: [], owner: only.owner }, depth + 1);
}

export function readArgparse(source: Source, args: string[]): CommandLine | undefined {
  // An imported module may have a parser of its own, for when it is run as a script.
  const isOwn = ({ place }: Placed<Call>): boolean => !source.isUnused(place);
  const calls = source.calls(/^add_(argument|option)$/).filter(isOwn);
  const parses = source.calls(/^parse_(known_)?args$/).some(isOwn);
  if (calls.length === 0 && !parses) return undefined;
  const names = source.calls(/^add_parser$/).flatMap((call) => textOf(call.args[0]) ?? []);
  const subcommand = pickSubcommand(names, args);
  const overrides = source.calls(/^set_defaults$/).filter(isOwn);
  const inputs = calls.flatMap((call): Input[] => {
    const input = declared(source, call, call.place);
    const home = names.length > 0 ? subcommandOf(source, call) : undefined;
    if (!input || (home !== undefined && home !== subcommand)) return [];
    const variable = input.variable ?? input.name.replaceAll('-', '_');
    const override = overrides.findLast(({ keywords }) => Object.hasOwn(keywords, variable))?.keywords[variable];
    const defaultValue = defaultOf(source, override) ?? input.defaultValue;
    // Without a `type`, a number arrives as a string.
    const type = 'type' in call.keywords || typeof defaultValue !== 'number' ? input.type : 'str';
    const isShared = call.place.scope !== '' && source.callersOf(call.place).length > 1;
    const isParent = source.calls(/^add_parser$/).some(({ keywords: { parents } }) => {
      return parents?.kind === 'list' && parents.items.some((item) => nameOf(item) === nameOf(call.owner));
    });
    return [{ ...input, defaultValue, type, isGlobal: names.length > 0 && !home && !isShared && !isParent }];
  });
  const handsParserOver = source.facts.calls.some((call) => call.args.some((it) => /parser$/i.test(nameOf(it))));
  return {
    inputs: [
      ...(subcommand ? [] : unknownSubcommand(names)),
      ...inputs.filter((input) => inputs.find(({ name }) => name === input.name) === input),
    ],
    subcommand,
    hasHiddenOptions: handsParserOver || inputs.length < 1 || calls.some((call) => !textOf(call.args[0])),
  };
}

const decorator = ({ decorators }: PythonFunction, name: string): Expression | undefined =>
  decorators.find((it) => lastName(it) === name);

/** The name on the command line of a function that is a command of click or Typer. */
export function commandName(command: PythonFunction): string {
  const call = decorator(command, 'command');
  return (call?.kind === 'call' && textOf(argumentOf(call, 'name', 0))) || command.name.replaceAll('_', '-');
}

export const commandsOf = (source: Source, kind = 'command'): PythonFunction[] =>
  source.facts.functions.filter((it) => it.place.file === 0 && decorator(it, kind));

export function readClick(source: Source, args: string[]): CommandLine | undefined {
  const commands = commandsOf(source);
  if (commands.length === 0 || source.imports('typer')) return undefined;
  const [group] = commandsOf(source, 'group');
  const names = group ? commands.map(commandName) : [];
  const subcommand = pickSubcommand(names, args);
  const command = group ? commands.find((it) => commandName(it) === subcommand) : commands.at(-1);
  const inputsOf = (owner: PythonFunction | undefined): Input[] =>
    (owner?.decorators ?? []).flatMap((it) => {
      const input = it.kind === 'call' && /^(option|argument)$/.test(it.name) && declared(source, it, TOP);
      if (!input || it.kind !== 'call') return [];
      // click takes the type from the default.
      const isWhole = !('type' in it.keywords) && isIntegerLiteral(it.keywords.default);
      const type = input.type ?? (isWhole ? 'int' : typeof input.defaultValue === 'number' ? 'float' : undefined);
      return [{ ...input, type, isGlobal: owner === group }];
    });
  return {
    inputs: [...inputsOf(group), ...(command ? inputsOf(command) : unknownSubcommand(names))],
    subcommand,
    hasHiddenOptions: command?.decorators.some((it) => !/^(option|argument|command|pass_\w+)$/.test(lastName(it))),
  };
}

/** JSON makes 1.0 and 1 the same, so the facts mark a float. */
export const isIntegerLiteral = (expression: Expression | null | undefined): boolean =>
  expression?.kind === 'value' && typeof expression.value === 'number' && !expression.isFloat;

export function readAbseil(source: Source): CommandLine | undefined {
  const required = source.calls(/^mark_flags?_as_required$/).flatMap((call) => source.value(call.args[0]));
  const inputs = source.calls(/^DEFINE_/).flatMap((call): Input[] => {
    const name = textOf(argumentOf(call, 'name', 0));
    if (name === undefined) return [];
    const kind = call.name.replace('DEFINE_', '');
    return [
      {
        name,
        flag: `--${name}`,
        type: typeNamed(kind),
        bounds: boundsOf(source, call),
        defaultValue: defaultOf(source, argumentOf(call, 'default', 1)),
        choices: kind === 'enum' ? choicesOf(source, argumentOf(call, 'enum_values', 2)) : undefined,
        takes: kind.startsWith('bool') ? 'nothing' : undefined,
        required: required.includes(name) || source.value(call.keywords.required) === true,
      },
    ];
  });
  return inputs.length > 0 ? { inputs } : undefined;
}
