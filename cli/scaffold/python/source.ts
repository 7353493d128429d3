import type { Json } from '../../../operator/api/parameter.ts';
import type { Input } from '../script.ts';
import { calculate } from './calculate.ts';
import {
  type Call,
  type Declaration,
  type Expression,
  type Facts,
  lastName,
  nameOf,
  type Place,
  type Placed,
  type PythonFunction,
  textOf,
} from './facts.ts';

/** Names can refer to each other in a circle. */
const MAX_DEPTH = 8;

export const TOP: Place = { file: 0, scope: '', loops: [], conditions: [] };

export const scopeOf = ({ name, place }: Placed<{ name: string }>): string =>
  place.scope ? `${place.scope}.${name}` : name;

/** Answers questions about a script's source: what it calls, and what a name stands for. */
export class Source {
  readonly facts: Facts;
  /** The script's options, once they are known. They give `args.epochs` its value. */
  readonly #inputs: Input[];

  constructor(facts: Facts, inputs: Input[] = []) {
    this.facts = facts;
    this.#inputs = inputs;
  }

  imports(...packages: string[]): boolean {
    return this.facts.imports.some((name) => packages.includes(name.split('.')[0] ?? ''));
  }

  calls(name: RegExp): Placed<Call>[] {
    return this.facts.calls.filter((call) => name.test(call.name));
  }

  functionNamed(name: string): PythonFunction | undefined {
    return this.facts.functions.find((it) => scopeOf(it) === name);
  }

  /** A class's annotated fields, or else the parameters of its `__init__`; or a function's parameters. */
  declarations(name: string, depth = 0): Declaration[] {
    const found = this.facts.classes.find((it) => it.name === name);
    if (!found || depth > MAX_DEPTH) return this.functionNamed(name)?.parameters ?? [];
    const constructed = this.functionNamed(`${scopeOf(found)}.__init__`)?.parameters.slice(1);
    if (constructed) return constructed;
    const own = this.facts.assignments
      .filter(({ place, annotation }) => place.scope === scopeOf(found) && annotation)
      .map(({ target, annotation, value }) => ({ name: lastName(target), annotation, value }));
    const inherited = found.bases.filter((base) => base !== name).flatMap((base) => this.declarations(base, depth + 1));
    return [...new Map([...inherited, ...own].map((field) => [field.name, field])).values()];
  }

  /** The option that an expression such as `args.lr`, `cfg.model.lr` or `config["lr"]` reads. */
  inputOf(expression: Expression): Input | undefined {
    const key = expression.kind === 'index' ? textOf(expression.key) : undefined;
    const name = key ?? (expression.kind === 'name' ? expression.name : '');
    return this.#inputs.find((input) => `.${name}`.endsWith(`.${input.variable ?? input.name.replaceAll('-', '_')}`));
  }

  /** What is assigned to a name, in the nearest scope that assigns to it. */
  assignmentsTo(name: string, { file, scope }: Place): Facts['assignments'] {
    const all = this.facts.assignments.filter(({ target }) => target.kind === 'name' && target.name === name);
    if (name.startsWith('self.')) return all.filter(({ place }) => place.scope.split('.')[0] === scope.split('.')[0]);
    const visible = all.filter(({ place }) => place.file === file && `${scope}.`.startsWith(`${place.scope}.`));
    if (visible.length > 0) return visible;
    const global = all.filter(({ place }) => place.scope === '');
    return global.some(({ place }) => place.file === file) ? global.filter(({ place }) => place.file === file) : global;
  }

  /** Follows a name to the one expression that it stands for, if there is only one. */
  resolve(expression: Expression, place: Place, depth = 0): Placed<{ expression: Expression }> {
    const next = expression.kind === 'name' && depth < MAX_DEPTH ? this.#definition(expression.name, place) : undefined;
    return next ? this.resolve(next.expression, next.place, depth + 1) : { expression, place };
  }

  /** Undefined where only running the script can tell. `bound` gives values to loop variables. */
  value(expression: Expression | null | undefined, place = TOP, bound: Record<string, Json> = {}): Json | undefined {
    const lookUp = (at: Place, depth: number) => (named: Expression) => {
      const input = this.inputOf(named);
      if (input) return input.defaultValue;
      const next = named.kind === 'name' && depth < MAX_DEPTH ? this.#definition(named.name, at) : undefined;
      return next && evaluate(next.expression, next.place, depth + 1);
    };
    const evaluate = (it: Expression, at: Place, depth: number): Json | undefined =>
      calculate(it, bound, lookUp(at, depth));
    return expression ? evaluate(expression, place, 0) : undefined;
  }

  number(expression: Expression | null | undefined, place = TOP): number | undefined {
    const value = this.value(expression, place);
    return typeof value === 'number' ? value : undefined;
  }

  text(expression: Expression | null | undefined, place = TOP): string | undefined {
    const value = this.value(expression, place);
    return typeof value === 'string' ? value : undefined;
  }

  /** A list's values, for a `choice`. Its floats are marked where JSON would lose the difference from whole numbers. */
  choices(given: Expression | undefined, place: Place): Json[] | undefined {
    const values = this.value(given, place);
    if (!given || !Array.isArray(values)) return undefined;
    const { expression } = this.resolve(given, place);
    const isFloat = (expression.kind === 'list' ? expression.items : []).map((it) => it.kind === 'value' && it.isFloat);
    const hasFraction = values.some((value) => typeof value === 'number' && !Number.isInteger(value));
    const isClear = values.every((value, index) => !Number.isInteger(value) || Boolean(isFloat[index]) === hasFraction);
    return isClear ? values : values.map((value, index) => (isFloat[index] ? { $float: value } : value));
  }

  /** The members of `{"a": 1}` or `dict(a=1)`, or of a name that stands for one. */
  members(given: Expression, at: Place): Placed<{ key: string; value: Expression }>[] | undefined {
    const { expression, place } = this.resolve(given, at);
    const isDict = expression.kind === 'call' && expression.name === 'dict';
    if (isDict) return Object.entries(expression.keywords).map(([key, value]) => ({ key, value, place }));
    if (expression.kind !== 'map') return undefined;
    return expression.entries.flatMap(([name, value]) => {
      const key = this.text(name, place);
      return key === undefined ? [] : [{ key, value, place }];
    });
  }

  /** The calls of the function that contains a place. */
  callersOf({ scope }: Place): Placed<Call>[] {
    const name = scope.split('.').at(-1);
    const isMethod = this.functionNamed(scope)?.parameters[0]?.name === 'self';
    // `model.train()` is not a call of the script's own `train`.
    const calls = this.facts.calls.filter((call) => call.name === name && (isMethod || call.owner.kind === 'unknown'));
    return calls.filter((call) => !this.isSkipped(call.place));
  }

  /** Whether a place is in a part of an imported module that the script does not use. */
  isUnused({ file, scope, conditions }: Place): boolean {
    if (file === 0) return false;
    const isMain = (at: Place['conditions']): boolean =>
      at.some(({ test }) => test.kind === 'operation' && nameOf(test.operands[0]) === '__name__');
    if (isMain(conditions)) return true;
    const isFunction = scope !== '' && !scope.includes('.') && this.functionNamed(scope) !== undefined;
    // The script's own function of that name is another one.
    const isHidden = this.functionNamed(scope)?.place.file === 0;
    const isUsed = ({ name, place }: Placed<Call>): boolean =>
      name === scope && (place.file === 0 ? !isHidden : !isMain(place.conditions));
    return isFunction && !this.facts.calls.some(isUsed);
  }

  /** Whether the script, with its options as they are, never gets to a place. */
  isSkipped(place: Place): boolean {
    if (this.isUnused(place)) return true;
    return place.conditions.some(({ test, holds }) => {
      const [first] = test.kind === 'operation' ? test.operands : [test];
      const value =
        first && this.inputOf(first) ? calculate(test, {}, (it) => this.inputOf(it)?.defaultValue) : undefined;
      return value !== undefined && Boolean(value) !== holds;
    });
  }

  #definition(name: string, place: Place): Placed<{ expression: Expression }> | undefined {
    const parameters = this.functionNamed(place.scope)?.parameters ?? [];
    const position = parameters.findIndex((parameter) => parameter.name === name);
    const assigned = this.assignmentsTo(name, place);
    if (position < 0) {
      const [only, other] = assigned;
      return only?.value && !other ? { expression: only.value, place: only.place } : undefined;
    }
    const [caller, other] = this.callersOf(place);
    if (other) return undefined;
    const passed = caller?.keywords[name] ?? caller?.args[position - Number(parameters[0]?.name === 'self')];
    const expression = passed ?? parameters[position]?.value;
    return expression ? { expression, place: passed && caller ? caller.place : TOP } : undefined;
  }
}
