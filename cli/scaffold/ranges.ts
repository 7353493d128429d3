import type { SpecInput } from '../../operator/api/spec.ts';
import type { Input } from './script.ts';

type Parameter = NonNullable<SpecInput['parameters']>[number];
type Range = Omit<Parameter, 'name'>;

const rounded = (value: number): number => Number(value.toPrecision(6));
const around = (value: number, factor: number): Range => ({
  float: { min: rounded(value / factor), max: rounded(value * factor), scale: 'log' },
});
const doublings = (value: number): Range => ({ choice: [...new Set([Math.ceil(value / 2), value, value * 2])] });

/** Matched against the end of a name, in lower case and without separators. Each takes the script's own default, or a usual value. */
const COMMON_RANGES: [RegExp, (defaultValue?: number) => Range][] = [
  [/(lr|learningrate|stepsize)$/, (defaultValue = 0.001) => around(defaultValue, 10)],
  [/(weightdecay|^wd|^l[12])$/, (defaultValue = 0.0001) => around(defaultValue, 10)],
  [/momentum$/, () => ({ float: { min: 0.5, max: 0.99 } })],
  [/dropout(rate|prob)?$/, () => ({ float: { min: 0, max: 0.5 } })],
  [/batch(size)?$/, (defaultValue = 64) => doublings(Math.ceil(defaultValue))],
  [/(hidden(size|dim)?|units|width)$/, (defaultValue = 128) => doublings(Math.ceil(defaultValue))],
  [
    /(layers|depth)$/,
    (defaultValue = 2) => ({
      int: { min: Math.max(1, Math.ceil(defaultValue) - 1), max: Math.ceil(defaultValue) + 2 },
    }),
  ],
];

/** These set how long a script runs, or where, and not how well it learns. */
const NOT_TUNED =
  /(epochs?|steps|iters?|iterations|seed|workers|interval|every|gpus?|device|rank|port|dir|path|file|dataset|data|verbose|level)$/;

/** Names that stand for a real number, even with no type or default to say so. */
const REAL_NUMBER = /^[a-z]\d?$|(alpha|beta\d?|gamma|lambda|rate|ratio|fraction|temperature|smoothing)$/;

const keyOf = ({ name }: Input): string => (name.split('/').at(-1) ?? '').toLowerCase().replace(/[^a-z0-9]/g, '');

/** A first range to search, or undefined for an input that should not be tuned. */
export function guessParameter(input: Input): Parameter | undefined {
  const { name, defaultValue, type, choices, required } = input;
  const key = keyOf(input);
  if (NOT_TUNED.test(key)) return undefined;
  if (choices && choices.length > 1) return { name, choice: choices };
  if (defaultValue !== undefined && typeof defaultValue !== 'number') return undefined;
  const positive = defaultValue !== undefined && defaultValue > 0 ? defaultValue : undefined;
  const usual = COMMON_RANGES.find(([pattern]) => pattern.test(key))?.[1](positive);
  if (usual) return { name, ...usual };
  if (type === 'float' && positive !== undefined) {
    // A default such as 0.9 is most likely a fraction, which must stay below 1.
    const isFraction = positive >= 0.5 && positive < 1;
    return {
      name,
      ...(isFraction
        ? { float: { min: rounded(positive / 2), max: rounded((1 + positive) / 2) } }
        : around(positive, 2)),
    };
  }
  const isReal = type === 'float' || (type === undefined && input.flag === undefined && REAL_NUMBER.test(key));
  return required && isReal ? { name, float: { min: 0, max: 1 } } : undefined;
}

/** A value for an input that the script requires. Undefined when only its author can know one. */
export function guessFixedValue(input: Input): string | number | undefined {
  const key = keyOf(input);
  if (/(epochs?|steps|iters?|iterations)$/.test(key)) return 10;
  if (key.endsWith('samples')) return 1000;
  if (key === 'device') return 'cpu';
  return key.endsWith('seed') || input.type === 'int' ? 1 : undefined;
}

/** Whether an option names the folder that a script writes to, which trials must not share. */
export function isOutputFolder(input: Input): boolean {
  const key = keyOf(input);
  if (/^(out|output|save|model|log|logs|logging|checkpoint|ckpt|results?|run|work)(dir|folder)$/.test(key)) return true;
  // These may also name a file, which a default with an extension shows.
  return /^(out|output)$/.test(key) && !/\w\.\w+$/.test(String(input.defaultValue));
}
