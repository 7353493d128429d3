import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './paths.ts';

/** The licence of each package that the bundles hold. `inputs` are source paths from the repository's root. */
export function noticesFor(inputs: Iterable<string>): string {
  const folders = new Set([...inputs].flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const read = (file: string): string => readFileSync(join(ROOT, folder, file), 'utf8');
    const { name, version, license } = JSON.parse(read('package.json'));
    const entries = readdirSync(join(ROOT, folder), { withFileTypes: true });
    const files = entries.filter((entry) => entry.isFile() && /^(licen[sc]e|notice)/i.test(entry.name));
    return [`===== ${name} ${version} (${license})`, ...files.map((file) => read(file.name))].join('\n\n');
  });
  return `${notices.join('\n\n')}\n`;
}
