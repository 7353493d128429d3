import { rmSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Experiment } from '../api/experiment.ts';
import { EditInbox, type EditReply, type EditRequest } from './edit-inbox.ts';
import { EXPERIMENT_FILE, RunFolder, readExperiment } from './folder.ts';
import { liveHolder, lockFolder } from './lock.ts';
import { type Edit, edited } from './open-run.ts';
import { makeScratch } from './run.ts';
import { RunRefused } from './run-refused.ts';

const POLL_MS = 100;
const PATIENCE_MS = 30_000;

function storedIn(dir: string): NonNullable<ReturnType<typeof readExperiment>> {
  const stored = readExperiment(dir);
  if (!stored) throw new RunRefused(`${dir} is not a run's folder: it has no ${EXPERIMENT_FILE}`);
  return stored;
}

/** No run can start in the folder until `use` is done. */
export async function whileLocked(dir: string, use: () => void): Promise<void> {
  const scratch = makeScratch();
  let unlock: (() => void) | undefined;
  try {
    unlock = await lockFolder(dir, join(scratch, 'lock'), (peer) => new EditInbox().receive(peer));
    use();
  } finally {
    unlock?.();
    rmSync(scratch, { recursive: true, force: true });
  }
}

function store(dir: string, change: (stored: Experiment) => Edit): void {
  const stored = storedIn(dir);
  const folder = new RunFolder(dir, stored);
  try {
    folder.refresh();
    folder.startWriting(edited(stored.experiment, change(stored.experiment)));
  } finally {
    folder.close();
  }
}

/** A process that is ending, or is from a release that takes no edits, closes the connection. */
function send(socket: string, request: EditRequest): Promise<EditReply> {
  const reply = json(connect(socket).end(JSON.stringify(request))) as Promise<EditReply>;
  return reply.catch(() => ({ result: 'again' }));
}

/** Returns whether a running process has taken the edit. Otherwise it is stored for the next run. */
export async function editRun(dir: string, change: (stored: Experiment) => Edit): Promise<boolean> {
  for (const until = Date.now() + PATIENCE_MS; Date.now() < until; await sleep(POLL_MS)) {
    const holder = await liveHolder(dir);
    if (!holder) {
      await whileLocked(dir, () => store(dir, change));
      return false;
    }
    const { experiment } = storedIn(dir);
    const reply = await send(holder.socket, { ...change(experiment), generation: experiment.metadata.generation ?? 1 });
    if (reply.result === 'refused') throw new RunRefused(reply.message);
    if (reply.result === 'taken') return true;
  }
  throw new RunRefused(
    `The run in ${dir} takes no edits now. Stop it with \`tunelet suspend\` or Ctrl-C, and try again.`,
  );
}
