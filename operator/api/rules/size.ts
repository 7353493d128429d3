import { LIMITS } from '../limits.ts';
import { fieldPath, isMap } from './findings.ts';

/**
 * Checks that a spec is JSON of a bounded size and depth. It stops at the first limit, so a cycle or a value
 * that is shared a billion times costs no more than a spec at the limit.
 */
export function sizeProblem(spec: unknown): string | undefined {
  const path: (string | number)[] = ['spec'];
  let bytes = 0;

  function visit(value: unknown): string | undefined {
    const members = membersOf(value);
    if (members === undefined && !isScalar(value)) {
      return `${fieldPath(path)}: ${describe(value)} is not a JSON value; configText can hold infinities and NaN`;
    }
    bytes += members === undefined ? jsonBytes(value) : 2;
    if (bytes > LIMITS.specBytes) {
      return `${fieldPath(path.slice(0, 2))}: takes the spec past the limit of ${LIMITS.specBytes / 1024} KiB`;
    }
    if (members === undefined) return undefined;
    if (path.length > LIMITS.nesting) {
      return `${fieldPath(path.slice(0, 4))}: is nested deeper than the limit of ${LIMITS.nesting} levels`;
    }
    let separator = 0;
    for (const [key, member] of members) {
      if (key === '__proto__') return `${fieldPath(path)}: the key __proto__ is not allowed`;
      bytes += separator + (typeof key === 'string' ? jsonBytes(key) + 1 : 0);
      separator = 1;
      path.push(key);
      const problem = visit(member);
      if (problem) return problem;
      path.pop();
    }
    return undefined;
  }

  return spec === undefined ? undefined : visit(spec);
}

const jsonBytes = (scalar: unknown): number => Buffer.byteLength(JSON.stringify(scalar));

function isScalar(value: unknown): boolean {
  return value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value);
}

function membersOf(value: unknown): Iterable<[string | number, unknown]> | undefined {
  if (Array.isArray(value)) return value.entries();
  if (!isMap(value) || Object.prototype.toString.call(value) !== '[object Object]') return undefined;
  return Object.entries(value).filter(([, member]) => member !== undefined);
}

function describe(value: unknown): string {
  if (typeof value === 'number' || value === undefined) return String(value);
  return `a ${typeof value === 'object' ? value?.constructor.name : typeof value}`;
}
