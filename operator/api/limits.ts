import { MAX_MESSAGE_LENGTH } from '../../reasons/table.ts';

/** Input that exceeds one of these is refused, with an error that names the limit. */
export const LIMITS = {
  trials: 100_000,
  parameters: 256,
  parameterName: 128,
  choices: 1024,
  specBytes: 200 * 1024,
  nesting: 32,
  objectives: 4,
  experimentName: 63,
  podsPerTrial: 64,
} as const;

/** How much history a status keeps, so that no object grows with the length of a run. */
export const STATUS_BOUNDS = {
  exploits: 32,
  marks: 32,
  checkpoints: 64,
  front: 32,
  warnings: 16,
  message: MAX_MESSAGE_LENGTH,
} as const;
