import { existsSync, readdirSync, readFileSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { InputError } from '../files/input-error.ts';
import { isOutput } from './outputs.ts';

export interface SourceFile {
  /** Relative to the folder, with forward slashes. */
  path: string;
  bytes: number;
  executable: boolean;
}

interface IgnoreFile {
  folder: string;
  rules: Ignore;
}

const ALWAYS_SKIPPED = ['.git', '__pycache__', 'tunelet-runs'];
const MAX_FILES = 20_000;

const pathFrom = (folder: string, path: string): string => relative(folder, path).split(sep).join('/');

/** The path that a file has, or would have, in a snapshot of the folder. Undefined when there is no such file. */
export function pathIn(folder: string, file: string): string | undefined {
  return existsSync(file)
    ? pathFrom(realpathSync(folder), join(realpathSync(dirname(file)), basename(file)))
    : undefined;
}

/** The files under a folder that git would not ignore, in a fixed order. `notes` names others that are left out. */
export function listSourceFiles(folder: string, experiment?: string): { files: SourceFile[]; notes: string[] } {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw new InputError(`${folder}: no such folder`);
  const root = realpathSync(folder);
  const files: SourceFile[] = [];
  const notes: string[] = [];

  function walk(directory: string, inherited: IgnoreFile[]): void {
    const ignoreFiles = [...ignoreFileIn(directory), ...inherited];
    const entries = readdirSync(directory, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    for (const entry of entries) {
      const full = join(directory, entry.name);
      if (ALWAYS_SKIPPED.includes(entry.name) || isIgnored(full, entry.isDirectory(), ignoreFiles)) continue;
      if (isOutput(full, entry.isDirectory(), experiment)) continue;
      const path = pathFrom(root, full);
      const stats = entry.isSymbolicLink() ? linkedFile(full, root) : statSync(full);
      if (!stats) notes.push(`${path} is left out: it is a link, but not to a file in ${folder}`);
      else if (stats.isDirectory()) {
        if (!existsSync(join(full, 'pyvenv.cfg'))) walk(full, ignoreFiles);
      } else if (entry.name === '.env') notes.push(`${path} is left out: secrets should not be stored in a ConfigMap`);
      else if (stats.isFile()) files.push({ path, bytes: stats.size, executable: (stats.mode & 0o100) !== 0 });
      if (files.length > MAX_FILES) {
        throw new InputError(
          `${folder} contains more than ${MAX_FILES} files; list ${path.split('/')[0]} in .gitignore`,
        );
      }
    }
  }

  walk(root, ignoreFilesAbove(root));
  return { files, notes };
}

function linkedFile(link: string, root: string): Stats | undefined {
  if (!existsSync(link)) return undefined;
  const target = pathFrom(root, realpathSync(link));
  const stats = statSync(link);
  return stats.isFile() && !target.startsWith('../') && !isAbsolute(target) ? stats : undefined;
}

function ignoreFileIn(folder: string, name = '.gitignore'): IgnoreFile[] {
  const path = join(folder, name);
  if (!existsSync(path) || !statSync(path).isFile()) return [];
  return [{ folder, rules: ignore({ ignorecase: false, allowRelativePaths: true }).add(readFileSync(path, 'utf8')) }];
}

/** The enclosing repository's ignore files, nearest first. They are not used if they ignore the requested folder itself. */
function ignoreFilesAbove(root: string): IgnoreFile[] {
  const found: IgnoreFile[] = [];
  let folder = root;
  while (!existsSync(join(folder, '.git'))) {
    if (dirname(folder) === folder) return [];
    folder = dirname(folder);
    found.push(...ignoreFileIn(folder));
  }
  found.push(...ignoreFileIn(folder, '.git/info/exclude'));
  return folder !== root && isIgnored(root, true, found) ? [] : found;
}

function isIgnored(path: string, isFolder: boolean, nearestFirst: IgnoreFile[]): boolean {
  for (const { folder, rules } of nearestFirst) {
    const { ignored, unignored } = rules.test(pathFrom(folder, path) + (isFolder ? '/' : ''));
    if (ignored || unignored) return ignored;
  }
  return false;
}
