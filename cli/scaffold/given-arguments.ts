import { type Input, typedValue } from './script.ts';

/** An option with its values, or a positional argument, as the user typed it after `--`. */
export interface GivenArgument {
  words: string[];
  input?: Input;
  value?: string;
}

const isFlag = (word: string): boolean => /^--?[A-Za-z]/.test(word);
/** Most parsers take `--batch-size` and `--batch_size` alike, and Hydra puts `+` or `~` before a key. */
const plain = (flag: string): string => flag.replace(/^[+~]+/, '').replaceAll('_', '-');

function inputFor(flag: string, inputs: Input[]): Input | undefined {
  const flagsOf = (input: Input): string[] => [input.flag ?? [], input.aliases ?? []].flat().map(plain);
  const exact = inputs.find((input) => flagsOf(input).includes(plain(flag)));
  // argparse takes any beginning that only one option has.
  const begun = inputs.filter((input) => flag.startsWith('--') && plain(input.flag ?? '').startsWith(plain(flag)));
  return exact ?? (begun.length === 1 ? begun[0] : undefined);
}

export function groupArguments(args: string[], inputs: Input[], subcommand?: string): GivenArgument[] {
  const positionals = inputs.filter((input) => input.flag === undefined);
  const groups: GivenArgument[] = [];
  const rest = [...args];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, flag = '', attached] = /^([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
    const short = /^-[A-Za-z][^A-Za-z=]/.test(word) ? inputFor(word.slice(0, 2), inputs) : undefined;
    const input = isFlag(word) || attached !== undefined ? inputFor(flag, inputs) : undefined;
    if (!input && short) groups.push({ words: [word], input: short, value: word.slice(2) });
    else if (attached !== undefined && (input || isFlag(word))) groups.push({ words: [word], input, value: attached });
    else if (isFlag(word)) {
      const following = rest.findIndex((next) => isFlag(next) || next === subcommand);
      const most = { nothing: 0, many: Infinity, rest: Infinity, one: 1 }[input?.takes ?? 'one'];
      const values = rest.splice(0, Math.min(most, following < 0 ? rest.length : following));
      groups.push({ words: [word, ...values], input, value: values[0] });
    } else groups.push({ words: [word], input: word === subcommand ? undefined : positionals.shift(), value: word });
  }
  return groups;
}

/** The inputs, with the user's values in place of their defaults. */
export function withArguments(inputs: Input[], args: string[], subcommand?: string): Input[] {
  const groups = groupArguments(args, inputs, subcommand);
  return inputs.map((input) => {
    const given = groups.findLast((group) => group.input === input);
    if (!given) return input;
    const isNegation = given.words[0] !== input.flag && /^--no[-_]/.test(given.words[0] ?? '');
    return { ...input, isGiven: true, defaultValue: given.value === undefined ? !isNegation : typedValue(given.value) };
  });
}

/** The values that the user gave for an option. */
export function givenValues(args: string[], ...flags: string[]): string[] {
  const groups = groupArguments(args, [{ name: '', required: false, flag: flags[0], aliases: flags }]);
  return groups.flatMap(({ input, value, words }) =>
    input && flags.includes(words[0]?.split('=')[0] ?? '') ? [value ?? 'true'] : [],
  );
}
