import { SHARING_HINT } from '../../../checkpoint-lookup.ts';
import type { Files } from '../../../contract.ts';

/** The first of one pod's files that another pod does not see whole. */
export function firstUnseen(expected: Files, seen: Files): string | undefined {
  const sizes = new Map(seen);
  return expected.find(([name, size]) => (sizes.get(name) ?? -1) < size)?.[0];
}

export function describeUnseen(rank: number, other: number, dir: string, name: string): string {
  return `Pod ${rank} of the trial cannot see ${dir}/${name} as pod ${other} does. ${SHARING_HINT}`;
}
