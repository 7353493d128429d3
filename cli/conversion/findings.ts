import type { z } from 'zod';
import { fieldPath, show } from '../../operator/api/rules/findings.ts';
import type { SpecInput } from '../../operator/api/spec.ts';

export type Conversion =
  | {
      ok: true;
      experiment: { apiVersion: string; kind: string; metadata: object; spec: SpecInput };
      differences: string[];
    }
  | { ok: false; errors: string[] };

/** What cannot be converted, and what will behave differently. Fields are those of the imported file. */
export class Findings {
  readonly errors: string[] = [];
  readonly differences: string[] = [];
  #warnings = 0;

  refuse(field: string, problem: string): void {
    const error = `${field}: ${problem}`;
    if (!this.errors.includes(error)) this.errors.push(error);
  }

  noteDifference(field: string, how: string): void {
    this.differences.push(`${field}: ${how}`);
  }

  /** A difference that spoils the result, and so is printed first. */
  warn(field: string, how: string): void {
    this.differences.splice(this.#warnings++, 0, `${field}: ${how}`);
  }

  parse<T>(schema: z.ZodType<T>, value: unknown, path: string[]): T | undefined {
    const parsed = schema.safeParse(value);
    for (const issue of parsed.error?.issues ?? []) {
      const field = [...path, ...issue.path];
      if (issue.code !== 'unrecognized_keys') this.refuse(fieldPath(field), issue.message);
      else for (const key of issue.keys) this.refuse(fieldPath([...field, key]), 'is not a field that can be imported');
    }
    return parsed.data;
  }

  /** Reads a number that is written as a string. After an error, the returned value is not used. */
  number(field: string, text: string | undefined, whole = false): number {
    const value = text?.trim() ? Number(text) : Number.NaN;
    if (text === undefined) this.refuse(field, 'is required');
    else if (!(whole ? Number.isSafeInteger(value) : Number.isFinite(value))) {
      this.refuse(field, `must be a ${whole ? 'whole ' : ''}number, not ${show(text)}`);
    }
    return value;
  }
}
