/** A fault in what the user gave. The command line prints its message, without a stack, and exits with code 2. */
export class InputError extends Error {
  override readonly name = 'InputError';
  readonly exitCode = 2;
}

/** One error for all that is wrong with a file. */
export function refusalOf(subject: string, problems: string[]): InputError {
  return new InputError([`${subject}:`, ...problems.map((problem) => `  ${problem}`)].join('\n'));
}
