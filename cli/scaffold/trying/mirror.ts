import {
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';

const MAX_BYTES = 1024 ** 3;
const MAX_FILE_BYTES = 128 * 1024 ** 2;
const MAX_FILES = 20_000;

const LEFT_OUT = /^(__pycache__|tunelet-runs)$/;
/** Some scripts find their project's root by these. */
const MARKERS = ['.git', '.project-root', 'pyproject.toml', 'setup.py', '.env'];

export const looksLikeOutput = (path: string): boolean =>
  /\.(pth?|ckpt|safetensors|keras|onnx|pth\.tar|log)$|model|checkpoint|weights|tfevents/i.test(basename(path));

export const isInside = (folder: string, path: string): boolean => relative(folder, path).split(sep)[0] !== '..';

/** A copy of the user's folders, each at its own absolute path under a root, so that `../data` still leads somewhere. */
export class Mirror {
  /** The originals that were too large to copy, and are linked instead. */
  readonly linked: string[] = [];
  readonly #root: string;
  readonly #copied = new Map<string, number>();
  #bytes = 0;
  #entries = 0;

  constructor(root: string) {
    this.#root = root;
  }

  pathOf(original: string): string {
    return join(this.#root, original);
  }

  /** Breadth first, so that the code is copied before the limits are reached in the data. */
  add(original: string): void {
    const queue = [original];
    mkdirSync(dirname(this.pathOf(original)), { recursive: true });
    const followed = new Set<string>();
    for (const path of queue) {
      try {
        for (const inner of this.#copy(path, followed)) queue.push(inner);
      } catch (error) {
        // The script could not read these either.
        if (!/^(EACCES|ENOENT|ELOOP)$/.test((error as NodeJS.ErrnoException).code ?? '')) throw error;
      }
    }
  }

  addMarkersAbove(folder: string): void {
    for (const path of MARKERS.map((name) => join(folder, name)).filter(existsSync)) this.add(path);
    if (dirname(folder) !== folder) this.addMarkersAbove(dirname(folder));
  }

  /** The files that are new or changed, as paths from an original folder. */
  changes(from: string, folder = this.#root): string[] {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return LEFT_OUT.test(entry.name) ? [] : this.changes(from, path);
      return entry.isFile() && this.#copied.get(path) !== statSync(path).mtimeMs
        ? [relative(this.pathOf(from), path)]
        : [];
    });
  }

  /** Returns what is inside, to be copied later. A link's target is copied, since a write would go through the link. */
  #copy(path: string, followed: Set<string>): string[] {
    const [copy, name, stats] = [this.pathOf(path), basename(path), statSync(path)];
    const existing = lstatSync(copy, { throwIfNoEntry: false });
    if (LEFT_OUT.test(name) || (existing && !existing.isDirectory()) || isInside(dirname(this.#root), path)) return [];
    if (stats.isFile()) {
      if (stats.size < 1024 ** 2 || (stats.size <= MAX_FILE_BYTES && this.#bytes + stats.size <= MAX_BYTES)) {
        copyFileSync(path, copy, constants.COPYFILE_FICLONE);
        this.#copied.set(copy, statSync(copy).mtimeMs);
        this.#bytes += stats.size;
      } else if (!looksLikeOutput(name)) {
        // The script may write a model again, which through a link would destroy the user's own.
        this.#link(path);
      }
      return [];
    }
    if (!stats.isDirectory() || followed.has(realpathSync(path))) return [];
    const names = name === '.git' ? [] : readdirSync(path);
    const isInstalled = name === 'node_modules' || names.includes('pyvenv.cfg') || names.includes('conda-meta');
    if (!existing && isInstalled) symlinkSync(path, copy);
    else if (!existing && followed.size > 0 && (this.#entries + names.length > MAX_FILES || this.#bytes > MAX_BYTES))
      this.#link(path);
    else {
      followed.add(realpathSync(path));
      this.#entries += names.length;
      mkdirSync(copy, { recursive: true });
      return names.map((inner) => join(path, inner));
    }
    return [];
  }

  #link(path: string): void {
    symlinkSync(path, this.pathOf(path));
    this.linked.push(path);
  }
}
