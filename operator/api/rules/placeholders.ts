import { isPlaceholder, type Part, parseArgument } from '../../../trial-runner/protocol/placeholders.ts';
import type { Json } from '../parameter.ts';
import type { Spec } from '../spec.ts';
import { filterProblem } from './filters.ts';
import { type Findings, show } from './findings.ts';
import { didYouMean } from './nearest.ts';
import type { PossibleValues } from './possible-values.ts';

/** An example of each reserved placeholder's values. */
const IN_TRIALS = new Map<string, (Json | undefined)[]>([
  ['trial.name', ['name']],
  ['trial.dir', ['/dir']],
  ['trial.seed', [1]],
  ['trial.resumeFrom', ['/dir', undefined]],
  ['shared.dir', ['/dir']],
]);
const IN_QUERIES = ['trial.name', 'trial.seconds', 'pod.name', 'experiment.name', 'experiment.namespace'];

/** The placeholders that a field may use. */
export interface Scope {
  /** For suggestions. */
  names: string[];
  /** As `PossibleValues.of`. */
  valuesOf(name: string): (Json | undefined)[];
  /** The placeholders that have been checked, since many arguments may use one long list of choices. */
  accepted: Set<string>;
}

function scopeOf(config: PossibleValues, parameters: string[], reserved: string[]): Scope {
  return {
    names: [...parameters, ...reserved, 'experiment.name'],
    accepted: new Set(),
    valuesOf(name) {
      const values = (reserved.includes(name) ? IN_TRIALS.get(name) : undefined) ?? config.of(name);
      return values.length === 0 && name === 'experiment.name' ? ['name'] : values;
    },
  };
}

export const trialScope = ({ parameters }: Spec, config: PossibleValues): Scope =>
  scopeOf(
    config,
    parameters.map(({ name }) => name),
    [...IN_TRIALS.keys()],
  );

export const partsOf = (text: string, scope: Scope): Part[] =>
  parseArgument(text, (name) => scope.valuesOf(name).length > 0);

/** An argument whose placeholder has no value is left out, so a misspelt one would go unnoticed. */
export function checkPlaceholders(spec: Spec, config: PossibleValues, findings: Findings): void {
  const { trainable, parameters, prepare, metrics } = spec;
  function check(text: string, field: string, scope: Scope, misuse: (parts: Part[]) => string | undefined): void {
    if (findings.isFull) return;
    const parts = partsOf(text, scope);
    const problem = placeholderProblem(parts, scope) ?? misuse(parts);
    if (problem) findings.refuse(field, problem);
  }
  function checkCommand(command: string[] | undefined, field: string, scope: Scope): void {
    for (const [index, argument] of (command ?? []).entries()) {
      check(argument, `${field}[${index}]`, scope, (parts) => misuseInArgument(parts, command?.[index - 1]));
    }
  }

  const names = parameters.map(({ name }) => name);
  const inTrial = trialScope(spec, config);
  checkCommand(trainable.command, 'trainable.command', inTrial);
  check(metrics?.file ?? '', 'metrics.file', inTrial, misuseOutsideCommand);
  if (typeof metrics?.tensorboard === 'string') {
    check(metrics.tensorboard, 'metrics.tensorboard', inTrial, misuseOutsideCommand);
  }
  checkCommand(prepare?.command, 'prepare.command', scopeOf(config.withoutParameters(), [], ['shared.dir']));
  const inQuery: Scope = {
    names: IN_QUERIES,
    accepted: new Set(),
    valuesOf: (name) => (IN_QUERIES.includes(name) ? ['text'] : []),
  };
  for (const [index, { query }] of (metrics?.prometheus ?? []).entries()) {
    check(query, `metrics.prometheus[${index}].query`, inQuery, misuseOutsideCommand);
  }
  for (const [index, name] of names.entries()) {
    if (!trainable.command || !IN_TRIALS.has(name)) continue;
    findings.refuse(`parameters[${index}].name`, `${show(name)} is a reserved placeholder`);
  }
}

function placeholderProblem(parts: Part[], { names, valuesOf, accepted }: Scope): string | undefined {
  for (const placeholder of parts.filter(isPlaceholder)) {
    const key = JSON.stringify(placeholder);
    if (accepted.has(key)) continue;
    const { name } = placeholder;
    if (valuesOf(name).length === 0) {
      return `the placeholder ${show(name)} has no value here${didYouMean(name, names) || '; write \\{{ for a literal {{'}`;
    }
    const problem = filterProblem(placeholder, valuesOf(name));
    if (problem) return problem;
    accepted.add(key);
  }
  return undefined;
}

const filtersIn = (parts: Part[]): string[] => parts.filter(isPlaceholder).flatMap(({ filters }) => filters);

function misuseOutsideCommand(parts: Part[]): string | undefined {
  const [filter] = filtersIn(parts);
  return filter && `the filter ${filter} is for the arguments of a command; leave it out here`;
}

function misuseInArgument(parts: Part[], previous: string | undefined): string | undefined {
  const filters = filtersIn(parts);
  if (filters.filter((filter) => filter === 'spread').length > 1) return 'an argument can spread only one list';
  const filter = filters.find((one) => one === 'optional' || one === 'spread');
  const hasSpace = parts.some((part) => typeof part === 'string' && /\s/.test(part));
  if (filter === undefined || !hasSpace) return undefined;
  const problem = `the filter ${filter} would ${filter === 'spread' ? 'repeat' : 'remove'} this whole argument`;
  return /^-\w*c$/.test(previous ?? '')
    ? `${problem}; pass the value as a further argument, and use "$@" in the shell's text`
    : `${problem}; make the option and its value items of their own`;
}
