import { readFileSync } from 'node:fs';

/**
 * Whether any socket of this machine or pod has that port, or had it in the last minute. Undefined where that cannot be
 * seen. To try the port instead could take it from the rank that is about to listen there.
 */
export function isPortUsed(port: number): boolean | undefined {
  const end = `:${port.toString(16).toUpperCase().padStart(4, '0')} `;
  const tables = ['/proc/net/tcp', '/proc/net/tcp6'].flatMap((path) => {
    try {
      return [readFileSync(path, 'latin1')];
    } catch {
      return [];
    }
  });
  // A sandbox such as gVisor may list no socket at all.
  if (!tables.some((table) => /^\s*\d+: /m.test(table))) return undefined;
  return tables.some((table) => table.includes(end));
}
