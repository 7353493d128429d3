import type { Json } from '../../../operator/api/parameter.ts';
import { type Expression, nameOf } from './facts.ts';

const MAX_ITEMS = 1024;

const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  Add: (a, b) => a + b,
  Sub: (a, b) => a - b,
  Mult: (a, b) => a * b,
  Div: (a, b) => a / b,
  FloorDiv: (a, b) => Math.floor(a / b),
  Pow: (a, b) => a ** b,
  USub: (a) => -a,
};

/** The start, end and step of a `range` with these arguments. */
export function rangeOf(values: (Json | undefined)[]): { start?: number; end?: number; step?: number } {
  const [start, end, step] = (values.length === 1 ? [0, ...values, 1] : [...values, 1]).map((value) =>
    typeof value === 'number' ? value : undefined,
  );
  return { start, end, step };
}

function operate(operator: string, [a, b]: Json[]): Json | undefined {
  if (operator === 'Not') return !a;
  if (operator === 'Eq' || operator === 'NotEq') return (a === b) === (operator === 'Eq');
  if (operator === 'Add' && typeof a === 'string' && typeof b === 'string') return a + b;
  const result = typeof a === 'number' && typeof (b ?? 0) === 'number' && ARITHMETIC[operator]?.(a, Number(b));
  return typeof result === 'number' && Number.isFinite(result) ? result : undefined;
}

function apply(name: string, values: Json[]): Json | undefined {
  const [first] = values;
  if (name === 'list' || name === 'tuple') return Array.isArray(first) ? first : undefined;
  if (name === 'str' || name === 'Path') return values.length === 1 ? String(first) : undefined;
  if (name === 'float' || name === 'int') {
    const number = name === 'int' ? Math.trunc(Number(first)) : Number(first);
    return Number.isFinite(number) ? number : undefined;
  }
  if (name === 'os.path.join') return values.join('/');
  const { start = 0, end, step } = rangeOf(values);
  if (name !== 'range' || end === undefined || !step || (end - start) / step > MAX_ITEMS) return undefined;
  return Array.from({ length: Math.ceil((end - start) / step) }, (_, index) => start + index * step);
}

/** The value of a simple expression, such as `5 * 8` or `[2**i for i in range(4)]`. */
export function calculate(
  expression: Expression,
  bound: Record<string, Json>,
  lookUp: (named: Expression) => Json | undefined,
): Json | undefined {
  const of = (it: Expression | undefined, more = {}): Json | undefined =>
    it && calculate(it, { ...bound, ...more }, lookUp);
  const whole = (values: (Json | undefined)[]): Json[] | undefined =>
    values.includes(undefined) ? undefined : (values as Json[]);
  const all = (items: Expression[]): Json[] | undefined => whole(items.map((item) => of(item)));
  switch (expression.kind) {
    case 'value':
      return expression.value;
    case 'name':
      return Object.hasOwn(bound, expression.name) ? bound[expression.name] : lookUp(expression);
    case 'index':
      return lookUp(expression);
    case 'list':
      return all(expression.items);
    case 'text':
      return all(expression.parts)?.join('');
    case 'map': {
      const entries = whole(expression.entries.map(all));
      return entries && Object.fromEntries(entries as [string, Json][]);
    }
    case 'call': {
      const values = all(expression.args);
      return values && apply(nameOf(expression), values);
    }
    case 'operation': {
      const { operator, operands } = expression;
      const [first, second, third, filter] = operands;
      if (operator === 'IfExp') return of(first) === undefined ? undefined : of(of(first) ? second : third);
      const values = operator === 'ListComp' ? of(third) : all(operands);
      if (!Array.isArray(values)) return undefined;
      if (operator !== 'ListComp') return operate(operator, values);
      return filter ? undefined : whole(values.map((item) => of(first, { [nameOf(second)]: item })));
    }
    default:
      return undefined;
  }
}
