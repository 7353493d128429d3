import { basename, dirname, extname, resolve } from 'node:path';
import { API_VERSION } from '../../operator/api/names.ts';
import type { Json } from '../../operator/api/parameter.ts';
import type { SpecInput } from '../../operator/api/spec.ts';
import { guessObjective } from './objective.ts';
import { guessFixedValue, guessParameter, isOutputFolder } from './ranges.ts';
import { type Input, recognise, type Script, withoutComments } from './script.ts';

export interface Draft {
  experiment: { apiVersion: string; kind: string; metadata: { name: string }; spec: SpecInput };
  script: Script;
  /** What the user has to look at before the experiment can work. */
  notes: string[];
}

const IMAGES = { python: 'python:3.13-slim', node: 'node:24-slim', other: 'debian:stable-slim' };
const UNKNOWN = 'CHANGE-ME';

/** A first experiment for a script. `path` is relative to the experiment file's folder. */
export function draftExperiment(path: string, source: string, name: string): Draft {
  const text = withoutComments(source);
  const script = recognise(path, text);
  const notes: string[] = [];
  const parameters = script.inputs.flatMap((input) => guessParameter(input) ?? []);
  const isTuned = (input: Input): boolean => parameters.some((parameter) => parameter.name === input.name);
  const writesToTrial = (input: Input): boolean => script.form === 'command' && isOutputFolder(input);
  const config: Record<string, Json> = {};
  for (const input of script.inputs.filter((input) => input.required && !isTuned(input) && !writesToTrial(input))) {
    const value = input.choices?.[0] ?? guessFixedValue(input) ?? UNKNOWN;
    setPath(config, input.name.split('/'), value);
    if (value === UNKNOWN) notes.push(`the script needs a value for ${input.name}: replace ${UNKNOWN} in spec.config`);
  }
  const objective = guessObjective(text, script);
  if (!objective) {
    const how = script.form === 'command' ? 'print a line such as loss=0.25' : 'return its metrics';
    notes.push(`no metric was recognised: make the script ${how}, and name it in spec.objectives`);
  }
  if (objective?.isSure === false) notes.push(`check spec.objectives: minimising ${objective.metric} is a guess`);
  if (parameters.length === 0) notes.push('nothing to tune was recognised: add spec.parameters');

  const passed = script.inputs.filter((input) => input.required || isTuned(input) || writesToTrial(input));
  const spec: SpecInput = {
    trainable: trainableOf(path, source, script, passed),
    objectives: objective && [{ metric: objective.metric, mode: objective.mode }],
    config: Object.keys(config).length > 0 ? config : undefined,
    parameters: parameters.length > 0 ? parameters : undefined,
    budget: {
      trials: parameters.length > 0 ? 12 : 1,
      parallel: 2,
      iterations: script.form === 'class' ? 10 : undefined,
    },
    metrics: objective?.pattern ? { patterns: [objective.pattern] } : undefined,
    template: { spec: { containers: [{ name: 'trainable', image: IMAGES[script.language] }] } },
  };
  return { experiment: { apiVersion: API_VERSION, kind: 'Experiment', metadata: { name }, spec }, script, notes };
}

function trainableOf(path: string, source: string, script: Script, passed: Input[]): SpecInput['trainable'] {
  const { language, form, symbol } = script;
  if (form !== 'command') {
    return language === 'python' ? { python: `${path}:${symbol}` } : { node: symbol ? `${path}#${symbol}` : path };
  }
  const shebang = source
    .match(/^#!\s*(?:\/usr\/bin\/env\s+(?:-S\s+)?)?(.+)/)?.[1]
    ?.trim()
    .split(/\s+/);
  const program = { python: ['python3'], node: ['node'], other: shebang ?? (path.endsWith('.sh') ? ['sh'] : []) }[
    language
  ];
  const options = passed.map((input) => {
    const { name, flag = '' } = input;
    return `${flag}${flag.startsWith('--') ? '=' : ''}{{${isOutputFolder(input) ? 'trial.dir' : name}}}`;
  });
  return { command: [...program, path, ...(script.known?.arguments ?? []), ...options] };
}

function setPath(map: Record<string, Json>, [key = '', ...rest]: string[], value: Json): void {
  if (rest.length === 0) map[key] = value;
  else {
    if (!Object.hasOwn(map, key)) map[key] = {};
    setPath(map[key] as Record<string, Json>, rest, value);
  }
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
