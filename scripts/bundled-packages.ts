import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './paths.ts';

export interface BundledPackage {
  /** From the repository's root. */
  folder: string;
  name: string;
  version: string;
  license?: string;
}

/** The npm packages that those source files belong to. A version that is installed twice is listed once. */
export function packagesOf(inputs: Iterable<string>): BundledPackage[] {
  const folders = new Set([...inputs].flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const packages = new Map<string, BundledPackage>();
  for (const folder of [...folders].sort()) {
    const { name, version, license } = JSON.parse(readFileSync(join(ROOT, folder, 'package.json'), 'utf8'));
    packages.set(`${name}@${version}`, { folder, name, version, license });
  }
  return [...packages.values()];
}
