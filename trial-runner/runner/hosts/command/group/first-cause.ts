import type { Exit } from '../../../contract.ts';

// When one rank fails, the others soon fail too, and may even exit first. Their errors show that they only followed.

/** What gloo, NCCL and PyTorch's store say when another rank has gone. */
const PEER_ERROR =
  /Connection (closed|reset) by peer|Broken pipe|remote process exited|Dist(Network|Store)Error|collective operation timeout|Timed out waiting/;
/** torchrun prints its summary after the rank's own traceback. */
const ERROR_CHARACTERS = 8000;

const EXCEPTION = /\b[A-Z]\w*(?:Error|Exception): \S.*/g;

export interface Failure extends Exit {
  rank: number;
  followsAnother: boolean;
}

export function failureOf(rank: number, exit: Exit, output: string): Failure {
  const followsAnother =
    exit.code !== undefined && !exit.outOfMemory && PEER_ERROR.test(output.slice(-ERROR_CHARACTERS));
  return { ...exit, rank, followsAnother };
}

/** A pod's last exception that follows no other rank's. Those of its other processes, and torchrun's summary, come after it. */
export function ownException(output: string): string | undefined {
  return output
    .match(EXCEPTION)
    ?.findLast((line) => !PEER_ERROR.test(line))
    ?.slice(0, 500);
}

/** `failures` are in the order in which they were seen. A lost pod explains all that follows it, however late it is noticed. */
export function firstCause(failures: Failure[]): Failure | undefined {
  return failures.find(({ lost }) => lost) ?? failures.find(({ followsAnother }) => !followsAnother) ?? failures[0];
}
