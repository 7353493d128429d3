import { readFileSync } from 'node:fs';

/** A bundle of the build, which lies beside the command's own. */
export function browserScript(name: 'report.js' | 'page.js'): string {
  return readFileSync(new URL(import.meta.url.endsWith('.ts') ? `../dist/${name}` : name, import.meta.url), 'utf8');
}
