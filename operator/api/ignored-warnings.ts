import type { Cause } from '../../reasons/table.ts';
import type { Metadata } from './metadata.ts';
import { GROUP } from './names.ts';

/** Reasons of warnings about the spec, separated by commas, that are known not to apply to this experiment's code. */
export const IGNORE_ANNOTATION = `${GROUP}/ignore-warnings`;

export const ignoredReasons = ({ annotations }: Pick<Metadata, 'annotations'>): string[] =>
  annotations?.[IGNORE_ANNOTATION]?.match(/\w+/g) ?? [];

export function withoutIgnored(warnings: Cause[], metadata: Pick<Metadata, 'annotations'>): Cause[] {
  const ignored = ignoredReasons(metadata);
  return warnings.filter(({ reason }) => !ignored.includes(reason));
}
