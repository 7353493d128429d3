/** A local run cannot start with this folder or on this machine. Nothing has been changed. */
export class RunRefused extends Error {
  override readonly name = 'RunRefused';
  readonly exitCode = 2;
}
