import type { Json } from '../../operator/api/parameter.ts';
import type { SpecInput } from '../../operator/api/spec.ts';
import { type Range, within } from './bounds.ts';
import { wordsOf } from './metrics/names.ts';
import { type Input, keyOf, namesOf } from './script.ts';

export type Parameter = NonNullable<SpecInput['parameters']>[number];

/** A dozen trials cannot search more. Options with no well-known name are taken only to reach the lower number. */
const MOST = 5;
const ENOUGH = 3;

const rounded = (value: number): number => Number(value.toPrecision(6));
const between = (min: number, max: number): Range => ({ float: { min: rounded(min), max: rounded(max) } });
const around = (value: number, factor: number, most = Infinity): Range => ({
  float: { min: rounded(value / factor), max: rounded(Math.max(value, Math.min(most, value * factor))), scale: 'log' },
});
const doublings = (value: number): Range | undefined =>
  Number.isInteger(value) && value > 0 ? { choice: [...new Set([Math.ceil(value / 2), value, value * 2])] } : undefined;
/** For 0.999, what matters is its distance from 1. */
const fraction = (value: number): Range | undefined => {
  if (value < 0 || value > 1) return undefined;
  if (value >= 0.9 && value < 1) return between(Math.max(0.7, 1 - (1 - value) * 5), 1 - (1 - value) / 5);
  return value < 0.5 ? between(0, Math.max(0.2, value * 2)) : between(value / 2, (1 + value) / 2);
};

/** By importance. Each is matched against `keyOf` a name, and takes the script's own default, or a usual value. */
const KINDS: [RegExp, (defaultValue?: number) => Range | undefined][] = [
  [/(lr|learningrate|lrbase|lrinit|lr0|^eta)$/, (value = 0.001) => (value > 0 ? around(value, 10) : undefined)],
  // The strength of a penalty, as in scikit-learn, matters by its order of magnitude.
  [/^((svm|svc|logreg)?c|reg(alpha|lambda))$/, (value = 1) => (value > 0 ? around(value, 100) : undefined)],
  [/stepsize$/, (value = 0.001) => (value > 0 && value < 1 ? around(value, 10) : undefined)],
  [
    /(weightdecay|^wd(ecay)?|^l[12](reg)?)$/,
    (value = 0.0001) => (value > 0 ? around(value, 10, value < 1 ? 0.3 : Infinity) : between(0, 0.01)),
  ],
  [
    /(dropout(rate|prob|p)?|^p?drop(rate|prob)?)$/,
    (value = 0) => (value < 1 ? between(0, Math.max(0.5, (1 + 3 * value) / 4)) : undefined),
  ],
  [/(batch(size)?|^bsz?)$/, (value = 64) => doublings(value)],
  [/^(sgd)?momentum$/, (value = 0.9) => (value < 1 ? between(Math.min(0.5, value), Math.max(0.99, value)) : undefined)],
  [/(hidden(size|dim|units)?|units|width|^nhid)$/, (value = 128) => doublings(value)],
  [
    /(layers?|depth)$/,
    (value = 2) =>
      Number.isInteger(value) && value > 0 ? { int: { min: Math.max(1, value - 1), max: value + 2 } } : undefined,
  ],
  [/(estimators|trees|leaves)$/, (value = 100) => doublings(value)],
  [/^ent(ropy)?coeff?$/, (value = 0.01) => (value > 0 ? around(value, 10) : between(0, 0.01))],
  [/^(gamma|discount)$/, (value) => (value === undefined ? undefined : fraction(value))],
  [/^gaelambda$/, (value = 0.95) => fraction(value)],
];

/** These set how long a script runs, where, or how it is scored, and not how well it learns. */
const NOT_TUNED =
  /(epochs?|steps|iters?|iterations|seed|workers|interval|every|freq|gpus?|devices?|rank|port|dir|path|file|dataset|data|verbose|level|mode|task|subcommand|precision|dtype|backend|format|metric|loss|eps|tol|timeout)$/;
/** `min_lr` and `test_batch_size` are not the learning rate and the batch size. */
const SIDE_WORD =
  /^(min|end|final|warmup|eval|val|valid|validation|test|log|logger|print|save|callbacks|wandb|split|limit|image|img|input)$/;
const FRACTION = /(prob|probability|ratio|fraction|frac|smoothing|decay|momentum|beta\d|rate|tau|^p)$/;
/** Names that stand for a real number, even with no type or default to say so. */
const REAL_NUMBER = /^[a-z]\d?$|(alpha|beta\d?|gamma|lambda|rate|ratio|fraction|temperature|smoothing)$/;

const isNamed = (input: Input, pattern: RegExp): boolean => namesOf(input).some((name) => pattern.test(keyOf(name)));

function isTunable(input: Input): boolean {
  const { isGiven, takes, preset, output, choices, defaultValue, type } = input;
  if (isGiven || takes || preset || output || isNamed(input, NOT_TUNED)) return false;
  if (
    namesOf(input)
      .flatMap(wordsOf)
      .some((word) => SIDE_WORD.test(word))
  )
    return false;
  return Boolean(choices) || (type !== 'str' && (defaultValue === undefined || typeof defaultValue === 'number'));
}

const numberOf = ({ defaultValue }: Input): number | undefined =>
  typeof defaultValue === 'number' ? defaultValue : undefined;

/** For an option whose name is not well known. */
function otherRange(input: Input): Range | undefined {
  const { type, choices, required, flag } = input;
  const [key, value] = [keyOf(input.name), numberOf(input)];
  if (choices) return choices.length > 1 && choices.length <= 8 ? { choice: choices } : undefined;
  if (type === 'float' && value !== undefined && value > 0) {
    // A default such as 0.9 is most likely a fraction, which must stay below 1.
    if (value >= 0.5 && (value < 1 || (value === 1 && FRACTION.test(key)))) return fraction(value);
    return around(value, 2, value < 1 ? 1 : Infinity);
  }
  const isReal = type === 'float' || (type === undefined && flag === undefined && REAL_NUMBER.test(key));
  return required && isReal ? between(0, 1) : undefined;
}

/** The few inputs that matter most, with a first range for each. */
export function chooseParameters(inputs: Input[]): Parameter[] {
  const tunable = inputs.filter(isTunable);
  const kindOf = (input: Input): number => KINDS.findIndex(([pattern]) => isNamed(input, pattern));
  // A transformer's width has to fit its number of heads.
  const hasHeads = inputs.some((input) => isNamed(input, /heads?$/));
  const known = KINDS.flatMap(([pattern, rangeFor], kind) => {
    const same = tunable.filter((input) => kindOf(input) === kind && !(hasHeads && pattern.test('hidden')));
    const ranged = same.flatMap((input) => {
      const range = within(input.choices ? otherRange(input) : rangeFor(numberOf(input)), input.bounds);
      // `-c` is more often a count or a config than scikit-learn's `C`.
      if (input.name === 'c' && input.type !== 'float') return [];
      return range && !(range.float && input.type === 'int' && input.flag) ? [{ input, range }] : [];
    });
    // An option with no default is often one that another stands in for.
    const preferred = ranged.filter(
      ({ input }) => input.required || input.hasComputedDefault || input.defaultValue !== undefined,
    );
    const ofKind = preferred.length > 0 ? preferred : ranged.filter(({ input }) => kind === 0 || !input.flag);
    return ofKind.filter(({ input }, index) => input.required || index < (kind === 0 ? 2 : 1));
  });
  const others = tunable.flatMap((input) => {
    const range = kindOf(input) < 0 || input.required ? within(otherRange(input), input.bounds) : undefined;
    return range && !known.some((it) => it.input === input) ? [{ input, range }] : [];
  });
  // One that the script requires needs a value anyway, and a range is a better guess than a number.
  return [...known, ...others]
    .filter(({ input }, index) => input.required || index < (index < known.length ? MOST : ENOUGH))
    .map(({ input, range }) => ({ name: input.name, ...range }));
}

/** A usual range may be far from the value that the script was written for. */
export function unknownDefaults(inputs: Input[], parameters: Parameter[]): string[] {
  return inputs
    .filter(({ name }) => parameters.some((it) => it.name === name))
    .filter(({ defaultValue, required, choices }) => defaultValue === undefined && !required && !choices)
    .map(
      ({ name, flag }) =>
        `the default of ${flag ?? name} is not known, so its range is only a usual one: check it in spec.parameters`,
    );
}

/** A value for an input that the script requires. Undefined when only its author can know one. */
export function guessFixedValue({ name, choices }: Input): Json | undefined {
  const key = keyOf(name);
  if (choices?.length === 1) return choices[0];
  if (/(epochs?|steps|iters?|iterations)$/.test(key)) return 10;
  if (key.endsWith('samples')) return 1000;
  if (key === 'device') return 'cpu';
  return key.endsWith('seed') ? 1 : undefined;
}

export function setPath(map: Record<string, Json>, [key = '', ...rest]: string[], value: Json): void {
  if (rest.length === 0) map[key] = value;
  else {
    if (!Object.hasOwn(map, key)) map[key] = {};
    setPath(map[key] as Record<string, Json>, rest, value);
  }
}
