import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';

/** Inherited by all that a child starts, so it finds those that left the process group, as torchrun's workers do. */
export const TAG_VARIABLE = 'TUNELET_PROCESS_TAG';

/** Process ids cannot wrap around in this time. */
const YOUNG_MS = 3000;
const ABORT_MS = { each: 500, children: 5000 };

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

function send(target: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(target, signal);
  } catch {
    // It has gone already.
    return false;
  }
}

/** Signals each process once. Returns whether any carried the tag. */
export function signalTree(tree: ProcessTree, signal: NodeJS.Signals): boolean {
  const tagged = taggedProcesses(tree);
  for (const target of [-tree.pid, ...tagged.filter((pid) => groupOf(pid) !== tree.pid)]) send(target, signal);
  return tagged.length > 0;
}

/** Python does under PYTHONFAULTHANDLER. */
function catchesAbort(pid: number): boolean {
  if (process.platform !== 'linux') {
    return /python/i.test(spawnSync('ps', ['-o', 'comm=', '-p', String(pid)], { encoding: 'latin1' }).stdout ?? '');
  }
  const [, mask = '0'] = /^SigCgt:\s*(\w+)/m.exec(readProc(`${pid}/status`)) ?? [];
  return ((BigInt(`0x${mask}`) >> BigInt(constants.signals.SIGABRT - 1)) & 1n) === 1n;
}

async function abortOne(pid: number): Promise<void> {
  if (!catchesAbort(pid)) return;
  try {
    writeFileSync(`/proc/${pid}/coredump_filter`, '0');
  } catch {
    // Then a core file, where those are switched on, has the process's memory in it.
  }
  send(pid, 'SIGABRT');
  send(pid, 'SIGCONT');
  const deadline = performance.now() + ABORT_MS.each;
  while (send(pid, 0) && !readProc(`${pid}/stat`).includes(') Z ') && performance.now() < deadline) await delay(2);
}

/**
 * Makes each Python process print its stack and die. All are stopped first, so that none reacts to another's death.
 * Then they print one at a time, the youngest first. When time is short, only the oldest few still do.
 */
export async function abortTree(tree: ProcessTree): Promise<void> {
  signalTree(tree, 'SIGSTOP');
  const children = taggedProcesses(tree).filter((pid) => pid !== tree.pid);
  const deadline = performance.now() + ABORT_MS.children;
  for (const [index, pid] of [...children.sort((a, b) => a - b).entries()].reverse()) {
    if (index < 2 || performance.now() < deadline) await abortOne(pid);
  }
  await abortOne(tree.pid);
}
