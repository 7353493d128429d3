import { readFileSync } from 'node:fs';

/** A row of the kernel's table: its number, and the local and the remote address, each with its port. */
const SOCKET = /^\s*\d+: \w+:(\w{4}) (\w+):\w{4} /gm;
/** No address, ::1, and 127.0.0.1 also within IPv6. The kernel writes each group of four bytes backwards. */
const NOT_A_POD = /^0+$|^0+1000000$|0100007F$/;

function socketTables(): string {
  const read = (path: string): string => {
    try {
      return readFileSync(path, 'latin1');
    } catch {
      return '';
    }
  };
  return read('/proc/net/tcp') + read('/proc/net/tcp6');
}

/**
 * Whether ranks have met at that port in the last minute. In a pod, processes that meet on loopback leave the other pods
 * out. Undefined where no socket can be seen, as on macOS and under gVisor. To try the port instead could take it from the
 * rank that is about to listen there.
 */
export function haveMet(port: number, onLoopback: boolean, tables = socketTables()): boolean | undefined {
  const sockets = [...tables.matchAll(SOCKET)];
  if (sockets.length === 0) return undefined;
  const hex = port.toString(16).toUpperCase().padStart(4, '0');
  return sockets.some(([row, own, remote = '']) => {
    const hasPort = own === hex || row.endsWith(`:${hex} `);
    return hasPort && (onLoopback || !NOT_A_POD.test(remote));
  });
}
