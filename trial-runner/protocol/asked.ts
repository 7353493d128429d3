import * as z from 'zod';

// Under `trainable.style: optuna` the objective defines the search space as it runs. This is what one trial has defined.

export const ASKED_BOUNDS = {
  parameters: 256,
  name: 128,
  choices: 1024,
  /** The JSON of the distributions and the values. Every Trial stores its own. */
  characters: 64 * 1024,
  attributes: 64,
  attributeCharacters: 1024,
};

const name = z.string().min(1).max(ASKED_BOUNDS.name);
const isWithin = (characters: number) => (value: unknown) => JSON.stringify(value).length <= characters;

const range = (number: z.ZodNumber) =>
  z
    .object({ min: number, max: number, step: number.positive().optional(), scale: z.enum(['linear', 'log']) })
    .refine(({ min, max, scale }) => min <= max && (scale === 'linear' || min > 0), 'is not a valid range');

/** One `suggest_*` call, written as an item of `spec.parameters`. */
export const distributionSchema = z
  .object({
    name,
    float: range(z.number()).optional(),
    int: range(z.int()).optional(),
    choice: z.array(z.any()).min(1).max(ASKED_BOUNDS.choices).optional(),
  })
  .refine(({ float, int, choice }) => [float, int, choice].filter(Boolean).length === 1, 'needs exactly one kind');

export const askedSchema = z.object({
  /** In the order of the calls. */
  space: z.array(distributionSchema).max(ASKED_BOUNDS.parameters).refine(isWithin(ASKED_BOUNDS.characters)),
  values: z.record(name, z.any()).refine(isWithin(ASKED_BOUNDS.characters)),
  attributes: z
    .record(name, z.any().refine(isWithin(ASKED_BOUNDS.attributeCharacters)))
    .refine((attributes) => Object.keys(attributes).length <= ASKED_BOUNDS.attributes),
});
export type Asked = z.output<typeof askedSchema>;
