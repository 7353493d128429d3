import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { BundledPackage } from './bundled-packages.ts';
import { ROOT } from './paths.ts';

/** The licence text of each package. */
export function noticesFor(packages: BundledPackage[]): string {
  const notices = packages.map(({ folder, name, version, license }) => {
    const entries = readdirSync(join(ROOT, folder), { withFileTypes: true });
    const files = entries.filter((entry) => entry.isFile() && /^(licen[sc]e|notice)/i.test(entry.name));
    const texts = files.map((file) => readFileSync(join(ROOT, folder, file.name), 'utf8'));
    return [`===== ${name} ${version} (${license})`, ...texts].join('\n\n');
  });
  return `${notices.join('\n\n')}\n`;
}
