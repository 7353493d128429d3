import { basename, dirname, extname, resolve } from 'node:path';
import type { Json } from '../../operator/api/parameter.ts';
import { blank } from '../../operator/api/rules/blanks.ts';
import type { SpecInput } from '../../operator/api/spec.ts';
import { argumentsOf, IN_TRIAL_FOLDER, literalText, outputPath, programOf } from './command.ts';
import { stepClock } from './metrics/clock.ts';
import { matching } from './metrics/criterion.ts';
import { type Choice, chooseObjective } from './metrics/objective.ts';
import { chooseParameters, guessFixedValue, setPath, unknownDefaults } from './parameters.ts';
import type { Candidate, Request, Script } from './script.ts';

export interface Draft {
  /** An objective's metric or mode is null where the user has to fill it in. */
  spec: SpecInput;
  /** The metrics that could be the objective. */
  others: string[];
  /** What the user has to look at. */
  notes: string[];
}

/** What a run showed. It replaces what the source suggests. */
export interface Observed {
  choice?: Choice;
  isInTrialFolder?: boolean;
  /** The files that it wrote outside the trial's folder. */
  strays?: string[];
}

const IMAGES = { python: 'python:3.13-slim', node: 'node:24-slim', other: 'debian:stable-slim' };
/** For a trainable that does not end by itself. */
const ITERATIONS = 10;
/** With fewer, a scheduler has nothing to save. */
const ITERATIONS_FOR_SCHEDULER = 4;

const unlessEmpty = <T extends object>(value: T | undefined): T | undefined =>
  Object.keys(value ?? {}).length > 0 ? value : undefined;

/** It would not find its own files there, if it names them by relative paths. */
export const canRunInTrialFolder = ({ language, form, paths, stated }: Script): boolean =>
  form === 'command' && language !== 'other' && !stated && !paths?.reads.length;

/** A first experiment for a script. `source` is its text. */
export function draftExperiment(found: Script, request: Request, source: string, observed: Observed = {}): Draft {
  const isInTrialFolder =
    observed.isInTrialFolder ?? (canRunInTrialFolder(found) && Boolean(found.paths?.writes.length));
  const shared = [...new Set([...(observed.strays ?? []), ...((!isInTrialFolder && found.paths?.writes) || [])])];
  const script = { ...found, inputs: found.inputs.filter((input) => !input.savesModel || shared.length === 0) };
  const { stated = {} } = script;
  const parameters = stated.parameters ?? chooseParameters(script.inputs);
  const tuned = parameters.map(({ name }) => name);
  const { words, notes } = argumentsOf(script, request.args, tuned, isInTrialFolder);

  // A trial's files are read from its own folder only.
  const readable = script.candidates.filter(
    ({ sources }) => shared.length === 0 || !(sources?.file ?? sources?.tensorboard),
  );
  const { objective, others, note } = observed.choice ?? chooseObjective(readable, script, false);
  const own = stated.objectives ? undefined : objective && throughFramework(objective, script.candidates);
  const kept = script.criterion?.keepsBest ? script.criterion : undefined;
  const scope = kept && 'best';
  const isEndless = script.form === 'class' || script.mayBeEndless;
  const iterations = stated.budget?.iterations ?? own?.iterations ?? (isEndless ? ITERATIONS : undefined);
  const rungs = (own?.isEven && iterations) || 0;
  const canStopEarly = parameters.length > 0 && rungs >= ITERATIONS_FOR_SCHEDULER;
  const spec: SpecInput = {
    trainable: stated.trainable ?? {
      ...trainableOf(
        script,
        request,
        [...programOf(script, request, source), literalText(request.path), ...words],
        isInTrialFolder,
      ),
      framework: own?.framework,
    },
    objectives: stated.objectives ?? [{ metric: own?.metric ?? null, mode: own?.mode ?? null, scope } as never],
    progress: own?.progress ?? (own && !own.framework ? stepClock(own, script.inputs) : undefined),
    config: unlessEmpty(stated.config ?? fixedValues(script, tuned)),
    parameters: unlessEmpty(parameters),
    scheduler: stated.scheduler ?? (canStopEarly ? { auto: {} } : undefined),
    budget: {
      trials: stated.budget?.trials ?? (parameters.length > 0 ? 12 : 1),
      parallel: stated.budget?.parallel ?? 2,
      iterations,
    },
    stop: stated.stop,
    metrics: own?.sources,
    template: { spec: { containers: [{ name: 'trainable', image: IMAGES[script.language] }] } },
  };
  notes.push(...(script.notes ?? []), ...(note && own ? [note] : []), ...(own?.warnings ?? []));
  if (kept && !(own && matching([own], kept).length > 0))
    notes.push(
      `check spec.objectives: the script keeps the model with the best ${kept.name}, so only that score, with scope: best, describes the saved model`,
    );
  notes.push(...unknownDefaults(script.inputs, stated.parameters ? [] : parameters));
  if (isEndless && script.stated && !stated.budget?.iterations)
    notes.push(`the driver sets no limit of iterations, so the draft sets ${ITERATIONS}: check spec.budget.iterations`);
  if (shared.length > 0) notes.push(sharedFilesNote(found, shared));
  if (parameters.length === 0)
    notes.push('nothing to tune was recognised: give the script options, and add spec.parameters');
  return { spec, others, notes };
}

/** The callback gives the metric, so no file is read. Its `epoch` counts the complete ones, and is the default clock. */
function throughFramework(objective: Candidate, known: Candidate[]): Candidate {
  const framework = known.find((it) => it.metric === objective.metric && it.framework)?.framework;
  const { metric = 'epoch', every } = objective.progress ?? {};
  if (!framework || metric !== 'epoch') return { ...objective, framework: undefined };
  return {
    ...objective,
    framework,
    sources: undefined,
    warnings: undefined,
    progress: every ? { metric, every } : undefined,
  };
}

function sharedFilesNote({ inputs, paths }: Script, shared: string[]): string {
  const files = shared.slice(0, 3).join(', ');
  const saving = inputs.find((input) => input.savesModel)?.flag;
  const problem = saving
    ? `${saving} is left off, so trials save no model: they would overwrite each other's ${files}`
    : `the script writes to ${files}, so trials overwrite each other there, and "tunelet download" does not have it`;
  const why = paths?.reads.length ? ` It cannot start in the trial's folder, because it reads ${paths.reads[0]}.` : '';
  return `${problem}.${why} Make it write into the folder that $TUNELET_LOG_DIR names`;
}

function trainableOf(
  { language, form, symbol }: Script,
  { path, python }: Request,
  command: string[],
  isInTrialFolder: boolean,
): SpecInput['trainable'] {
  if (form === 'command') return { interpreter: isInTrialFolder ? IN_TRIAL_FOLDER : undefined, command };
  if (language === 'node') return { node: symbol ? `${path}#${symbol}` : path };
  return { python: `${path}:${symbol}`, interpreter: python === 'python3' ? undefined : [python] };
}

/** A value, or else a blank, for each input that the script requires and that gets none in another way. */
function fixedValues({ inputs, form }: Script, tuned: string[]): Record<string, Json> {
  const config: Record<string, Json> = {};
  for (const input of inputs) {
    const { name, flag, choices, required, isGiven, preset } = input;
    if (!required || isGiven || preset || tuned.includes(name) || (form === 'command' && outputPath(input))) continue;
    const wanted = choices
      ? `one of ${choices.slice(0, 12).join(', ')}`
      : `the value of ${flag ?? name}, which the script requires`;
    setPath(config, name.split('/'), guessFixedValue(input) ?? blank(wanted));
  }
  return config;
}

/** A valid name from the script's, or from its folder's when the script's is generic. */
export function nameFor(script: string): string {
  const stem = basename(script, extname(script));
  const words = /^(train|main|index|run)$/.test(stem) ? basename(dirname(resolve(script))) : stem;
  const name = words
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 40)
    .replace(/^-|-$/g, '');
  return name || 'experiment';
}
