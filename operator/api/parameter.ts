import { z } from 'zod';
import { LIMITS } from './limits.ts';

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

/** Any JSON value. Inputs come from a JSON or YAML parser, and their depth is checked before this. */
export const json = z.any() as z.ZodType<Json, Json>;

export const parameterName = z.string().min(1).max(LIMITS.parameterName);

/** Flat: a parameter's whole name, slashes included, to its value. An inactive parameter is absent. */
export const parameterValues = z.record(z.string(), json);
export type Values = Record<string, Json>;

const scale = z.enum(['linear', 'log']).default('linear');

export const parameterSchema = z.strictObject({
  name: parameterName,
  float: z.strictObject({ min: z.number(), max: z.number(), step: z.number().positive().optional(), scale }).optional(),
  int: z.strictObject({ min: z.int(), max: z.int(), step: z.int().min(1).optional(), scale }).optional(),
  normal: z
    .strictObject({ mean: z.number(), stddev: z.number().positive(), step: z.number().positive().optional() })
    .optional(),
  choice: z.array(json).min(1).max(LIMITS.choices).optional(),
  derived: z.strictObject({ from: parameterName, multiply: z.number() }).optional(),
  grid: z.boolean().optional(),
  when: z.strictObject({ parameter: parameterName, in: z.array(json).min(1).max(LIMITS.choices) }).optional(),
});
export type Parameter = z.output<typeof parameterSchema>;
