import { basename } from 'node:path';
import { groupArguments } from './given-arguments.ts';
import { type Input, keyOf, type Request, type Script } from './script.ts';

/** Starts a command in the trial's folder. Arguments that begin with `./` or `../` keep their meaning. */
export const IN_TRIAL_FOLDER = [
  'sh',
  '-c',
  [
    'for a; do',
    `  case $a in ./*|../*) a=$PWD/$a ;; *=./*|*=../*) a=\${a%%=*}=$PWD/\${a#*=} ;; esac`,
    '  shift; set -- "$@" "$a"',
    'done',
    'cd "$TUNELET_LOG_DIR" && exec "$0" "$@"',
  ].join('\n'),
];

const withDot = (path: string): string => path.replace(/^(?!\.\.?\/)/, './');

const FOLDER =
  /^(out|output|save|model|log|logs|logging|checkpoints?|ckpt|results?|run|work|exp|tensorboard|tb|defaultroot)(dir|folder)$/;
/** These may also name a file, which a default with an extension shows. */
const FOLDER_OR_FILE = /^(out|output|(out|output|save|log|results?)(path|file))$/;

/** The place in the trial's folder for an option that names where the script writes. */
export function outputPath({
  name,
  defaultValue = '',
  output,
  isRead,
  takes,
  choices,
  type,
}: Input): string | undefined {
  const key = keyOf(name);
  const isNamedSo =
    !isRead && !takes && !choices && (type ?? 'str') === 'str' && (FOLDER.test(key) || FOLDER_OR_FILE.test(key));
  // In Hydra's configs, one folder often follows another.
  if (!(output ?? isNamedSo) || typeof defaultValue !== 'string' || /\$\{[^}]*(hydra:|dir)/.test(defaultValue))
    return undefined;
  const isFile =
    output === 'file' || key.endsWith('file') || (!FOLDER.test(key) && /\w\.[a-z]\w*$/i.test(defaultValue));
  if (isFile) return defaultValue ? `{{trial.dir}}/${literalText(basename(defaultValue))}` : undefined;
  return output === 'newFolder'
    ? '{{trial.dir}}/output'
    : defaultValue.endsWith('/')
      ? '{{trial.dir}}/'
      : '{{trial.dir}}';
}

/** The user's text stays as it is, apart from the placeholders that every trial has. */
export const literalText = (text: string): string =>
  text.replace(/\{\{(?!(trial|shared|experiment)\.\w+(\|\w+)?\}\})/g, '\\{{');

function wordFor({ flag }: Input, value: string | true): string {
  if (value === true || flag === undefined) return value === true ? (flag ?? '') : value;
  if (flag.startsWith('-')) return `${flag}${flag.length === 2 ? '' : '='}${value}`;
  // A path with a comma or a bracket needs quotes in Hydra's syntax.
  return `${flag}=${value.startsWith('{{trial.dir}}') ? `'${value}'` : value}`;
}

export function programOf({ language }: Script, { path, python }: Request, source: string): string[] {
  if (language !== 'other') return [language === 'python' ? python : 'node'];
  const shebang = /^#!\s*(?:\/usr\/bin\/env\s+(?:-S\s+)?)?(.+)/.exec(source)?.[1];
  return shebang?.trim().split(/\s+/) ?? (path.endsWith('.sh') ? ['sh'] : []);
}

/** The script's arguments: the user's, and one for each input that is tuned, required, preset or an output. */
export function argumentsOf(
  { inputs, subcommand }: Script,
  args: string[],
  tuned: string[],
  isInTrialFolder: boolean,
): { words: string[]; notes: string[] } {
  const groups = groupArguments(args, inputs, subcommand);
  // All trials would write to the one place that the user named.
  const replaced = groups.filter(
    ({ input, value }) => input?.flag && outputPath(input) && !value?.includes('{{trial.'),
  );
  const kept = groups.filter((group) => !replaced.includes(group));
  const moved = (input: Input | undefined): string | undefined =>
    isInTrialFolder && input?.isRelativePath ? literalText(withDot(String(input.defaultValue))) : undefined;
  const own = inputs.flatMap((input) => {
    if (kept.some((group) => group.input === input)) return [];
    const placeholder = input.required || tuned.includes(input.name) ? `{{${input.name}}}` : undefined;
    const value =
      (input.flag || input.required ? outputPath(input) : undefined) ?? input.preset ?? moved(input) ?? placeholder;
    return value === undefined ? [] : [{ input, words: [wordFor(input, value)] }];
  });
  const theirs = kept.map(({ input, words }) => {
    const path = moved(input);
    return { input, words: input && path ? [wordFor(input, path)] : words.map(literalText) };
  });
  const takesRest = theirs.some(({ input }) => input?.takes === 'rest');
  const all = takesRest ? [...own, ...theirs] : [...theirs, ...own];
  const at = theirs.findIndex(({ words }) => words[0] === subcommand);
  const isEarly = (it: (typeof all)[number]): boolean =>
    it.input?.isGlobal === true || theirs.slice(0, Math.max(at, 0)).some((other) => other === it);
  const later = all.filter((it) => !isEarly(it) && it !== theirs[at]);
  const ordered = [...all.filter(isEarly), ...(subcommand ? [{ words: [subcommand] }] : []), ...later];
  return {
    words: ordered.flatMap(({ words }) => words),
    notes: replaced.map(
      ({ words }) =>
        `${words.join(' ')} is replaced by the trial's own folder, since trials would overwrite each other there`,
    ),
  };
}
