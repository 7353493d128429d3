import { hasClass, type Reason } from '../../reasons/table.ts';
import { type Outcome, REPORT_BOUNDS } from '../protocol/notices.ts';
import type { Exit, HostAnswer } from './contract.ts';
import { permissionAdvice } from './permissions.ts';

/** An outcome's kind follows from its reason's class. Only a halt gives `Paused` or `Stopped`, with its own reason. */
const KINDS = [
  ['completed', 'Completed'],
  ['disruption', 'Disrupted'],
  ['diverged', 'Diverged'],
  ['crash', 'Crashed'],
  ['volume', 'Crashed'],
  ['permanent', 'Broken'],
] as const;

export function outcomeOf(reason: Reason<(typeof KINDS)[number][0]>, message?: string): Outcome {
  const kind = KINDS.find(([name]) => hasClass(reason, name))?.[1];
  if (!kind) throw new Error(`no attempt can end with the reason ${reason}`);
  return { kind, reason, ...(message !== undefined && { message: clip(message) }) };
}

/** Throw it to end an attempt, or to fail a task, with that outcome. */
export class OutcomeError extends Error {
  readonly outcome: Outcome;

  constructor(outcome: Outcome) {
    super(outcome.message);
    this.outcome = outcome;
  }
}

/** Keeps the start, which names the cause, and the end, which is the most useful part of a traceback. */
export function clip(text: string, limit = REPORT_BOUNDS.message): string {
  if (text.length <= limit) return text;
  const gap = '\n[...]\n';
  const head = Math.floor(limit / 3);
  return (text.slice(0, head) + gap + text.slice(text.length - (limit - head - gap.length))).toWellFormed();
}

export const errorCode = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | undefined)?.code;
export const errorText = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export function volumeOutcome(code: string | undefined, root: string, detail: string): Outcome | undefined {
  if (code === 'ENOSPC' || code === 'EDQUOT') {
    const solution = 'Free or enlarge it, or lower checkpoints.keep.';
    return outcomeOf('VolumeFull', `The volume that holds ${root} is full. ${solution}\n${detail}`);
  }
  if (code === 'EROFS') return outcomeOf('VolumeReadOnly', `The volume that holds ${root} is read-only.\n${detail}`);
  return undefined;
}

/** What an error in the runner itself means for the attempt. */
export function outcomeOfError(error: unknown, root: string): Outcome {
  if (error instanceof OutcomeError) return error.outcome;
  const detail = errorText(error);
  if (error instanceof Error && 'syscall' in error) {
    const other = outcomeOf('VolumeError', `The folder ${root} cannot be used.${permissionAdvice(error)}\n${detail}`);
    return volumeOutcome(errorCode(error), root, detail) ?? other;
  }
  return outcomeOf('RunnerError', (error instanceof Error && error.stack) || detail);
}

export function containerLost(memoryLimit: string | undefined): Outcome {
  const hint = memoryLimit ? ` One possible cause is memory: its limit is ${memoryLimit}.` : '';
  return outcomeOf('ContainerLost', `The trainable's container ended while it had work.${hint}`);
}

/** What the messages about a process need to know. */
export interface ProcessFacts {
  root: string;
  /** The first word of the command line. */
  program: string;
  memoryLimit: string | undefined;
}

export function outcomeOfExit(exit: Exit, output: string, { program, memoryLimit }: ProcessFacts): Outcome {
  const withOutput = (cause: string): string => `${cause}\n${output}`.trimEnd();
  const where = exit.rank === undefined ? '' : ` in pod ${exit.rank}`;
  if (exit.unseen) return outcomeOf('CheckpointMissing', exit.unseen);
  if (exit.outOfMemory) {
    const limit = memoryLimit ? ` Its limit is ${memoryLimit}.` : '';
    return outcomeOf('OutOfMemory', withOutput(`The trainable${where} was killed for using too much memory.${limit}`));
  }
  if (exit.lost) return containerLost(memoryLimit);
  if (exit.error) {
    return outcomeOf(
      'InterpreterMissing',
      withOutput(`The program "${program}"${where} cannot be started: ${exit.error}.`),
    );
  }
  const how = exit.signal ? `was killed by ${exit.signal}` : `exited with code ${exit.code}`;
  return outcomeOf('ProcessExited', withOutput(`The process${where} ${how}.`));
}

/** What it means that a host gave `answer` instead of the expected one. */
export function outcomeOfAnswer(answer: HostAnswer, facts: ProcessFacts): Outcome {
  if (answer.type === 'exited') return outcomeOfExit(answer.exit, answer.output, facts);
  if (answer.type !== 'failed') {
    return outcomeOf('TrainableError', `The trainable's process gave the unexpected answer "${answer.type}".`);
  }
  const code = answer.code && !answer.message.includes(answer.code) ? ` (${answer.code})` : '';
  const detail = `${answer.message}${code}\n${answer.traceback ?? ''}`.trimEnd();
  const reasons = {
    call: 'TrainableError',
    load: 'LoadError',
    result: 'InvalidResult',
    reconfigure: 'CannotReconfigure',
  } as const;
  return outcomeOf(reasons[answer.stage], detail);
}
