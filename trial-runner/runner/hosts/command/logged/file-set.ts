import { globSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';

const SHORTEST_PAUSE_MS = 200;
/** A search waits this many times as long as it took, so a folder of many files costs 1% of a core. */
const PAUSE_FACTOR = 100;

let collator: Intl.Collator | undefined;

/** The collator is slow to make, so a process that sorts no files makes none. */
function inOrder(a: string, b: string): number {
  collator ??= new Intl.Collator('en', { numeric: true });
  return collator.compare(a, b);
}

/** `metrics.file`: a path, and a pattern below a folder if it has wildcards. */
export interface FileLocation {
  path: string;
  glob?: { folder: string; pattern: string };
}

/** `expand` fills in placeholders. Wildcards count only as written, so a `[` in the trial's own path is just a `[`. */
export function locate(
  written: string,
  logDir: string,
  expand: (text: string) => string | undefined,
): FileLocation | undefined {
  const path = expand(written);
  if (path === undefined) return undefined;
  const wildcard = written.replace(/\{\{[^{}]+\}\}/g, (placeholder) => '_'.repeat(placeholder.length)).search(/[*?[{]/);
  if (wildcard < 0) return { path: resolve(logDir, path) };
  const split = written.lastIndexOf('/', wildcard) + 1;
  const folder = resolve(logDir, expand(written.slice(0, split)) ?? '');
  return { path: resolve(logDir, path), glob: { folder, pattern: expand(written.slice(split)) ?? '' } };
}

export function filesAt({ path, glob }: FileLocation): string[] {
  // A file may also have brackets in its name.
  return [
    path,
    ...(glob ? globSync(glob.pattern, { cwd: glob.folder }).map((name) => resolve(glob.folder, name)) : []),
  ];
}

/** The files at any depth whose names pass the test. A folder that cannot be listed has none. */
export function filesUnder(folder: string, isWanted: (name: string) => boolean): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      if (entry.isDirectory()) return filesUnder(join(folder, entry.name), isWanted);
      return isWanted(entry.name) ? [join(folder, entry.name)] : [];
    });
  } catch {
    return [];
  }
}

/** The files that a search finds, each with its reader, in the order in which they appeared. */
export class FileSet<Reader> {
  readonly readers = new Map<string, Reader>();
  readonly #find: () => string[];
  readonly #open: (path: string, isInherited: boolean) => Reader;
  #nextSearch = 0;

  /** A file that is there from the start `isInherited`: an earlier attempt wrote it. */
  constructor(find: () => string[], open: (path: string, isInherited: boolean) => Reader, skipsExisting: boolean) {
    this.#find = find;
    this.#open = open;
    this.search(skipsExisting);
  }

  searchIfDue(): void {
    if (performance.now() >= this.#nextSearch) this.search();
  }

  search(isInherited = false): void {
    const began = performance.now();
    const added = this.#find().filter((path) => !this.readers.has(path));
    const now = performance.now();
    this.#nextSearch = now + Math.max(SHORTEST_PAUSE_MS, PAUSE_FACTOR * (now - began));
    for (const path of new Set(added.sort(inOrder))) this.readers.set(path, this.#open(path, isInherited));
  }
}
