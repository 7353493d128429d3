import type { Spec } from '../api/spec.ts';
import type { Mark } from '../api/trial.ts';
import type { Field, Member } from './contract.ts';

export interface Entry {
  member: Member;
  /** Higher is better. */
  score: number;
}

/** Multiplies the first objective into a score for which higher is better. */
export function signOf(spec: Spec): 1 | -1 {
  return spec.objectives[0]?.mode === 'min' ? -1 : 1;
}

export function markAt(member: Member, iteration: number): Mark | undefined {
  return member.status.marks?.find((mark) => mark.iteration === iteration);
}

/** Best first. Ties go to the earlier trial, so the order is the same on every leader. */
export function ranked<T extends Entry>(entries: T[]): T[] {
  return entries.sort((a, b) =>
    a.score === b.score ? a.member.spec.number - b.member.spec.number : a.score > b.score ? -1 : 1,
  );
}

export function rankAt(members: readonly Member[], iteration: number, sign: number): Entry[] {
  return ranked(
    members.flatMap((member) => {
      const value = markAt(member, iteration)?.value;
      return value === undefined ? [] : [{ member, score: sign * value }];
    }),
  );
}

/** Computes once for each field and key, since thousands of paused trials may ask about the same rung. */
export function oncePerField<T>(compute: (field: Field, key: number) => T): (field: Field, key: number) => T {
  const cache = new WeakMap<Field, Map<number, T>>();
  return (field, key) => {
    const known = cache.get(field) ?? new Map<number, T>();
    cache.set(field, known);
    if (!known.has(key)) known.set(key, compute(field, key));
    return known.get(key) as T;
  };
}

/** `first`, then each `factor` times the one before, while below `limit`. */
export function rungs(first: number, factor: number, limit: number): number[] {
  const all: number[] = [];
  for (let rung = first; rung < limit; rung *= factor) all.push(rung);
  return all;
}
