import { spawnSync } from 'node:child_process';

/**
 * The command that runs `argv` in new namespaces, such as `--mount`. They belong to a new user namespace, in which any
 * user is root. Root gets one too, so that no test comes to depend on being root on the machine.
 */
export function unshared(namespaces: string[], argv: string[]): [string, ...string[]] {
  return ['unshare', '--map-root-user', ...namespaces, ...argv];
}

/** Whether this user may mount a file system in a namespace. Some distributions and containers forbid it. */
export function canMount(): boolean {
  const [program, ...args] = unshared(['--mount'], ['true']);
  return spawnSync(program, args).status === 0;
}
