import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import type { Command } from 'commander';
import { duration, durationSeconds } from '../operator/api/duration.ts';
import { blankErrors } from '../operator/api/rules/blanks.ts';
import { validateName, validateSpec } from '../operator/api/validate.ts';
import { InputError, invalidInput } from './files/input-error.ts';
import { printWarnings, writeYaml } from './files/output.ts';
import { readText } from './files/text.ts';
import { draftDocument } from './scaffold/document.ts';
import { type Draft, draftExperiment, nameFor } from './scaffold/draft.ts';
import { withArguments } from './scaffold/given-arguments.ts';
import { findPython } from './scaffold/python/facts.ts';
import { readPython } from './scaffold/python/index.ts';
import type { Request, Script } from './scaffold/script.ts';
import { readTextScript } from './scaffold/text-script.ts';
import { draftByTrying } from './scaffold/trying/index.ts';

interface Options {
  output?: string;
  name?: string;
  python?: string;
  try?: boolean;
  tryFor?: string;
}

const TRY_FOR = '60s';
const MAX_TRY_SECONDS = 86_400;

export function register(program: Command): void {
  program
    .command('init')
    .description('write a first experiment file for a training script; only --try runs the script')
    .argument('<script>', 'a Python or Node class or function, or a script with command-line options')
    .argument('[args...]', 'after --: arguments that every trial gets')
    .option(
      '-o, --output <file>',
      'the file to write, or - for standard output (default: experiment.yaml beside the script)',
    )
    .option('--name <name>', "the experiment's name")
    .option('--python <program>', 'the Python that reads and runs the script (default: python3)')
    .option('--try', 'run the script briefly in a copy of its folder, and draft from what it prints and writes')
    .option('--try-for <duration>', `--try, with this time limit (default: ${TRY_FOR})`)
    .action(init);
}

function secondsOf(text: string): number {
  const seconds = duration.safeParse(text).success ? durationSeconds(text) : Number(text);
  if (seconds > 0 && seconds <= MAX_TRY_SECONDS) return seconds;
  throw new InputError(`--try-for must be a duration such as 90s or 5m, of at most a day, not "${text}"`);
}

const pathFrom = (folder: string, path: string): string => relative(folder, path).split(sep).join('/');

/** The user typed a path from the current folder, and trials start in the launch folder. */
function fromLaunchFolder(word: string, launch: string): string {
  const [, flag = '', value = ''] = /^([^=/]*=)?(.*)$/s.exec(word) ?? [];
  const isMoved = value && !isAbsolute(value) && existsSync(value) && !existsSync(resolve(launch, value));
  // A plain word, such as `train`, may only happen to be a folder's name too.
  return isMoved && (/[./]/.test(value) || /data/i.test(word)) ? flag + pathFrom(launch, value) : word;
}

function readScript(request: Request, source: string, isPython: boolean): Script {
  if (isPython) return readPython(request);
  const script = readTextScript(request.path, source);
  return { ...script, inputs: withArguments(script.inputs, request.args) };
}

/** The blanks that the user has to fill in, and the warnings that `validate` would give. Throws on any other error. */
function review({ spec, others }: Draft, path: string): { blanks: string[]; warnings: string[] } {
  const [objective] = spec.objectives ?? [];
  const blanks = blankErrors(spec);
  if (!objective?.metric) {
    const found =
      others.length > 0
        ? `the candidates are ${others.join(', ')}`
        : 'make the script print a line such as val_loss=0.25';
    blanks.push(`spec.objectives: no metric was recognised as the score to optimise; ${found}`);
  } else if (!objective.mode)
    blanks.push(`spec.objectives: say whether ${objective.metric} is better low (min) or high (max)`);
  if (blanks.length > 0) return { blanks, warnings: [] };
  const validation = validateSpec(JSON.parse(JSON.stringify(spec)), 'cluster');
  if (!validation.ok) throw invalidInput(`The draft for ${path} is not a valid Experiment`, validation.errors);
  return { blanks, warnings: validation.warnings.map(({ message }) => message) };
}

async function init(path: string, args: string[], options: Options): Promise<void> {
  const { output = join(dirname(path), 'experiment.yaml'), name = nameFor(path) } = options;
  const seconds = options.try || options.tryFor !== undefined ? secondsOf(options.tryFor ?? TRY_FOR) : undefined;
  const source = readText(path, () => {});
  // These would otherwise be found only after the script has run.
  if (output !== '-' && existsSync(output))
    throw new InputError(`${output} already exists; name another file with --output`);
  if (validateName(name).length > 0) throw invalidInput('--name is not valid', validateName(name));

  const isPython = path.endsWith('.py') || /^#!.*python/.test(source);
  const named = options.python?.includes(sep) ? resolve(options.python) : options.python;
  const launch = resolve(dirname(output));
  const request: Request = {
    launch,
    path: pathFrom(launch, path).replace(/^(?!\.\.\/)/, './'),
    python: isPython ? findPython(named) : '',
    args: args.map((word) => fromLaunchFolder(word, launch)),
  };
  const script = readScript(request, source, isPython);
  if (args.length > 0 && (script.form !== 'command' || script.stated)) {
    throw new InputError(
      `${path} is run through its ${script.form === 'class' ? 'class' : 'function'}, which takes no arguments; put fixed values in spec.config`,
    );
  }
  if (seconds) console.error(`Running ${path} for up to ${seconds} s, in a copy of its folder.`);
  const draft = seconds
    ? await draftByTrying(script, request, source, seconds)
    : draftExperiment(script, request, source);
  const { blanks, warnings } = review(draft, path);
  writeYaml(output, draftDocument(draft, name, script.stated !== undefined));
  printWarnings([...blanks, ...draft.notes, ...warnings]);
  if (output === '-') return;
  const tuned = draft.spec.parameters?.map((parameter) => parameter.name).join(', ') ?? 'nothing';
  const next = blanks.length > 0 ? 'Fill in its blanks' : 'Check it';
  console.error(`Wrote ${output}: it runs ${path} as a ${script.form}, and tunes ${tuned}. ${next}, then:`);
  console.error(`  tunelet run ${output}\n  tunelet submit ${output} --code ${dirname(output)}`);
  if (!seconds && (script.hasHiddenOptions || !draft.spec.objectives?.[0]?.metric)) {
    console.error('With --try, init runs the script and can find what its source does not show.');
  }
}
