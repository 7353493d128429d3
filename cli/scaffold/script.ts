import type { SpecInput } from '../../operator/api/spec.ts';

export type Literal = string | number | boolean;

/** What the user asked `init` for. */
export interface Request {
  /** The experiment file's folder, in which trials start. */
  launch: string;
  /** The script, from that folder. */
  path: string;
  python: string;
  /** What came after `--`. */
  args: string[];
}

/** The numbers that an option accepts. An open end is not one of them. */
export interface Bounds {
  min?: number;
  max?: number;
  isMinOpen?: boolean;
  isMaxOpen?: boolean;
}

/** A value that a script takes from its config or its command line. */
export interface Input {
  name: string;
  defaultValue?: Literal;
  /** Whether it has a default that only running the script would show. */
  hasComputedDefault?: boolean;
  type?: 'float' | 'int' | 'str';
  choices?: Literal[];
  bounds?: Bounds;
  /** Whether the script fails without it. */
  required: boolean;
  /** On a command line, such as `--lr`, or Hydra's `model.lr`. A positional argument has none. */
  flag?: string;
  aliases?: string[];
  /** What follows the flag, where that is not one value. `rest` is all later arguments. */
  takes?: 'nothing' | 'many' | 'rest';
  /** Its name in the source, where that differs. */
  variable?: string;
  /** Whether it has to come before the subcommand. */
  isGlobal?: boolean;
  /** The value that every trial gets, unless the user gives one. */
  preset?: string | true;
  /** Whether the user gave it after `--`. Then `defaultValue` is that value. */
  isGiven?: boolean;
  /** Set if the script writes there, so that each trial needs its own. A new folder must not exist yet. */
  output?: 'folder' | 'newFolder' | 'file';
  /** Whether the script loads from there, so that it is no output, whatever its name. */
  isRead?: boolean;
  /** Whether its value is a relative path that the script reads. */
  isRelativePath?: boolean;
  /** A switch such as `--save-model`. It is turned on only where trials do not overwrite each other's files. */
  savesModel?: boolean;
}

export type Sources = Pick<NonNullable<SpecInput['metrics']>, 'patterns' | 'file' | 'tensorboard'>;
export type Split = 'validation' | 'test' | 'training';

/** A metric that could be the objective. */
export interface Candidate {
  metric: string;
  /** Undefined when neither its name nor the script says which way is better. */
  mode?: 'min' | 'max';
  /** The data that it is measured on, if known. */
  split?: Split;
  /** Whether the script itself picks its best model by it. */
  isStated?: boolean;
  /** Whether it is the very value that the script compares before it saves. */
  isCompared?: boolean;
  /** Whether it is not the model's score, but a single batch's value, the best so far, or one term of a loss. */
  isPartial?: boolean;
  sources?: Sources;
  progress?: SpecInput['progress'];
  /** The script logs it through this library, whose callback can report it. */
  framework?: 'lightning' | 'transformers';
  /** What the runner said when it read this metric from a run. */
  warnings?: string[];
  /** A count of steps or epochs that comes with it. */
  counter?: string;
  /** How many iterations the script runs by itself. */
  iterations?: number;
  /** Whether a run showed that equal iterations mean equal amounts of training. */
  isEven?: boolean;
}

/** The score by which a script picks its best model. */
export interface Criterion {
  /** A metric's name, or the words of a variable. */
  name: string;
  mode?: 'min' | 'max';
  /** Whether it saves that model, or goes back to it at the end. */
  keepsBest: boolean;
}

/** The relative paths that a script uses, and that no option changes. */
export interface Paths {
  reads: string[];
  writes: string[];
}

export interface Script {
  language: 'python' | 'node' | 'other';
  form: 'class' | 'function' | 'command';
  /** The class or function, unless it is the default export. */
  symbol?: string;
  inputs: Input[];
  subcommand?: string;
  /** Whether it answers `--help`, and has options that its source does not show. */
  hasHiddenOptions?: boolean;
  candidates: Candidate[];
  criterion?: Criterion;
  /** Whether it has a function that scores the model on held-out data. */
  validates?: boolean;
  /** Whether it has held-out data at all. A plain `loss` is then most likely not measured on it. */
  hasHeldOutData?: boolean;
  /** A function that reports in a loop with no end that is known. */
  mayBeEndless?: boolean;
  paths?: Paths;
  /** Its modules and config files. */
  files?: string[];
  /** The folders of its configs. */
  folders?: string[];
  /** The part of a spec that a Ray Tune or Optuna driver states itself. */
  stated?: Partial<SpecInput>;
  notes?: string[];
}

/** Every relative path that the script is known to read. */
export const readPathsOf = ({ inputs, paths }: Script): string[] => [
  ...inputs.flatMap(({ isRelativePath, defaultValue }) => (isRelativePath ? String(defaultValue) : [])),
  ...(paths?.reads ?? []),
];

/** The last part of a name, in lower case and without separators. */
export const keyOf = (name: string): string =>
  (name.split(/[/.]/).at(-1) ?? '').toLowerCase().replace(/[^a-z0-9]/g, '');

/** `--wd` may show what it is only by its other spelling, or by its variable. */
export const namesOf = ({ name, variable, aliases = [] }: Input): string[] => [
  name,
  ...(variable ? [variable] : []),
  ...aliases.filter((alias) => alias.startsWith('--')),
];

/** Without such a switch the best trial would have no model. */
export const withSavingOn = (input: Input): Input =>
  /^save(model|checkpoints?)?$/.test(keyOf(input.name)) &&
  input.takes === 'nothing' &&
  !input.defaultValue &&
  !input.isGiven
    ? { ...input, preset: true, defaultValue: true, savesModel: true }
    : input;

export const isLiteral = (value: unknown): value is Literal => ['string', 'number', 'boolean'].includes(typeof value);

/** A value as it is typed on a command line. */
export function typedValue(text: string): Literal {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
  return /\d/.test(text) && Number.isFinite(Number(text)) ? Number(text) : text;
}

/** One input for each key that is used, apart from the maps that hold other keys. */
export function leafInputs(uses: Input[]): Input[] {
  const leaves = uses.filter(({ name }) => !uses.some((other) => other.name.startsWith(`${name}/`)));
  return [...Map.groupBy(leaves, ({ name }) => name)].map(([name, same]) => ({
    name,
    ...same.find(({ defaultValue }) => defaultValue !== undefined),
    required: same.every((use) => use.required),
  }));
}
