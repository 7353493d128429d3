import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

/** Inherited by all that a child starts, so it finds those that left the process group, as torchrun's workers do. */
export const TAG_VARIABLE = 'TUNELET_PROCESS_TAG';

/** Process ids cannot wrap around in this time. */
const YOUNG_MS = 3000;

export interface ProcessTree {
  /** The first process, and so the group. */
  pid: number;
  tag: string;
  startedAt: number;
}

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'latin1');
  } catch {
    // It has exited, or is another user's.
    return '';
  }
}

function taggedProcesses({ pid, tag, startedAt }: ProcessTree): number[] {
  const mark = `${TAG_VARIABLE}=${tag}`;
  if (process.platform !== 'linux') {
    const table = execFileSync('ps', ['-axEww', '-o', 'pid=,command='], { encoding: 'latin1', maxBuffer: 2 ** 28 });
    return table.split('\n').flatMap((row) => (row.includes(mark) ? [Number.parseInt(row, 10)] : []));
  }
  // Short trials end many times a second, so for them only the ids that were assigned since their start are checked.
  const newest = Number(readProc('loadavg').split(' ')[4]);
  const oldest = performance.now() - startedAt < YOUNG_MS && newest >= pid ? pid : 1;
  const candidates = readdirSync('/proc').map(Number);
  return candidates.filter((other) => other >= oldest && readProc(`${other}/environ`).includes(mark));
}

function groupOf(pid: number): number {
  const stat = readProc(`${pid}/stat`);
  return Number(stat.slice(stat.lastIndexOf(')')).split(' ')[3]);
}

/** Signals each process once. Returns whether any carried the tag. */
export function signalTree(tree: ProcessTree, signal: NodeJS.Signals): boolean {
  const tagged = taggedProcesses(tree);
  for (const target of [-tree.pid, ...tagged.filter((pid) => groupOf(pid) !== tree.pid)]) {
    try {
      process.kill(target, signal);
    } catch {
      // It has gone already.
    }
  }
  return tagged.length > 0;
}
