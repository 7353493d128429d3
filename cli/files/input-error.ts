/** An error in the user's input. The command line prints its message, without a stack, and exits with code 2. */
export class InputError extends Error {
  override readonly name = 'InputError';
  readonly exitCode = 2;
}

/** One error that lists all the problems. */
export function invalidInput(subject: string, problems: string[]): InputError {
  return new InputError([`${subject}:`, ...problems.map((problem) => `  ${problem}`)].join('\n'));
}
