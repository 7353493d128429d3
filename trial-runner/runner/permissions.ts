import { type Stats, statSync } from 'node:fs';
import { dirname } from 'node:path';

/** The folder that refused: the nearest above `path` that can be seen. */
function folderAbove(path: string): [string, Stats] | undefined {
  const dir = dirname(path);
  try {
    return [dir, statSync(dir)];
  } catch {
    return dir === path ? undefined : folderAbove(dir);
  }
}

/** Sentences to add to a message, if the error is about permissions. Only settings that work with every driver are named. */
export function permissionAdvice({ code, path }: Error & { code?: string; path?: string }): string {
  const folder = (code === 'EACCES' || code === 'EPERM') && path !== undefined && folderAbove(path);
  if (!folder) return '';
  const [dir, { uid, gid, mode }] = folder;
  const user = process.getuid?.();
  const settings = [
    ...(uid !== user && mode & 0o200 ? [`runAsUser: ${uid}`] : []),
    ...(mode & 0o020 && !process.getgroups?.().includes(gid) ? [`supplementalGroups: [${gid}]`] : []),
  ];
  const inTemplate = settings.length > 0 ? `, or in a pod set ${settings.join(' or ')} in its securityContext` : '';
  return (
    ` ${dir} has the owner ${uid}:${gid} and the mode ${(mode & 0o777).toString(8)}, and Tunelet runs as user ${user}.` +
    ` Let that user write there, with chown or the volume's mount options${inTemplate}.` +
    ' Most ReadWriteMany drivers ignore fsGroup.'
  );
}
