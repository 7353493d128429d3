import * as z from 'zod';
import { json } from '../../operator/api/parameter.ts';
import { show } from '../../operator/api/rules/findings.ts';
import { displayText, isTypedFloat, numberIn } from '../../operator/api/typed-float.ts';
import type { Findings } from '../conversion/findings.ts';

/** PyYAML reads `1e-4` as text, so a file that a program wrote may have its numbers in quotes. */
export const number = json.transform((value, context) => {
  const read = typeof value === 'string' && value.trim() ? Number(value) : numberIn(value);
  if (read !== undefined && Number.isFinite(read)) return read;
  const found = isTypedFloat(value) ? displayText(value) : show(value);
  context.addIssue(value === undefined ? 'is required' : `must be a finite number, not ${found}`);
  return z.NEVER;
});

const count = number.pipe(z.int('must be a whole number').min(1, 'must be at least 1'));
const text = z.preprocess(
  (value) => (numberIn(value) === undefined ? value : displayText(value as never)),
  z.string('is required, as text'),
);

function oneOf<const Values extends readonly [string, ...string[]]>(values: Values) {
  return z.enum(values, {
    error: ({ input }) =>
      input === undefined ? 'is required' : `${show(input)} cannot be imported; supported are ${values.join(', ')}`,
  });
}

const refused = (problem: string) => z.never(problem).optional();
const LAUNCH = 'W&B Launch has no equivalent; name the script in program, and later the image in template';

export const parameterMap = z.record(z.string(), json, {
  error: ({ input }) => (input === undefined ? 'is required' : 'must be a map from names to parameters'),
});

export const metricSchema = z.looseObject(
  {
    name: text,
    goal: oneOf(['minimize', 'maximize']).default('minimize'),
    target: number.optional(),
  },
  'must be a map with name and goal',
);

export const stoppingSchema = z.looseObject({
  type: oneOf(['hyperband']),
  min_iter: count.optional(),
  max_iter: count.optional(),
  s: count.optional(),
  eta: number.pipe(z.number().gt(1, 'must be greater than 1')).default(3),
  strict: z.boolean().optional(),
});

export const sweepSchema = z.looseObject({
  name: text.optional(),
  project: text.optional(),
  entity: text.optional(),
  program: text.optional(),
  command: z.array(json, 'must be a list, with one argument in each item').optional(),
  method: oneOf(['grid', 'random', 'bayes']),
  metric: metricSchema.optional(),
  parameters: parameterMap,
  early_terminate: stoppingSchema.optional(),
  run_cap: count.optional(),
  job: refused(LAUNCH),
  image_uri: refused(LAUNCH),
  scheduler: refused('a custom scheduler cannot be imported; set method to grid, random or bayes'),
  metrics: refused('several objectives cannot be imported; name one in metric, and add the others to objectives'),
  // These change nothing that a run does.
  description: json.optional(),
  controller: json.optional(),
  apiVersion: json.optional(),
  kind: json.optional(),
});
export type Sweep = z.output<typeof sweepSchema>;

/** W&B only warns of a key that it does not know, so sweeps that work have them. */
export function noteOtherKeys(map: object | undefined, known: string[], prefix: string, findings: Findings): void {
  for (const key of Object.keys(map ?? {})) {
    if (!known.includes(key)) findings.warn(prefix + key, 'is not used here, and is dropped');
  }
}
