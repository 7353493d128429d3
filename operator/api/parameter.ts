import * as z from 'zod';
import { LIMITS } from './limits.ts';

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** Any JSON value. Inputs come from a JSON or YAML parser, and their depth is checked before this. */
export const json = z.any() as z.ZodType<Json, Json>;

export const parameterName = z.string().min(1).max(LIMITS.parameterName);

/** Flat: a parameter's whole name, slashes included, to its value. An inactive parameter is absent. */
export const parameterValues = z.record(z.string(), json);
export type Values = Record<string, Json>;

function range(bound: z.ZodNumber, step: z.ZodNumber) {
  return z.strictObject({
    min: bound.describe('The lowest value, inclusive.'),
    max: bound.describe('The highest value, inclusive.'),
    step: step.optional().describe('Take only `min` plus a whole number of steps.'),
    scale: z
      .enum(['linear', 'log'])
      .default('linear')
      .describe('`log` gives each order of magnitude the same weight, and needs a `min` over 0.'),
  });
}

const normal = z.strictObject({
  mean: z.number().describe('The mean.'),
  stddev: z.number().positive().describe('The standard deviation.'),
  step: z.number().positive().optional().describe('Round to a multiple of this.'),
});

const derived = z.strictObject({
  from: parameterName.describe('The numeric parameter that this one follows.'),
  multiply: z.number().describe('The factor.'),
});

const values = z.array(json).min(1).max(LIMITS.choices);

const condition = z.strictObject({
  parameter: parameterName.describe('A `choice`, an `int`, or a `float` with a step.'),
  in: values.describe('The values of that parameter under which this one is active.'),
});

export const parameterSchema = z.strictObject({
  name: parameterName.describe(
    'Its place in the config. A `/` nests (`optimizer/lr`, `layers/0/size`), and a dot is a plain character.',
  ),
  float: range(z.number(), z.number().positive()).optional().describe('A real number in a range.'),
  int: range(z.int(), z.int().min(1)).optional().describe('A whole number in a range.'),
  normal: normal.optional().describe('A real number from a normal distribution.'),
  choice: values
    .optional()
    .describe(
      'One of these JSON values. Numbers are all floats if one is, unless the list marks its floats, as in `[1, {$float: 1.0}]`.',
    ),
  derived: derived.optional().describe('A multiple of another parameter.'),
  default: json
    .optional()
    .describe(
      'The value in use today. The defaults are the first trial, and the search begins near them if they do well.',
    ),
  grid: z.boolean().optional().describe("Cross all of this parameter's values with every sample of the others."),
  when: condition.optional().describe('Makes the parameter conditional. While it is inactive, it is absent.'),
});
export type Parameter = z.output<typeof parameterSchema>;
