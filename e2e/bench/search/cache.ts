import { createHash } from 'node:crypto';
import { existsSync, globSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT, TOOLS } from '../../../scripts/paths.ts';

export const digest = (value: unknown): string =>
  createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16);

/** Changes with any edit of those source files. */
export function digestOfFiles(pattern: string): string {
  const files = globSync(join(ROOT, pattern)).filter((file) => !/\.test\.ts$|\/fixtures\//.test(file));
  return digest(files.sort().map((file) => readFileSync(file, 'utf8')));
}

/** Results are kept, so that a benchmark of hours can be interrupted, or shared among several processes. */
export async function cached<T>(folder: string, key: unknown, compute: () => Promise<T>): Promise<T> {
  const file = join(TOOLS, 'search-bench', folder, `${digest(key)}.json`);
  if (existsSync(file)) return JSON.parse(readFileSync(file, 'utf8')) as T;
  const value = await compute();
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.${process.pid}`, JSON.stringify(value));
  renameSync(`${file}.${process.pid}`, file);
  return value;
}
