import { opendirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { GROUP } from '../api/names.ts';
import type { Spec } from '../api/spec.ts';
import { CODE_FILE, CONFIG_FILE, moduleFiles, referencesIn } from './code-references.ts';

export interface CodeFile {
  /** Relative to the launch folder. */
  path: string;
  text: string;
  isConfig: boolean;
  modifiedAt: number;
}

// Past these, a file is data, and a folder or a project is too large to follow further.
const MAX_FILE_BYTES = 1024 * 1024;
const MAX_TOTAL_BYTES = 16 * MAX_FILE_BYTES;
const MAX_FOLDER_ENTRIES = 2000;
const MAX_LOOK_UPS = 100_000;
const INSTALLED = /(^|\/)(node_modules|site-packages)\//;

/**
 * The trainable's entry point, and the local modules and config files that it names, directly or through others.
 * It follows names and never searches the launch folder, so data and outputs there cost nothing.
 */
export function readCodeFiles(spec: Spec, cwd: string): CodeFile[] {
  const { node, python, command = [] } = spec.trainable;
  const target = node?.replace(/#.*/s, '') ?? python?.replace(/:[^:]*$/, '');
  const entries = target === undefined ? command : [target, ...(CODE_FILE.test(target) ? [] : moduleFiles(target))];
  const roots = new Set([resolve(cwd), resolve(cwd, 'src')]);
  const seen = new Set<string>();
  const found: CodeFile[] = [];
  let bytes = 0;

  function add(path: string): boolean {
    if (seen.has(path) || seen.size >= MAX_LOOK_UPS || bytes > MAX_TOTAL_BYTES) return false;
    seen.add(path);
    const file = INSTALLED.test(relative(cwd, path)) ? undefined : readCodeFile(path, cwd);
    if (!file) return false;
    found.push(file);
    bytes += file.text.length;
    return true;
  }
  function follow(text: string, file: string, folder: string): void {
    const { files, folders } = referencesIn(text, file);
    for (const base of new Set([folder, ...roots])) {
      for (const name of files) if (add(resolve(base, name)) && !file) roots.add(dirname(resolve(base, name)));
      for (const path of [...folders].map((name) => resolve(base, name))) {
        // The launch folder itself may have any number of outputs in it.
        if (!seen.has(`${path}/`)) configFilesIn(path, !roots.has(path)).forEach(add);
        seen.add(`${path}/`);
      }
    }
  }

  for (const entry of entries) if (add(resolve(cwd, entry))) roots.add(dirname(resolve(cwd, entry)));
  follow(command.join(' '), '', resolve(cwd));
  if (found.every(({ isConfig }) => isConfig)) return found;
  const choices = spec.parameters.map(({ choice }) => choice);
  follow(`${JSON.stringify([spec.config, choices])} ${spec.configText ?? ''}`, 'spec', resolve(cwd));
  // The list grows while it is read.
  for (const { path, text } of found) follow(text, path, dirname(resolve(cwd, path)));
  return found;
}

/** All of the trainable's code as one text, for validation. Undefined when its entry point is not on this machine. */
export function codeText(spec: Spec, cwd: string): string | undefined {
  const files = readCodeFiles(spec, cwd);
  return files.every(({ isConfig }) => isConfig) ? undefined : files.map(({ text }) => text).join('\n\n');
}

function readCodeFile(path: string, cwd: string): CodeFile | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > MAX_FILE_BYTES) return undefined;
    const text = new TextDecoder().decode(readFileSync(path)).replaceAll('\r\n', '\n');
    const isConfig = CONFIG_FILE.test(path);
    // An experiment file is not code: its budget may be raised, and any other edit is refused.
    const counts = isConfig ? !text.includes(`${GROUP}/v`) : CODE_FILE.test(path) || text.startsWith('#!');
    return counts ? { path: relative(cwd, path), text, isConfig, modifiedAt: stats.mtimeMs } : undefined;
  } catch {
    // A word that is no usable path, or a file that the trainable cannot read either.
    return undefined;
  }
}

function configFilesIn(root: string, withSubfolders: boolean): string[] {
  const files: string[] = [];
  const folders = [root];
  let left = MAX_FOLDER_ENTRIES;
  for (const folder of folders) {
    try {
      const listing = opendirSync(folder);
      for (let entry = listing.readSync(); entry && left > 0; entry = listing.readSync(), left--) {
        if (entry.isDirectory() && withSubfolders) folders.push(join(folder, entry.name));
        else if (CONFIG_FILE.test(entry.name)) files.push(join(folder, entry.name));
      }
      listing.closeSync();
    } catch {
      // It is not a folder, or cannot be listed.
    }
  }
  return files;
}
