import type { Json } from '../../../operator/api/parameter.ts';
import { blank } from '../../../operator/api/rules/blanks.ts';
import type { Parameter } from '../parameters.ts';
import type { Script } from '../script.ts';
import { rangeOf as loopRange } from './calculate.ts';
import { argumentOf, type Call, type Expression, nameOf, type Place, type Placed, textOf } from './facts.ts';
import { runsOnImport } from './ray.ts';
import type { Source } from './source.ts';

// A trial calls the script's objective once, with an `optuna.trial.FixedTrial`. The script's own study never starts.

const MAX_REPEATS = 64;

function rangeOf(source: Source, call: Placed<Call>): Omit<Parameter, 'name'> | undefined {
  const kind = call.name.replace('suggest_', '');
  if (kind === 'categorical') {
    const choice = source.choices(argumentOf(call, 'choices', 1), call.place);
    return choice && { choice };
  }
  const given = [
    argumentOf(call, 'low', 1),
    argumentOf(call, 'high', 2),
    call.keywords.q ?? argumentOf(call, 'step', 3),
  ];
  const [min, max, step] = given.map((it) => source.number(it, call.place));
  if (min === undefined || max === undefined) return undefined;
  const isLog = kind === 'loguniform' || source.value(call.keywords.log, call.place) === true;
  return { [kind === 'int' ? 'int' : 'float']: { min, max, step, ...(isLog && { scale: 'log' }) } };
}

/** The `suggest_` call whose result an expression is. */
function suggestionIn(source: Source, given: Expression | undefined, at: Place): Placed<Call> | undefined {
  if (!given) return undefined;
  const { expression, place } = source.resolve(given, at);
  if (expression.kind === 'call') return expression.name.startsWith('suggest_') ? { ...expression, place } : undefined;
  if (expression.kind !== 'index') return undefined;
  const member = source.members(expression.of, place)?.find(({ key }) => key === source.text(expression.key));
  return member && suggestionIn(source, member.value, member.place);
}

const nameIn = (source: Source, call: Placed<Call>, bound: Record<string, Json> = {}) =>
  source.value(argumentOf(call, 'name', 0), call.place, bound);

/** For a call under `if kind == "a"`. Any other condition is left out, since a FixedTrial ignores unused values. */
function conditionOf(source: Source, { place }: Placed<Call>): Parameter['when'] {
  const { test, holds } = place.conditions.at(-1) ?? {};
  if (test?.kind !== 'operation' || !/^(Eq|In)$/.test(test.operator)) return undefined;
  const parent = suggestionIn(source, test.operands[0], place);
  const compared = source.value(test.operands[1], place);
  const choice = parent && compared !== undefined ? rangeOf(source, parent)?.choice : undefined;
  const active = choice?.filter((value) => [compared].flat().includes(value) === holds);
  return parent && active?.length ? { parameter: String(nameIn(source, parent)), in: active } : undefined;
}

/** One parameter, or one for each turn of a loop such as `for i in range(layers)`. Undefined if that is not known. */
function parametersOf(source: Source, call: Placed<Call>): Parameter[] | undefined {
  const [name, range] = [nameIn(source, call), rangeOf(source, call)];
  if (!range) return undefined;
  if (typeof name === 'string') return [{ name, ...range, when: conditionOf(source, call) }];
  const { variable = '', over } = call.place.loops.at(-1) ?? {};
  if (over?.kind !== 'call' || over.name !== 'range') return undefined;
  const parent = over.args.length === 1 ? suggestionIn(source, over.args[0], call.place) : undefined;
  const counts = parent && rangeOf(source, parent)?.int;
  const { start = 0, end } = loopRange(counts ? [counts.max] : over.args.map((it) => source.value(it, call.place)));
  if (end === undefined || end - start > MAX_REPEATS) return undefined;
  const from = (first: number, last: number): number[] => Array.from({ length: last - first + 1 }, (_, i) => first + i);
  const parameters = from(start, end - 1).map((turn) => {
    const isConditional = parent && counts && turn >= counts.min && !counts.step;
    const when = isConditional ? { parameter: String(nameIn(source, parent)), in: from(turn + 1, end) } : undefined;
    return { name: nameIn(source, call, { [variable]: turn }), ...range, when };
  });
  return parameters.every((it) => typeof it.name === 'string') ? (parameters as Parameter[]) : undefined;
}

/** Close enough to the source for a person to find the call. */
function written(name: Expression | undefined): string {
  const piece = (part: Expression): string => textOf(part) ?? `{${nameOf(part) || '...'}}`;
  if (name?.kind === 'text') return `f'${name.parts.map(piece).join('')}'`;
  if (name?.kind === 'operation') return name.operands.map(written).join(name.operator === 'Mod' ? ' % ' : ' + ');
  if (name?.kind === 'call') return `${nameOf(name)}(${name.args.map(written).join(', ')})`;
  return name?.kind === 'value' ? `'${name.value}'` : nameOf(name) || '...';
}

function blankFor(source: Source, call: Placed<Call>): [string, string] {
  const name = nameIn(source, call);
  if (typeof name === 'string') return [name, blank(`a value for this ${call.name}, or make it a parameter`)];
  const quoted = written(argumentOf(call, 'name', 0));
  const wanted = `one entry in spec.parameters for each real name that ${call.name}(${quoted}, ...) asks for, and delete this line`;
  return [quoted, blank(wanted)];
}

function program(objective: string, metrics: string[]): string {
  const values = metrics.length === 1 ? '[result]' : 'result';
  return [
    'import json, os, runpy, sys, optuna',
    'sys.argv.pop(0)',
    'sys.path.insert(0, os.path.dirname(sys.argv[0]))',
    'trial = optuna.trial.FixedTrial(json.load(open(os.environ["TUNELET_CONFIG"])))',
    `result = runpy.run_path(sys.argv[0])["${objective}"](trial)`,
    `print(json.dumps(dict(zip(${JSON.stringify(metrics)}, map(float, ${values})))))`,
  ].join('\n');
}

export function readOptunaStudy(
  source: Source,
  python: string,
  path: string,
): Pick<Script, 'stated' | 'notes'> | undefined {
  const [optimize] = source.calls(/^optimize$/);
  if (!optimize || !source.imports('optuna')) return undefined;
  const [study] = source.calls(/^create_study$/);
  const given = study?.keywords.directions ?? study?.keywords.direction;
  const directions = given ? [source.value(given, study?.place) ?? nameOf(given)].flat() : ['minimize'];
  const objectives = directions.map((direction, index) => ({
    metric: directions.length === 1 ? 'objective' : `objective_${index}`,
    mode: /(min|max)imize$/i.exec(String(direction))?.[1]?.toLowerCase() as 'min' | 'max',
  }));
  const found = source.calls(/^suggest_/).map((call) => ({ call, parameters: parametersOf(source, call) }));
  // Branches may suggest the same name, which is then active in each of them.
  const byName = Map.groupBy(
    found.flatMap(({ parameters }) => parameters ?? []),
    ({ name }) => name,
  );
  const parameters = [...byName.values()].flatMap(([first, other]) =>
    first ? { ...first, ...(other && { when: undefined }) } : [],
  );
  const unknown = found.flatMap(({ call, parameters }) => (parameters ? [] : [blankFor(source, call)]));
  const name = nameOf(argumentOf(optimize, 'func', 0));
  const isPlain = argumentOf(optimize, 'func', 0)?.kind === 'name' && source.functionNamed(name) !== undefined;
  const objective =
    (!isPlain && blank('the name of a new top-level function that takes only the trial')) ||
    (runsOnImport(optimize) ? blank(`${name}, after you move the study under if __name__ == '__main__'`) : name);
  const command = [
    python,
    '-c',
    program(
      objective,
      objectives.map(({ metric }) => metric),
    ),
    path,
  ];
  const trials = source.number(argumentOf(optimize, 'n_trials', 1), optimize.place);
  const prunes = source.calls(/^should_prune$|Pruning/).length > 0;
  return {
    stated: { trainable: { command }, objectives, config: Object.fromEntries(unknown), parameters, budget: { trials } },
    notes: prunes ? ["no trial is pruned: Tunelet gets only the objective's final value"] : [],
  };
}
