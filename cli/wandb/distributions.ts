import * as z from 'zod';
import type { Json } from '../../operator/api/parameter.ts';
import { show } from '../../operator/api/rules/findings.ts';
import { didYouMean } from '../../operator/api/rules/nearest.ts';
import type { SpecInput } from '../../operator/api/spec.ts';
import type { Findings } from '../conversion/findings.ts';
import { noteOtherKeys, number } from './schema.ts';

export type Domain = Omit<NonNullable<SpecInput['parameters']>[number], 'name'>;

/** Where a parameter is in the sweep file. */
export interface Place {
  field: string;
  isGrid: boolean;
  findings: Findings;
}

interface Bounds {
  min: number;
  max: number;
}

type Convert = (written: Record<string, Json>, place: Place) => Domain | undefined;

const positive = number.pipe(z.number().positive('must be greater than 0'));
const whole = number.pipe(z.int('must be a whole number'));
const BOUNDS = { min: number, max: number };
const POSITIVE_BOUNDS = { min: positive, max: positive };
const BELL = { mu: number.default(0), sigma: positive.default(1) };
const Q = { q: positive.default(1) };

/** Removes the error of binary arithmetic: 3 * 0.1 is 0.3. */
const tidy = (value: number, digits = 14): number => Number(value.toPrecision(digits)) + 0;

function distribution<Shape extends z.ZodRawShape>(
  shape: Shape,
  convert: (keys: z.output<z.ZodObject<Shape>>, place: Place) => Domain | undefined,
): Convert {
  return (written, place) => {
    const { field, findings } = place;
    noteOtherKeys(written, ['distribution', ...Object.keys(shape)], `${field}.`, findings);
    const parsed = z.object(shape).safeParse(written);
    for (const { path, message } of parsed.error?.issues ?? []) findings.refuse(`${field}.${String(path[0])}`, message);
    if (!parsed.success) return undefined;
    const { min = 0, max = 0 } = parsed.data as Partial<Bounds>;
    if (min <= max) return convert(parsed.data, place);
    findings.refuse(field, `min (${min}) must not exceed max (${max})`);
    return undefined;
  };
}

const logRange = ({ min, max }: Bounds): Domain => ({ float: { min, max, scale: 'log' } });

/** Without `_values` in its name, a distribution's bounds are exponents. Many files give it values by mistake. */
function fromExponents({ min, max }: Bounds, sign: 1 | -1, { field, findings }: Place): Bounds {
  const [low = 0, high = 0] = [min, max].map((bound) => tidy(Math.exp(sign * bound))).sort((a, b) => a - b);
  if (min > 0 && max <= 1) {
    findings.warn(
      field,
      `min and max are exponents, here as in W&B, so the values are from ${tidy(low, 5)} to ${tidy(high, 5)}. ` +
        `If you meant ${min} to ${max}, add _values to the distribution's name`,
    );
  }
  return { min: low, max: high };
}

/** A whole step gives ints, which a batch size needs. */
function stepped({ min, max }: Bounds, step: number, scale?: 'log'): Domain {
  const range = { min: tidy(min), max: tidy(max), step, scale };
  return Number.isInteger(step) && Number.isInteger(range.min) ? { int: range } : { float: range };
}

/** W&B draws between the bounds, and then rounds to a multiple of `q`, which may be outside them. */
function multiples({ min, max }: Bounds, q: number): Bounds {
  const first = Math.floor(tidy(min / q) + 0.5);
  return { min: first * q, max: Math.max(first, Math.ceil(tidy(max / q) - 0.5)) * q };
}

function noteEnds({ min, max }: Bounds, q: number, { field, findings }: Place): void {
  const values = `the multiples of ${q} from ${tidy(min)} to ${tidy(max)}`;
  findings.noteDifference(field, `takes ${values}; W&B draws the first and the last less often than here`);
}

function quantized(bounds: Bounds, q: number, place: Place): Domain {
  if (!place.isGrid) {
    noteEnds(multiples(bounds, q), q, place);
    return stepped(multiples(bounds, q), q);
  }
  const steps = tidy((bounds.max - bounds.min) / q, 10);
  if (Number.isInteger(steps)) {
    place.findings.noteDifference(place.field, `the grid includes max (${bounds.max}), which W&B's may leave out`);
  }
  return stepped({ min: bounds.min, max: bounds.min + Math.floor(steps) * q }, q);
}

function quantizedLog(bounds: Bounds, q: number, place: Place): Domain {
  const range = multiples(bounds, q);
  if (range.max === 0) place.findings.refuse(`${place.field}.q`, `${q} rounds every value to 0; set a smaller q`);
  else if (range.min > 0) noteEnds(range, q, place);
  else place.findings.warn(place.field, `W&B rounds values below ${q / 2} to 0; here the lowest value is ${q}`);
  return stepped({ min: range.min || q, max: range.max }, q, 'log');
}

function normal({ mu, sigma, q }: { mu: number; sigma: number; q?: number }, { field, findings }: Place): Domain {
  if (q === undefined || !Number.isInteger(q)) {
    findings.noteDifference(field, 'no value is more than 4 standard deviations from mu');
    return { normal: { mean: mu, stddev: sigma, step: q } };
  }
  // A `normal` parameter is always a float, and a script that got an int from W&B may fail on 8.0.
  const range = multiples({ min: mu - 2 * sigma, max: mu + 2 * sigma }, q);
  findings.warn(
    field,
    `there is no normal int, so the values from ${range.min + 0} to ${range.max + 0} are equally likely`,
  );
  return stepped(range, q);
}

function withoutEquivalent(place: Place, name: string, instead: string): undefined {
  place.findings.refuse(`${place.field}.distribution`, `${name} has no equivalent; use ${instead}`);
  return undefined;
}

const logNormal = (prefix: string): Convert =>
  distribution(BELL, ({ mu, sigma }, place) => {
    const [min, max] = [-2, 2].map((deviations) => tidy(Math.exp(mu + deviations * sigma), 3));
    const instead = `${prefix}log_uniform_values with min: ${min} and max: ${max}, which cover 95% of its values`;
    return withoutEquivalent(place, `${prefix}log_normal`, instead);
  });

const DISTRIBUTIONS = new Map<string, Convert>(
  Object.entries({
    int_uniform: distribution({ min: whole, max: whole }, (int) => ({ int })),
    uniform: distribution(BOUNDS, (float) => ({ float })),
    q_uniform: distribution({ ...BOUNDS, ...Q }, (keys, place) => quantized(keys, keys.q, place)),
    log_uniform: distribution(BOUNDS, (keys, place) => logRange(fromExponents(keys, 1, place))),
    log_uniform_values: distribution(POSITIVE_BOUNDS, logRange),
    // If log(1/x) is uniform, so is log(x).
    inv_log_uniform: distribution(BOUNDS, (keys, place) => logRange(fromExponents(keys, -1, place))),
    inv_log_uniform_values: distribution(POSITIVE_BOUNDS, logRange),
    q_log_uniform: distribution({ ...BOUNDS, ...Q }, (keys, place) =>
      quantizedLog(fromExponents(keys, 1, place), keys.q, place),
    ),
    q_log_uniform_values: distribution({ ...POSITIVE_BOUNDS, ...Q }, (keys, place) =>
      quantizedLog(keys, keys.q, place),
    ),
    normal: distribution(BELL, normal),
    q_normal: distribution({ ...BELL, ...Q }, normal),
    log_normal: logNormal(''),
    q_log_normal: logNormal('q_'),
    beta: (_, place) => withoutEquivalent(place, 'beta', 'uniform'),
    q_beta: (_, place) => withoutEquivalent(place, 'q_beta', 'q_uniform'),
  } satisfies Record<string, Convert>),
);

/** A parameter that is neither a constant nor a list of values. */
export function convertDistribution(written: Record<string, Json>, place: Place): Domain | undefined {
  const { field, findings, isGrid } = place;
  const isInt = (bound: Json | undefined): boolean => /^[-+]?\d+$/.test(`${bound}`);
  const name = written.distribution ?? (isInt(written.min) && isInt(written.max) ? 'int_uniform' : 'uniform');
  const convert = DISTRIBUTIONS.get(name as string);
  if (!convert) {
    const known = [...DISTRIBUTIONS.keys(), 'categorical', 'constant'];
    findings.refuse(`${field}.distribution`, `${show(name)} is not a distribution${didYouMean(`${name}`, known)}`);
  } else if (isGrid && name !== 'int_uniform' && name !== 'q_uniform') {
    findings.refuse(field, `a grid takes value, values, int_uniform or q_uniform, not ${name}`);
  } else return convert(written, place);
  return undefined;
}
