import * as z from 'zod';
import { OBJECT_NAME, OBJECT_NAME_WORDS } from './names.ts';

/** The name of another object in the Experiment's namespace. */
export function objectName(maxLength: number): z.ZodString {
  return z.string().max(maxLength).regex(OBJECT_NAME, OBJECT_NAME_WORDS);
}
