import {
  isBareOption,
  isOptionOf,
  isPlaceholder,
  type Part,
  type Placeholder,
} from '../../../trial-runner/protocol/placeholders.ts';
import type { Json } from '../parameter.ts';
import { isTypedFloat, numberIn } from '../typed-float.ts';
import { type Findings, isMap, show } from './findings.ts';
import { partsOf, type Scope } from './placeholders.ts';
import { type Declaration, declaredOptions, parsesValues, usesHydra, usesJsonargparse } from './script-options.ts';

/** A placeholder that is a whole argument, or the whole value of `--option=` or `key=`. */
interface Use extends Placeholder {
  /** The argument's text before the placeholder. */
  prefix: string;
  /** From the prefix, or else the argument before. */
  option?: string;
  declared?: Declaration;
  values: (Json | undefined)[];
}

/** What is known of the script. Without its code, Python's usual parsers are assumed. */
interface Script {
  isHydra: boolean;
  /** Its code is not at hand, and it is Python. */
  isUnreadPython: boolean;
  parsesValues: boolean;
  /** The Trainer's arguments take a map as JSON, though not a list. */
  parsesMaps: boolean;
  /** It uses tyro or Fire, to which `false` is not a boolean. */
  needsPythonBooleans: boolean;
}

const MAX_SHOWN = 4;

/** Warns where a value will plainly be refused or misread in the form that the command gives it. */
export function checkArguments(command: string[], scope: Scope, code: string | undefined, findings: Findings): void {
  const isJsonargparse = usesJsonargparse(code ?? '');
  const declarations = declaredOptions(isJsonargparse ? '' : (code ?? ''));
  const script: Script = {
    isHydra: usesHydra(code ?? '') || command.some((argument) => /^(\+[\w+]|hydra[./])/.test(argument)),
    isUnreadPython: code === undefined && command.some((argument) => /\.py$|(^|\/)python[\d.]*$/.test(argument)),
    parsesValues: isJsonargparse || parsesValues(`${code ?? ''} ${command.join(' ')}`),
    parsesMaps: code?.includes('HfArgumentParser') ?? false,
    needsPythonBooleans: /\btyro\.cli\(|\bFire\(/.test(code ?? '') && !code?.includes('FlagConversionOff'),
  };
  const problems: { field: string; problem: string }[] = [];
  for (const [index, argument] of command.entries()) {
    const parts = partsOf(argument, scope);
    const [problem] = parts.flatMap((part, at) => {
      if (!isPlaceholder(part)) return [];
      const stuck = stuckSwitch(part, declarations, command.slice(0, index + 1), scope);
      if (stuck) return stuck;
      const place = placeOf(parts, at, command[index - 1]);
      if (!place) return [];
      const use = {
        ...part,
        ...place,
        values: scope.valuesOf(part.name),
        declared: declarations.get(place.option ?? ''),
      };
      // A shell parses its line again, so only the one mistake that no script notices is judged there.
      if (place.isInShellLine) return (use.filters.length === 0 && booleanProblem(use, script)) || [];
      return problemOf(use, script) ?? [];
    });
    if (problem && problems.push({ field: `trainable.command[${index}]`, problem }) === MAX_SHOWN) break;
  }
  const [first, ...others] = problems;
  if (!first) return;
  const rest = others.map(({ field, problem }) => `. Also spec.${field}: ${problem}`);
  findings.warn('ArgumentMisread', first.field, first.problem + rest.join(''));
}

/** A false `flag` gives no argument, which leaves the script's default. `upTo` ends with the placeholder's argument. */
function stuckSwitch(
  { name, flag = '' }: Placeholder,
  declarations: Map<string, Declaration>,
  upTo: string[],
  scope: Scope,
): string | undefined {
  const { isOnByDefault, offSwitch } = declarations.get(flag) ?? {};
  if (!isOnByDefault || !scope.valuesOf(name).includes(false)) return undefined;
  const problem = `the script's ${flag} is on by default, so false changes nothing`;
  if (offSwitch === undefined) return `${problem}; make its default False`;
  const isTurnedOff = upTo.some((argument) => argument.split(/[\s:}]+/).includes(offSwitch));
  return isTurnedOff ? undefined : `${problem}; put the argument "${offSwitch}" before this one`;
}

/** Undefined unless the placeholder at `at` is a whole value. */
function placeOf(
  parts: Part[],
  at: number,
  previous = '',
): (Pick<Use, 'prefix' | 'option'> & { isInShellLine: boolean }) | undefined {
  const before = parts[at - 1] ?? '';
  if (typeof before !== 'string') return undefined;
  const inLine = /\s(--[\w.-]+)[= ]$/.exec(before)?.[1];
  if (inLine) return { prefix: `${inLine}=`, option: inLine, isInShellLine: true };
  if (at > 1 || at < parts.length - 1 || !/^([\w+~@./-]+=)?$/.test(before)) return undefined;
  return { prefix: before, option: [before ? before.slice(0, -1) : previous].find(isBareOption), isInShellLine: false };
}

function problemOf(given: Use, script: Script): string | undefined {
  // The option before a placeholder that gives options itself is a switch.
  const givesOptions = given.flag?.startsWith('-') || given.values.some(startsWithOption);
  const followsSwitch = !given.prefix && (givesOptions || (given.declared?.takesNoValue && !isBoolean(given)));
  const use = followsSwitch ? { ...given, option: undefined, declared: undefined } : given;
  const problem = danglingOption(use) ?? takenForOption(use);
  if (problem || use.filters.includes('spread')) return problem ?? spreadProblem(use, script);
  if (use.filters.some((filter) => filter !== 'optional')) return undefined;
  if (use.prefix && !use.option) return script.isHydra ? hydraProblem(use) : undefined;
  // Dotted options are jsonargparse's and LightningCLI's.
  if (use.option?.includes('.') && script.isUnreadPython) return undefined;
  return booleanProblem(use, script) ?? jsonProblem(use, script);
}

const isFalse = (value: unknown): boolean => value === false || value === 'false' || value === 'False';
const startsWithOption = (value: unknown): boolean =>
  Array.isArray(value) ? startsWithOption(value[0]) : typeof value === 'string' && /^--?[a-z]/i.test(value);
const isBoolean = ({ values }: Use): boolean => values.some((value) => value === true || isFalse(value));
const isCollection = (value: unknown): boolean => typeof value === 'object' && value !== null && !isTypedFloat(value);
const written = ({ name, filters }: Use, ...added: string[]): string => `{{${[name, ...filters, ...added].join('|')}}}`;

function danglingOption(use: Use): string | undefined {
  const { name, option, prefix, filters, flag, values, declared } = use;
  if (prefix || !option || declared?.nargs === '?' || (isOptionOf(option, name) && !flag)) return undefined;
  const dropsNull = filters.includes('optional') || filters.includes('spread');
  if (!flag && !values.some((value) => value === undefined || (value === null && dropsNull))) return undefined;
  const solution = flag
    ? `write "{{${name}|flag:${option}=${flag}}}" in place of both`
    : filters.includes('spread')
      ? `name the parameter ${option.replace(/^-+/, '')}, so that both are left out`
      : `write "${option}=${written(use)}" as one argument`;
  return `when ${show(name)} gives no argument, ${option} stays and takes the next one for its value; ${solution}`;
}

function takenForOption(use: Use): string | undefined {
  const looksLikeOption = (value: unknown): boolean =>
    numberIn(value) === -Infinity || (typeof value === 'string' && /^-[\d.]+e[-+]?\d+$/i.test(value));
  if (use.prefix || !use.option || !use.values.some(looksLikeOption)) return undefined;
  const problem = `argparse takes a negative value of ${show(use.name)} for an option`;
  return `${problem}; write "${use.option}=${written(use)}" as one argument`;
}

function spreadProblem(use: Use, script: Script): string | undefined {
  const { name, option, prefix, declared, values } = use;
  if (!option) return undefined;
  if (prefix && (declared ? !declared.repeats : script.isUnreadPython)) {
    const problem = `this repeats ${option} for each item, and an option with nargs keeps only the last`;
    return `${problem}; write two arguments, ${option} and "${written(use)}"`;
  }
  if (!prefix && declared?.repeats && !declared.nargs) {
    return `the script takes one item for each ${option}; write "${option}=${written(use)}" as one argument`;
  }
  if (declared?.nargs !== '+' || !values.some((value) => Array.isArray(value) && value.length === 0)) return undefined;
  return `${show(name)} can be an empty list, and the script's ${option} needs an item; use null to leave it out`;
}

function booleanProblem(use: Use, script: Script): string | undefined {
  const { name, option, declared, values } = use;
  if (!option || !isBoolean(use)) return undefined;
  const asSwitch = `write "{{${name}|flag:${option}}}"${use.prefix ? '' : ' in place of both arguments'}`;
  if (declared?.takesNoValue) return `the script's ${option} takes no value; ${asSwitch}`;
  if (!values.some(isFalse)) return undefined;
  const misread = `argparse's type=bool reads ${option}=false as true`;
  if (declared?.isArgparse && declared.type === 'bool')
    return `${misread}; write "${option}={{${name}|flag:1}}" if its default is False, or else use choice: ["", "1"]`;
  if (declared || !values.includes(false)) return undefined;
  if (script.needsPythonBooleans)
    return `tyro and Fire do not read false as a boolean; ${asSwitch}, or use the choices that the script's --help shows`;
  if (!script.isUnreadPython) return undefined;
  return `${misread}, and a switch refuses it; ${asSwitch}, or "${use.prefix}${written(use, 'json')}" if the script reads the word false`;
}

function jsonProblem(use: Use, script: Script): string | undefined {
  const { name, option, prefix, declared, values, filters } = use;
  const type = declared?.type ?? 'str';
  const refusesText = /^(int|float)$/.test(type) || declared?.nargs !== undefined || declared?.repeats;
  if (!refusesText && (type !== 'str' || script.parsesValues)) return undefined;
  const keep = `, or "${prefix}${written(use, 'json')}" if the script reads JSON`;
  if (values.some(Array.isArray)) {
    const spread = `"${written(use, 'spread')}"`;
    const form =
      prefix && declared?.repeats ? `"${prefix}${spread.slice(1)}` : prefix ? `${option} and ${spread}` : spread;
    return `a list of ${show(name)} arrives as one argument of JSON; write ${form} for one argument for each item${keep}`;
  }
  if (values.some(isCollection) && !script.parsesMaps) {
    return `a map of ${show(name)} arrives as JSON; pass each member as "{{${name}/KEY}}"${keep}`;
  }
  if (!values.includes(null) || filters.includes('optional')) return undefined;
  const problem = `a null of ${show(name)} arrives as the text null`;
  return `${problem}; write "${prefix}${written(use, 'optional')}" to leave the argument out${keep}`;
}

function hydraProblem(use: Use): string | undefined {
  const value = use.values.find(needsHydraSyntax);
  if (value === undefined) return undefined;
  return `Hydra cannot read ${show(value)} in this form; write "${use.prefix}${written(use, 'hydra')}"`;
}

/** Hydra reads JSON's null, booleans, finite numbers and lists. A string may be meant as Hydra's own syntax. */
function needsHydraSyntax(value: Json | undefined): boolean {
  if (typeof value === 'string') return !/^[[{'"]|\$\{|\\/.test(value) && /[^\w/+.$%*@?|: \t-]/.test(value);
  if (Array.isArray(value)) return value.some((item) => typeof item === 'object' && needsHydraSyntax(item));
  return isTypedFloat(value) ? typeof value.$float === 'string' : isMap(value) && Object.keys(value).length > 0;
}
