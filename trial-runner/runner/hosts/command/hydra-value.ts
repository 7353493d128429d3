import { Numeral, type Tree } from '../config.ts';

// Follows OverrideLexer.g4 and OverrideParser.g4 of hydra-core 1.3.

const NOT_FINITE: Record<string, string> = { Infinity: 'inf', '-Infinity': '-inf', NaN: 'nan' };
const PLAIN_WORD = /^(?!(true|false|null|inf|nan)$)[a-z_/][\w/.-]*$/i;

/** A value in the syntax of Hydra's overrides, which Hydra reads back with the same type. */
export function hydraValue(value: Tree): string {
  if (value instanceof Numeral) return NOT_FINITE[value.text] ?? value.text;
  if (typeof value === 'string') return PLAIN_WORD.test(value) ? value : quoted(value);
  if (Array.isArray(value)) return `[${value.map(hydraValue).join(',')}]`;
  if (!(value instanceof Map)) return String(value);
  const members = [...value].map(([key, item]) => `${key.replace(/[\\()[\]{}:=, \t]/g, '\\$&')}:${hydraValue(item)}`);
  return `{${members.join(',')}}`;
}

/** OmegaConf reads `${` as a reference after Hydra has removed the quotes, so there are two levels of escapes. */
function quoted(text: string): string {
  return `'${escaped(`${escaped(text, '${')}'`, "'").slice(0, -2)}'`;
}

/** In both grammars, a backslash is special only before `mark`. */
function escaped(text: string, mark: string): string {
  const doubled = text.replace(/\\+/g, (run, at: number) => (text.startsWith(mark, at + run.length) ? run + run : run));
  return doubled.split(mark).join(`\\${mark}`);
}
