import { type Outcome, REPORT_BOUNDS } from '../protocol/notices.ts';
import type { Exit, HostAnswer } from './contract.ts';

/** Ends an attempt, or fails a task, from any depth. */
export class Ending extends Error {
  readonly outcome: Outcome;

  constructor(kind: Outcome['kind'], reason: string, message: string) {
    super(message);
    this.outcome = { kind, reason, message: clip(message) };
  }
}

/** Keeps the start, which names the cause, and the end, where a traceback is most telling. */
export function clip(text: string, limit = REPORT_BOUNDS.message): string {
  if (text.length <= limit) return text;
  const gap = '\n[...]\n';
  const head = Math.floor(limit / 3);
  return (text.slice(0, head) + gap + text.slice(text.length - (limit - head - gap.length))).toWellFormed();
}

export const errorCode = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | undefined)?.code;
export const errorText = (error: unknown): string => (error instanceof Error ? error.message : String(error));

function volumeEnding(code: string | undefined, root: string, detail: string): Ending | undefined {
  if (code === 'ENOSPC' || code === 'EDQUOT') {
    const cure = 'Free or enlarge it, or lower checkpoints.keep.';
    return new Ending('Crashed', 'VolumeFull', `The volume that holds ${root} is full. ${cure}\n${detail}`);
  }
  if (code === 'EROFS') {
    return new Ending('Crashed', 'VolumeReadOnly', `The volume that holds ${root} is read-only.\n${detail}`);
  }
  return undefined;
}

/** What an error in the runner itself means for the attempt. */
export function outcomeOfError(error: unknown, root: string): Outcome {
  if (error instanceof Ending) return error.outcome;
  const detail = errorText(error);
  if (error instanceof Error && 'syscall' in error) {
    const other = new Ending('Crashed', 'VolumeError', `The folder ${root} cannot be used.\n${detail}`);
    return (volumeEnding(errorCode(error), root, detail) ?? other).outcome;
  }
  return new Ending('Crashed', 'RunnerError', (error instanceof Error && error.stack) || detail).outcome;
}

export function containerLost(memoryLimit: string | undefined): Ending {
  const hint = memoryLimit ? ` One cause is memory: its limit is ${memoryLimit}.` : '';
  return new Ending('Crashed', 'ContainerLost', `The trainable's container ended while it had work.${hint}`);
}

export interface Circumstances {
  root: string;
  /** The first word of the command line. */
  program: string;
  memoryLimit: string | undefined;
}

export function endingOfExit(exit: Exit, output: string, { program, memoryLimit }: Circumstances): Ending {
  const told = (cause: string): string => `${cause}\n${output}`.trimEnd();
  if (exit.outOfMemory) {
    const limit = memoryLimit ? ` Its limit is ${memoryLimit}.` : '';
    return new Ending('Crashed', 'OutOfMemory', told(`The trainable was killed for using too much memory.${limit}`));
  }
  if (exit.lost) return containerLost(memoryLimit);
  if (exit.error)
    return new Ending(
      'Broken',
      'InterpreterMissing',
      told(`The program "${program}" cannot be started: ${exit.error}.`),
    );
  const how = exit.signal ? `was killed by ${exit.signal}` : `exited with code ${exit.code}`;
  return new Ending('Crashed', 'ProcessExited', told(`The process ${how}.`));
}

/** What it means that a host gave `answer` in place of the one that was due. */
export function endingOfAnswer(answer: HostAnswer, circumstances: Circumstances): Ending {
  const { root } = circumstances;
  if (answer.type === 'exited') return endingOfExit(answer.exit, answer.output, circumstances);
  if (answer.type !== 'failed') {
    return new Ending('Crashed', 'TrainableError', `The trainable's process answered "${answer.type}" out of turn.`);
  }
  const detail = `${answer.message}\n${answer.traceback ?? ''}`.trimEnd();
  // A trainable also meets EROFS on a read-only root file system, which is no fault of the volume.
  const volume =
    answer.code === 'EROFS' && !detail.includes(root) ? undefined : volumeEnding(answer.code, root, detail);
  if (volume) return volume;
  if (answer.stage === 'call') return new Ending('Crashed', 'TrainableError', detail);
  return new Ending('Broken', answer.stage === 'load' ? 'LoadError' : 'InvalidResult', detail);
}
