import { attempt, type RunOptions, run } from '../../../scripts/process.ts';

/** One Docker engine. */
export interface Engine {
  /** Its address, as in DOCKER_HOST. */
  host: string;
  /** The process, when the tests started it. */
  pid?: number;
}

export function dockerCommand({ host, pid }: Engine, args: string[]): string[] {
  // Debian's engine goes with Debian's client, which has BuildKit built in.
  return [pid === undefined ? 'docker' : '/usr/bin/docker', `--host=${host}`, ...args];
}

export function docker(engine: Engine, args: string[], options?: RunOptions): Promise<string> {
  return run(dockerCommand(engine, args), options);
}

export async function dockerSucceeds(engine: Engine, args: string[]): Promise<boolean> {
  return (await attempt(dockerCommand(engine, args))).code === 0;
}

export const hasImage = (engine: Engine, name: string): Promise<boolean> =>
  dockerSucceeds(engine, ['image', 'inspect', name]);

/** Builds with the usual arguments, and returns the image's id. */
export async function build(engine: Engine, args: string[]): Promise<string> {
  // The builder that the tests start has no network of its own.
  const network = engine.pid === undefined ? [] : ['--network=host'];
  return (await docker(engine, ['build', '--quiet', ...network, ...args], { env: { DOCKER_BUILDKIT: '1' } })).trim();
}
