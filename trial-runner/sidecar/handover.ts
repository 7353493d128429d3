import { cpSync, existsSync, mkdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { CODE_PATH, HANDOVER_PATH } from '../protocol/pod.ts';
import { errorText } from '../runner/outcomes.ts';
import type { SidecarConfig } from './config.ts';

/** A ConfigMap holds 1 MiB, so only a crafted archive comes near these. */
const MAX_CODE_BYTES = 256 * 1024 * 1024;
const MAX_CODE_ENTRIES = 50_000;
const PLAIN_TYPES = new Set(['File', 'OldFile', 'Directory', 'SymbolicLink']);

export async function unpackCode(archive: string, dir: string): Promise<void> {
  const { extractSync } = await import('tar');
  mkdirSync(dir, { recursive: true });
  let bytes = 0;
  let entries = 0;
  let refusal: string | undefined;
  try {
    // `strict` turns what tar would skip into an error: a path that leaves the folder, by `..` or through a link.
    extractSync({
      file: archive,
      cwd: dir,
      strict: true,
      preserveOwner: false,
      filter(path, entry) {
        bytes += entry.size;
        if (!PLAIN_TYPES.has(entry.type))
          refusal ??= `${path} is a ${entry.type}, and not a file, folder or symbolic link`;
        if (bytes > MAX_CODE_BYTES || ++entries > MAX_CODE_ENTRIES)
          refusal ??= 'it contains over 256 MiB or 50,000 files';
        // The trainable may be any user, and may write beside its sources.
        entry.mode = entry.type === 'Directory' || (entry.mode ?? 0) & 0o111 ? 0o777 : 0o666;
        return refusal === undefined;
      },
    });
  } catch (error) {
    refusal ??= errorText(error);
  }
  if (entries === 0) refusal ??= 'it is empty, or not a gzipped tar';
  if (refusal) throw new Error(`The archive that spec.code names cannot be unpacked: ${refusal}`);
}

/** Where programs start, when the experiment brings its own `code`. */
export function codeDir({ handover, codeArchive }: SidecarConfig['paths']): string | undefined {
  return existsSync(codeArchive) ? join(handover, relative(HANDOVER_PATH, CODE_PATH)) : undefined;
}

export const hostsDir = ({ handover }: SidecarConfig['paths']): string => join(handover, 'hosts');

/** Puts the hosts and the user's code in the folder that both containers mount. */
export async function handOver(paths: SidecarConfig['paths']): Promise<void> {
  cpSync(paths.hosts, hostsDir(paths), { recursive: true });
  const code = codeDir(paths);
  if (code) await unpackCode(paths.codeArchive, code);
}
