import type { Json } from '../../../operator/api/parameter.ts';
import { blank } from '../../../operator/api/rules/blanks.ts';
import type { SpecInput } from '../../../operator/api/spec.ts';
import { type Parameter, setPath } from '../parameters.ts';
import type { Script } from '../script.ts';
import { argumentOf, type Call, type Expression, lastName, nameOf, type Place, type Placed } from './facts.ts';
import type { Source } from './source.ts';
import type { Trainable } from './trainable.ts';

// What a Ray Tune driver states. docs/from-ray-tune.md has the same table.

type Range = Omit<Parameter, 'name'>;

/** Ray rounds to multiples of the step, and Tunelet counts steps from `min`. */
const onSteps = (min: number, max: number, step: number) => ({
  min: Number((Math.ceil(min / step - 1e-9) * step).toPrecision(12)),
  max: Number((Math.floor(max / step + 1e-9) * step).toPrecision(12)),
  step,
});

const SAMPLERS: Record<string, [string[], (a: number, b: number, c: number) => Range]> = {
  uniform: [['lower', 'upper'], (min, max) => ({ float: { min, max } })],
  quniform: [['lower', 'upper', 'q'], (min, max, q) => ({ float: onSteps(min, max, q) })],
  loguniform: [['lower', 'upper'], (min, max) => ({ float: { min, max, scale: 'log' } })],
  qloguniform: [['lower', 'upper', 'q'], (min, max, q) => ({ float: { ...onSteps(min, max, q), scale: 'log' } })],
  randint: [['lower', 'upper'], (min, max) => ({ int: { min, max: max - 1 } })],
  lograndint: [['lower', 'upper'], (min, max) => ({ int: { min, max: max - 1, scale: 'log' } })],
  // The upper bound is included, unless the step is 1.
  qrandint: [['lower', 'upper', 'q'], (min, max, q) => ({ int: onSteps(min, q === 1 ? max - 1 : max, q) })],
  qlograndint: [
    ['lower', 'upper', 'q'],
    (min, max, q) => ({ int: { ...onSteps(min, q === 1 ? max - 1 : max, q), scale: 'log' } }),
  ],
  randn: [['mean', 'sd'], (mean, stddev) => ({ normal: { mean, stddev } })],
  qrandn: [['mean', 'sd', 'q'], (mean, stddev, step) => ({ normal: { mean, stddev, step } })],
};
const SAMPLER_DEFAULTS: Record<string, number> = { mean: 0, sd: 1, q: 1 };

function rangeOf(source: Source, call: Expression, place: Place): Range | undefined {
  if (call.kind !== 'call' || /random$/.test(nameOf(call.owner))) return undefined;
  if (call.name === 'choice' || call.name === 'grid_search') {
    const choice = source.choices(call.args[0] ?? Object.values(call.keywords)[0], place);
    return choice && { choice, ...(call.name === 'grid_search' && { grid: true }) };
  }
  const [names = [], make] = (Object.hasOwn(SAMPLERS, call.name) && SAMPLERS[call.name]) || [];
  const values = names.map((name, position) => {
    const given = argumentOf(call, name, position);
    return given ? source.number(given, place) : SAMPLER_DEFAULTS[name];
  });
  return values.includes(undefined) ? undefined : make?.(...(values as [number, number, number]));
}

function readSpace(source: Source, space: Expression | undefined, at: Place) {
  const parameters: Parameter[] = [];
  const config: Record<string, Json> = {};
  const read = (path: string[], given: Expression, from: Place): void => {
    const { expression, place } = source.resolve(given, from);
    const [range, value] = [rangeOf(source, expression, place), source.value(given, from)];
    const members = value === undefined || path.length === 0 ? source.members(expression, place) : undefined;
    if (range) parameters.push({ name: path.join('/'), ...range });
    else if (members) for (const member of members) read([...path, member.key], member.value, member.place);
    else if (path.length === 0) config.space = blank("the driver's search space, as spec.parameters");
    else if (value !== null) setPath(config, path, value ?? blank('a value, or make this a parameter'));
  };
  if (space) read([], space, at);
  return { parameters, config };
}

/** The class or function inside wrappers such as `with_resources`, and the arguments that they bind. */
function unwrap(source: Source, given: Expression | undefined, at: Place): { name: string; bound: string[] } {
  const { expression, place } = given ? source.resolve(given, at) : { expression: given, place: at };
  if (expression?.kind !== 'call') return { name: nameOf(expression), bound: [] };
  const inner = unwrap(source, argumentOf(expression, 'trainable', 0), place);
  const bound = expression.name === 'with_resources' ? [] : Object.keys(expression.keywords);
  return { name: inner.name, bound: [...inner.bound, ...bound.filter((name) => name !== 'trainable')] };
}

export const runsOnImport = ({ place }: Placed<Call>): boolean => !place.scope && place.conditions.length === 0;

export function readRayDriver(source: Source): (Trainable & Pick<Script, 'stated' | 'notes'>) | undefined {
  const driver = source.facts.calls.find((call) => call.name === 'Tuner' || /(^|\.)tune\.run$/.test(nameOf(call)));
  if (!driver || !source.imports('ray')) return undefined;
  const holders = [
    driver,
    ...source.calls(/^(TuneConfig|RunConfig|\w+Scheduler|\w+Search|PopulationBasedTraining|get_best_\w+)$/),
  ];
  const holderOf = (name: string) => holders.find(({ keywords }) => keywords[name]);
  const setting = (name: string): Json | undefined =>
    source.value(holderOf(name)?.keywords[name], holderOf(name)?.place);
  const count = (name: string): number | undefined =>
    Number(setting(name)) >= 1 ? Math.floor(Number(setting(name))) : undefined;

  const { name, bound } = unwrap(
    source,
    driver.keywords.trainable ?? argumentOf(driver, 'run_or_experiment', 0),
    driver.place,
  );
  const isClass = source.facts.classes.some((it) => it.name === name);
  const isOwn =
    [...source.facts.classes, ...source.facts.functions].some((it) => it.name === name && !it.place.scope) ||
    source.facts.imports.some((it) => it.endsWith(`.${name}`));
  const { parameters, config } = readSpace(source, driver.keywords.param_space ?? driver.keywords.config, driver.place);
  const gridSize = parameters.reduce((size, { grid, choice }) => size * (grid ? (choice?.length ?? 1) : 1), 1);
  const samples = holderOf('num_samples') ? count('num_samples') : 1;
  const stop = holderOf('stop');
  const rules = (stop?.keywords.stop && source.members(stop.keywords.stop, stop.place)) || [];
  const limits = new Map(rules.map(({ key, value, place }) => [key, source.number(value, place)]));
  const asha = holders.find((call) => /^(ASHA|AsyncHyperBand)Scheduler$/.test(call.name));
  const countsResults = [undefined, 'training_iteration'].includes(setting('time_attr') as string);
  const iterations = Math.min(
    limits.get('training_iteration') ?? Infinity,
    (countsResults && (count('max_t') ?? (asha && 100))) || Infinity,
  );
  const scheduler = asha && countsResults && iterations > (count('grace_period') ?? 1);
  const best = holders.find((call) => call.name.startsWith('get_best_') && call.args.length >= 2);
  const [metric, mode] = ['metric', 'mode'].map((key, position) => setting(key) ?? source.value(best?.args[position]));
  const stopRules = [...limits].flatMap(([metric, atLeast]) =>
    metric === 'training_iteration' || atLeast === undefined ? [] : [{ metric, atLeast }],
  );
  const stated: Partial<SpecInput> = {
    objectives: typeof metric === 'string' && (mode === 'min' || mode === 'max') ? [{ metric, mode }] : undefined,
    config,
    parameters,
    scheduler: scheduler
      ? { asha: { minIterations: count('grace_period'), reductionFactor: count('reduction_factor') } }
      : undefined,
    budget: {
      trials: samples && samples * gridSize,
      parallel: count('max_concurrent_trials'),
      iterations: iterations < Infinity ? iterations : undefined,
    },
    stop: stopRules.length > 0 ? stopRules : undefined,
  };
  const needed = source.functionNamed(name)?.parameters.filter((it) => bound.includes(it.name) && !it.value) ?? [];
  const starts = source.facts.calls.find(
    (call) => (call === driver && call.name === 'run') || (call.name === 'fit' && /tuner/i.test(lastName(call.owner))),
  );
  const change =
    (!isOwn && 'the name of a class or function at the top level of the script') ||
    (starts &&
      runsOnImport(starts) &&
      `${name}, after you move the call of ${starts.name} under if __name__ == "__main__"`) ||
    ((needed.length > 0 || (isClass && bound.length > 0)) &&
      `the name of a new function of config, which calls ${name} with ${bound.join(', ')}`);
  const other = holders.find((call) => /Scheduler$|^Population/.test(call.name));
  const notes = [
    ...(bound.length > 0 && !change
      ? [`the driver binds ${bound.join(', ')}; trials get the defaults of ${name} instead`]
      : []),
    ...(other && !scheduler && other.name !== 'FIFOScheduler'
      ? [`the driver's ${other.name} is not in the draft: add spec.scheduler`]
      : []),
    ...(samples === undefined ? ["the driver's num_samples is not known: check spec.budget.trials"] : []),
    ...(stop && (rules.length === 0 || [...limits.values()].includes(undefined))
      ? ["the driver's stop condition is not in the draft: add spec.stop"]
      : []),
  ];
  return { form: isClass ? 'class' : 'function', symbol: change ? blank(change) : name, stated, notes };
}
