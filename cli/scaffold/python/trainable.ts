import { named } from '../metrics/names.ts';
import { type Candidate, type Input, leafInputs, type Script } from '../script.ts';
import { type Expression, lastName, nameOf, type Place, type PythonFunction, textOf } from './facts.ts';
import { defaultOf, isIntegerLiteral } from './options.ts';
import type { Source } from './source.ts';

// A class with `step`, or a function of `config`.

export type Trainable = Pick<Script, 'form' | 'symbol'>;

const isWithin = ({ scope }: Place, name: string): boolean => `${scope}.`.startsWith(`${name}.`);

export function trainableClass(source: Source, hasOptions: boolean): Trainable | undefined {
  const found = source.facts.classes.findLast(({ name, bases, place }) => {
    // An optimizer or a learning-rate schedule has a `step` too, but takes arguments to be made.
    const needsNothing = source.declarations(name).every(({ name, value }) => value || name === 'config');
    const isPlain = source.functionNamed(`${name}.setup`) !== undefined || (!hasOptions && needsNothing);
    const hasStep = source.functionNamed(`${name}.step`)?.parameters.length === 1;
    return place.file === 0 && !place.scope && (/Trainable$/.test(`${bases}`) || (hasStep && isPlain));
  });
  return found && { form: 'class', symbol: found.name };
}

export function trainableFunction(source: Source, hasOptions: boolean): Trainable | undefined {
  const takesConfig = ({ place, parameters: [first, ...others] }: PythonFunction): boolean =>
    place.file === 0 && !place.scope && first?.name === 'config' && others.every(({ value }) => value);
  const functions = source.facts.functions.filter(takesConfig);
  const reporting = functions.findLast(({ name }) => source.calls(/^report$/).some((it) => isWithin(it.place, name)));
  const chosen = reporting ?? (hasOptions ? undefined : functions.at(-1));
  return chosen && { form: 'function', symbol: chosen.name };
}

/** The keys of `config["a"]["b"]` or `config.get("a")`, or undefined for anything else. */
function pathOf(expression: Expression): string[] | undefined {
  if (/^(self\.)?config$/.test(nameOf(expression))) return [];
  const isGet = expression.kind === 'call' && expression.name === 'get';
  const [of, key] =
    expression.kind === 'index' ? [expression.of, expression.key] : isGet ? [expression.owner, expression.args[0]] : [];
  const [outer, name] = [of && pathOf(of), textOf(key)];
  return outer && name !== undefined ? [...outer, name] : undefined;
}

export function configInputs(source: Source): Input[] {
  const { reads, calls } = source.facts;
  const own = reads.filter(({ place }) => place.file === 0).map(({ value }) => value);
  const tested = own.flatMap((it) =>
    it.kind === 'operation' && /In$/.test(it.operator) ? textOf(it.operands[0]) : [],
  );
  const indexed = own.flatMap((it): Input[] => {
    const name = pathOf(it)?.join('/');
    return name ? [{ name, required: !tested.includes(name) }] : [];
  });
  const called = calls.flatMap((call): Input[] => {
    const [name, fallback] = [pathOf(call)?.join('/'), call.args[1]];
    const defaultValue = defaultOf(source, fallback, call.place);
    const type = isIntegerLiteral(fallback) ? 'int' : typeof defaultValue === 'number' ? 'float' : undefined;
    if (name && call.place.file === 0) return [{ name, defaultValue, type, required: false }];
    // A map that is spread into an optimizer of PyTorch or Keras contains its learning rate.
    const spread = call.keywords['**'] && pathOf(call.keywords['**']);
    const rate = { optim: 'lr', optimizers: 'learning_rate' }[lastName(call.owner)];
    return spread?.length && rate ? [{ name: [...spread, rate].join('/'), required: true }] : [];
  });
  return leafInputs([...indexed, ...called]);
}

/** What a trainable returns or reports. */
export function returnedCandidates(source: Source, { form, symbol = '' }: Trainable): Candidate[] {
  const reports = source.calls(/^report$/);
  const inherits = form === 'class' && !source.functionNamed(`${symbol}.step`);
  const isResult = (place: Place): boolean =>
    inherits ? place.scope.endsWith('.step') : place.scope === (form === 'class' ? `${symbol}.step` : symbol);
  const keysOf = (value: Expression | undefined, place: Place, depth = 0): string[] => {
    const resolved = value && source.resolve(value, place).expression;
    const members = value && source.members(value, place);
    if (!members) {
      // It may come from another function of the script.
      const from = resolved?.kind === 'call' && depth < 2 ? resolved.name : undefined;
      const returns = source.facts.returns.filter((it) => it.place.scope.split('.').at(-1) === from);
      return returns.flatMap((it) => keysOf(it.value, it.place, depth + 1));
    }
    return members.flatMap(({ key, value, place }) =>
      value.kind === 'map' ? keysOf(value, place, depth).map((inner) => `${key}/${inner}`) : [key],
    );
  };
  const names = [
    ...source.facts.returns.filter(({ place }) => isResult(place)).flatMap(({ value, place }) => keysOf(value, place)),
    ...reports.flatMap(({ args, keywords, place }) => [
      ...keysOf(args[0] ?? keywords.metrics, place),
      ...Object.keys(keywords).filter((name) => !/^(metrics|checkpoint|\*\*)$/.test(name)),
    ]),
  ];
  return names.map((name) => named(name));
}

/** Whether a function reports inside a loop that is not known to end. */
export function reportsEndlessly(source: Source): boolean {
  const isOpen = ({ loops }: Place): boolean =>
    loops.some(({ over }) => over.kind === 'unknown' || /^(count|cycle|repeat)$/.test(lastName(over)));
  const yields = source.facts.returns.filter(({ value }) => value.kind === 'map');
  return [...source.calls(/^report$/), ...yields].some(
    ({ place }) => isOpen(place) || source.callersOf(place).some((call) => isOpen(call.place)),
  );
}
