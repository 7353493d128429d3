import { isDeepStrictEqual } from 'node:util';
import { type PrintedLine, SOME_TEXT } from '../metrics/fields.ts';
import { clockKind, splitOf } from '../metrics/names.ts';
import type { Split } from '../script.ts';
import { rangeOf } from './calculate.ts';
import { type Call, type Expression, lastName, nameOf, type Place, type Placed, partsOf, textOf } from './facts.ts';
import type { Source } from './source.ts';

// Turns each `print` into a line that it could print, so that source and real output are read in the same way.

const PERCENT_FIELD = /%(?:\([^)]*\))?[-+ #0]*\d*(?:\.\d+)?[a-zA-Z%]/g;

/** The loops and conditions around a place, including those around the one call of its function. */
function surroundings(source: Source, place: Place, depth = 0): Place[] {
  const callers = place.scope && depth < 4 ? source.callersOf(place) : [];
  const caller = callers.find((it) => it.place.loops.length > 0) ?? callers[0];
  return caller ? [...surroundings(source, caller.place, depth + 1), place] : [place];
}

function render(source: Source, expression: Expression, place: Place, hole: (it: Expression) => string): string {
  const inner = (it: Expression): string => render(source, it, place, hole);
  const resolved = source.resolve(expression, place).expression;
  if (resolved.kind === 'text') return resolved.parts.map(inner).join('');
  const text = expression.kind === 'value' || !source.inputOf(expression) ? textOf(resolved) : undefined;
  if (text !== undefined) return text;
  const members = source.members(resolved, place);
  if (members) return `{${members.map(({ key, value }) => `"${key}": ${inner(value)}`).join(', ')}}`;
  if (resolved.kind === 'call' && /^(dumps|str)$/.test(resolved.name) && resolved.args[0])
    return inner(resolved.args[0]);
  if (resolved.kind !== 'operation') return hole(expression);
  const [left, right] = resolved.operands;
  const isText = partsOf(resolved).some((part) => textOf(part)?.includes(' ') || /[=:]/.test(textOf(part) ?? ''));
  if (!left || !right || !isText) return hole(expression);
  if (resolved.operator === 'Mod')
    return filled(inner(left), (right.kind === 'list' ? right.items : [right]).map(inner));
  return resolved.operator === 'Add' ? inner(left) + inner(right) : hole(expression);
}

const filled = (format: string, values: string[]): string =>
  format.replace(PERCENT_FIELD, (field) => (field === '%%' ? '%' : (values.shift() ?? SOME_TEXT)));

/** How often a place is reached, in terms of the outermost loop. */
function timing(source: Source, places: Place[]) {
  const loops = places.flatMap((place) => place.loops.map((loop) => ({ ...loop, place })));
  const over = loops[0] && partsOf(loops[0].over).find((it) => it.kind === 'call' && /^t?range$/.test(it.name));
  const range = over?.kind === 'call' ? rangeOf(over.args.map((it) => source.value(it, loops[0]?.place))) : {};
  const tests = places.flatMap((place) =>
    place.conditions.filter(() => place.loops.length > 0).map(({ test }) => ({ test, place })),
  );
  const [interval] = tests.flatMap(({ test, place }) =>
    partsOf(test).flatMap((it) =>
      it.kind === 'operation' && it.operator === 'Mod' ? [source.number(it.operands[1], place) ?? Number.NaN] : [],
    ),
  );
  return { loops, range, interval, isConditional: tests.length > 0 };
}

/** By the value's name, by where it comes from, or by the function that prints it. */
function splitOfValue(source: Source, value: Expression | undefined, place: Place): Split | undefined {
  const origins = value ? [value, source.resolve(value, place).expression] : [];
  const words = origins.map((it) =>
    partsOf(it)
      .map((part) => textOf(part) ?? lastName(part))
      .join(' '),
  );
  return [...words, place.scope.replace(/.*train.*/i, '')].map(splitOf).find(Boolean);
}

function linesOf(source: Source, call: Placed<Call>, compared?: Expression): PrintedLine[] {
  const places = surroundings(source, call.place);
  if (places.some((place) => source.isSkipped(place))) return [];
  const { loops, range, interval, isConditional } = timing(source, places);
  const holes: Expression[] = [];
  const hole = (it: Expression): string =>
    /phase|split|stage|mode$|name$|prefix|device/i.test(nameOf(it)) ? SOME_TEXT : `${holes.push(it)}.5`;
  const [first = '', ...rest] = call.args.map((it) => render(source, it, call.place, hole));
  const text =
    call.name === 'print'
      ? [first, ...rest].join(textOf(call.keywords.sep) ?? ' ')
      : rest.length > 0
        ? filled(first, rest)
        : first;
  const holeAt = (value: number): Expression | undefined => holes[value - 1.5];
  const { start, end, step } = range;
  const turns = start !== undefined && end !== undefined && step === 1 && end > start ? end - start : undefined;
  const hasOtherCallers = places.some((place) => place.scope && source.callersOf(place).length > 1);
  const variable = loops[0]?.variable ?? '';
  const isOverBatches = loops.some(({ over }) =>
    partsOf(over).some((it) => /loader|batch/i.test(nameOf(it)) && !source.inputOf(it)),
  );
  return text.split(/[\r\n]+/).map((line) => ({
    text: line,
    source: {
      splitAt: (value) => splitOfValue(source, holeAt(value), call.place),
      isCompared: (value) => compared !== undefined && isDeepStrictEqual(holeAt(value), compared),
      isPartial: isOverBatches,
      turns: loops.length === 1 && !isConditional && !hasOtherCallers ? turns : undefined,
      clockAt(label, value) {
        const shown = holeAt(value);
        const begin = start === undefined ? undefined : source.value(shown, call.place, { [variable]: start });
        const counts = shown && partsOf(shown).some((it) => nameOf(it) === variable);
        const every = interval ?? 1;
        if (loops.length !== 1 || !(every >= 1) || (isConditional && interval === undefined)) return undefined;
        if (clockKind(label) === 'step') return interval ? { every } : undefined;
        return counts && every === 1 && (begin === 0 || begin === 1) ? { zeroBased: begin === 0 } : undefined;
      },
    },
  }));
}

/** `compared` is the value by which the script picks its best model. */
export function printedLines(source: Source, compared?: Expression): PrintedLine[] {
  const isShown = (call: Call): boolean =>
    call.name === 'write'
      ? /stdout|stderr|tqdm|bar/.test(nameOf(call.owner))
      : !('file' in call.keywords) || /std/.test(nameOf(call.keywords.file));
  return source
    .calls(/^(print|echo|info|warning|write)$/)
    .filter(isShown)
    .flatMap((call) => linesOf(source, call, compared));
}
