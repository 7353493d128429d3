import { basename } from 'node:path';
import type { Input } from '../script.ts';
import { type Declaration, type Expression, lastName, nameOf, partsOf, textOf } from './facts.ts';
import {
  boundsOf,
  type CommandLine,
  choicesOf,
  commandName,
  commandsOf,
  defaultOf,
  isIntegerLiteral,
  pickSubcommand,
  typeNamed,
  unknownSubcommand,
} from './options.ts';
import type { Source } from './source.ts';

// Options that are a dataclass's fields, a function's parameters, or a module's variables.

const MAX_NESTING = 4;

/** The default inside `field(default=1)` or Typer's `Option(1)`. Null if there is none. */
function unwrapped(value: Expression | null): Expression | null {
  if (value?.kind !== 'call' || !/^(field|Field|Option|Argument)$/.test(value.name)) return value;
  return value.keywords.default ?? value.keywords.default_factory ?? value.args[0] ?? null;
}

/** An input for each field, with `.` between the names of nested dataclasses. */
export function declaredInputs(source: Source, declarations: Declaration[], prefix = ''): Input[] {
  return declarations.flatMap(({ name, annotation, value }): Input[] => {
    const given = unwrapped(value);
    const parts = annotation ? partsOf(annotation) : [];
    const isNested = source.facts.classes.some((it) => it.name === nameOf(annotation) && !/Enum/.test(`${it.bases}`));
    if (isNested && prefix.split('.').length <= MAX_NESTING) {
      const changed = given?.kind === 'call' ? given.keywords : {};
      const fields = source
        .declarations(nameOf(annotation))
        .map((it) => ({ ...it, value: changed[it.name] ?? it.value }));
      return declaredInputs(source, fields, `${prefix}${name}.`);
    }
    const has = (type: RegExp): boolean => parts.some((part) => type.test(lastName(part)));
    const listed = parts.flatMap((part) => (part.kind === 'index' && lastName(part.of) === 'Literal' ? part.key : []));
    const defaultValue = defaultOf(source, given);
    const implied = isIntegerLiteral(given) ? 'int' : typeof defaultValue === 'number' ? 'float' : undefined;
    return [
      {
        name: prefix + name,
        flag: `--${prefix}${name}`,
        variable: prefix + name,
        defaultValue,
        type: has(/^float$/) ? 'float' : (parts.map((part) => typeNamed(nameOf(part))).find(Boolean) ?? implied),
        choices: choicesOf(source, listed[0]),
        bounds: boundsOf(
          source,
          [value, ...parts].find((it) => /^(Field|Option|Argument)$/.test(lastName(it))),
        ),
        takes: has(/^(list|tuple|sequence)$/i) ? 'many' : undefined,
        required: given === null,
      },
    ];
  });
}

/** As tyro and Typer write an option: with hyphens, and a boolean as a pair of switches. */
function hyphenated(input: Input): Input {
  const name = input.name.replaceAll('_', '-');
  const asSwitch = typeof input.defaultValue === 'boolean' && { takes: 'nothing' as const, aliases: [`--no-${name}`] };
  return { ...input, name, flag: `--${name}`, ...asSwitch };
}

export function readTyro(source: Source): CommandLine | undefined {
  const call = source.calls(/^cli$/).find((it) => source.imports('tyro') && it.place.file === 0);
  if (!call) return undefined;
  const inputs = declaredInputs(source, source.declarations(lastName(call.args[0]))).map(hyphenated);
  return { inputs, hasHiddenOptions: inputs.length === 0 };
}

export function readTyper(source: Source, args: string[]): CommandLine | undefined {
  if (!source.imports('typer')) return undefined;
  const commands = commandsOf(source);
  const names = commands.length > 1 ? commands.map(commandName) : [];
  const subcommand = pickSubcommand(names, args);
  const run = source.calls(/^run$/).find((call) => nameOf(call) === 'typer.run');
  const command = run
    ? source.functionNamed(nameOf(run.args[0]))
    : commands.find((it) => names.length === 0 || commandName(it) === subcommand);
  if (!command) return { inputs: unknownSubcommand(names) };
  const inputs = command.parameters.flatMap((parameter) => {
    const kinds = [parameter.value, parameter.annotation].flatMap((it) => (it ? partsOf(it).map(lastName) : []));
    const isPositional = kinds.includes('Argument') || (parameter.value === null && !kinds.includes('Option'));
    const found = kinds.includes('Context') ? [] : declaredInputs(source, [parameter]).map(hyphenated);
    return found.map((input) => (isPositional ? { ...input, flag: undefined } : input));
  });
  return { inputs, subcommand };
}

/** Fire, jsonargparse, draccus and the like take a function or a dataclass, and keep its names. */
export function readSignature(source: Source): CommandLine | undefined {
  if (!source.imports('fire', 'jsonargparse', 'draccus', 'pyrallis', 'simple_parsing')) return undefined;
  const call = source.calls(/^(Fire|CLI|auto_cli|parse)$/).find(({ place }) => place.file === 0);
  const wrapped = source.facts.functions.find(({ decorators }) => decorators.some((it) => lastName(it) === 'wrap'));
  const target = call ? (call.args[0] ?? call.keywords.config_class) : wrapped?.parameters[0]?.annotation;
  const inputs = declaredInputs(source, source.declarations(lastName(target)));
  return inputs.length > 0 ? { inputs } : undefined;
}

/** nanoGPT's way: code that is given to `exec` sets the script's variables from `--name=value` and from files. */
export function readGlobals(source: Source, args: string[]): CommandLine | undefined {
  const { assignments, files, reads } = source.facts;
  const readsArguments = reads.some(({ value }) => nameOf(value) === 'sys.argv');
  if (!readsArguments || source.calls(/^globals$/).length === 0) return undefined;
  const isTop = ({ place }: (typeof assignments)[number]): boolean =>
    place.scope === '' && place.conditions.length + place.loops.length === 0;
  const own = assignments.filter((it) => it.place.file === 0 && isTop(it));
  // Variables after the line that collects the settings are the script's state.
  const end = own.findIndex(({ value }) => value && partsOf(value).some((part) => nameOf(part) === 'globals'));
  const isNamed = (file: number): boolean => args.some((word) => basename(word) === basename(files[file] ?? ''));
  const overrides = assignments.filter((it) => it.place.file > 0 && isTop(it) && isNamed(it.place.file));
  const byName = Map.groupBy(end < 0 ? own : own.slice(0, end), ({ target }) => nameOf(target));
  const declarations = [...byName].map(([name, [first]]) => {
    const { value = null } = overrides.findLast(({ target }) => nameOf(target) === name) ?? first ?? {};
    return { name, annotation: null, value };
  });
  return { inputs: declaredInputs(source, declarations).filter((input) => input.defaultValue !== undefined) };
}

/** The files that the script gives to `exec`. */
export const executedFiles = (source: Source): string[] =>
  source
    .calls(/^exec$/)
    .flatMap(partsOf)
    .flatMap((part) => textOf(part) ?? [])
    .filter((text) => text.endsWith('.py'));
