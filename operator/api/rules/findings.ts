import type { Cause, Reason } from '../../../reasons/table.ts';
import type { Spec } from '../spec.ts';

export type Place = 'cluster' | 'local';

/** `code` is the text of the trainable's files, where they are at hand. It decides only about warnings. */
export type Rule = (spec: Spec, findings: Findings, place: Place, code?: string) => void;

export const MAX_ERRORS = 20;

/** Collects what the rules find. Fields are given without the leading `spec.`. */
export class Findings {
  readonly errors: string[] = [];
  readonly warnings: Cause[] = [];

  /** No further error would be shown, so a rule whose messages are costly to build may stop. */
  get isFull(): boolean {
    return this.errors.length > MAX_ERRORS;
  }

  refuse(field: string, problem: string): void {
    this.errors.push(`spec.${field}: ${problem}`);
  }

  /** Keeps the first warning of each reason, since a status has room for few. */
  warn(reason: Reason<'specWarning'>, field: string, problem: string): void {
    if (this.warnings.some((warning) => warning.reason === reason)) return;
    this.warnings.push({ reason, message: `spec.${field}: ${problem}` });
  }

  exactlyOne<T extends object>(field: string, value: T, members: readonly (keyof T & string)[]): void {
    const given = members.filter((member) => value[member] !== undefined);
    if (given.length === 1) return;
    this.refuse(field, `needs exactly one of ${members.join(', ')}, but has ${given.join(' and ') || 'none'}`);
  }

  /** Refuses each name that an earlier item of the list already has. */
  distinct(list: string, member: string, names: string[]): void {
    names.forEach((name, index) => {
      const first = names.indexOf(name);
      if (first < index) this.refuse(`${list}[${index}].${member}`, `${show(name)} is also in ${list}[${first}]`);
    });
  }
}

/** A value as it appears in a message. */
export function show(value: unknown): string {
  const text = typeof value === 'number' ? String(value) : (JSON.stringify(value) ?? String(value));
  return text.length > 80 ? `${text.slice(0, 77)}...` : text;
}

/** Names for a message: the first few, and a count of the rest. */
export function nameList(names: string[], shown = 8): string {
  return names.slice(0, shown).join(', ') + (names.length > shown ? ` and ${names.length - shown} more` : '');
}

export function fieldPath(steps: readonly PropertyKey[]): string {
  return steps
    .map((step, index) => {
      if (typeof step === 'number') return `[${step}]`;
      const key = String(step);
      if (!/^[\w-]{1,80}$/.test(key)) return `[${show(key)}]`;
      return index === 0 ? key : `.${key}`;
    })
    .join('');
}

export function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
