import { Numeral, readTree, type Tree, writeTree } from '../config.ts';

// Under `framework: wandb`, a command keeps the macros of a sweep file, and gets what W&B's agent would give it.

/** As Python's `str` writes it. */
function pythonText(value: Tree, isInside = false): string {
  if (typeof value === 'string') return isInside ? `'${value.replace(/['\\]/g, '\\$&')}'` : value;
  if (value === null) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (value instanceof Numeral) return writeTree(value);
  if (Array.isArray(value)) return `[${value.map((item) => pythonText(item, true)).join(', ')}]`;
  return `{${[...value].map(([key, item]) => `${pythonText(key, true)}: ${pythonText(item, true)}`).join(', ')}}`;
}

const joined = (prefix: string) => (name: string, value: Tree) => [`${prefix}${name}=${pythonText(value)}`];

const FORMS: Record<string, (name: string, value: Tree) => string[]> = {
  args: joined('--'),
  args_no_hyphens: joined(''),
  args_append_hydra: joined('+'),
  args_override_hydra: joined('++'),
  args_no_equals: (name, value) => [`--${name}`, pythonText(value)],
  args_no_boolean_flags: (name, value) =>
    typeof value === 'boolean' ? (value ? [`--${name}`] : []) : joined('--')(name, value),
};

function withSlashes(tree: Tree): Tree {
  if (!(tree instanceof Map)) return tree;
  return new Map([...tree].map(([key, item]) => [key.replaceAll('%2F', '/'), withSlashes(item)]));
}

/** In a parameter's name a `/` nests, so the import writes a sweep's own as `%2F`. */
export const sweepConfig = (config: string): string => writeTree(withSlashes(readTree(config)));

/** The arguments that a macro stands for, or undefined for any other argument. */
export function sweepArguments(argument: string, config: string, configFile: string): string[] | undefined {
  const macro = /^\$\{(args\w*)\}$/.exec(argument)?.[1] ?? '';
  if (macro === 'args_json') return [config];
  if (macro === 'args_json_file') return [configFile];
  const form = FORMS[macro];
  return form && [...(readTree(config) as Map<string, Tree>)].flatMap(([name, value]) => form(name, value));
}
