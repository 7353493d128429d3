import { Findings, fieldPath } from './findings.ts';

const BLANK = /<fill in: ([^<>]+)>/;

type Fields = { trainable: unknown; config?: unknown };

/** Stands for a value that `tunelet init` cannot know. A spec that still has one is refused. */
export const blank = (wanted: string): string => `<fill in: ${wanted.replace(/[<>]/g, '')}>`;

export function checkBlanks({ trainable, config }: Fields, findings: Findings): void {
  function check(value: unknown, path: PropertyKey[]): void {
    const wanted = typeof value === 'string' ? BLANK.exec(value)?.[1] : undefined;
    if (wanted) findings.refuse(fieldPath(path), `has a blank; replace <fill in: ...> with ${wanted}`);
    if (typeof value !== 'object' || value === null) return;
    for (const [key, member] of Object.entries(value))
      check(member, [...path, Array.isArray(value) ? Number(key) : key]);
  }
  check({ trainable, config }, []);
}

export function blankErrors(spec: Fields): string[] {
  const findings = new Findings();
  checkBlanks(spec, findings);
  return findings.errors;
}
