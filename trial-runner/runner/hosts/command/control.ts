import { randomBytes } from 'node:crypto';
import { chmodSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** What a script prints when it waits. Its ranks may all print it, since the number identifies a repeat. */
const READY = /tunelet:ready (\d{1,12})(?!\d)/;
/** A slow rank may still be reading an answer when the first has asked again. */
const KEPT_ANSWERS = 16;

export function readyNumber(line: string): number | undefined {
  const number = READY.exec(line)?.[1];
  return number === undefined ? undefined : Number(number);
}

export const newControlDir = (runDir: string): string => join(runDir, `command-${randomBytes(4).toString('hex')}`);

/** The folder through which one run of a command gets its config and its answers. The script may be another user. */
export class ControlFolder {
  readonly path: string;
  readonly configFile: string;

  constructor(path: string, config: string) {
    mkdirSync(path, { recursive: true });
    this.path = path;
    chmodSync(this.path, 0o755);
    this.configFile = this.#put('config.json', config);
  }

  /** A folder to save into, or an empty text to continue without saving. */
  answer(number: number, dir: string): void {
    this.#put(String(number), dir);
    rmSync(join(this.path, String(number - KEPT_ANSWERS)), { force: true });
  }

  remove(): void {
    rmSync(this.path, { recursive: true, force: true });
  }

  /** The script polls, so a file must appear with all its contents at once. */
  #put(name: string, text: string): string {
    const draft = join(this.path, '.draft');
    writeFileSync(draft, text);
    chmodSync(draft, 0o644);
    renameSync(draft, join(this.path, name));
    return join(this.path, name);
  }
}
