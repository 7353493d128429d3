import { buildArguments, type Recipe } from './recipes.ts';

export interface ImageBuild {
  builder: string;
  /** With its registry and tag. */
  name: string;
  platforms: string[];
  push: boolean;
  /** Each is NAME=VALUE. */
  buildArg: string[];
}

export interface BuildCommand {
  argv: string[];
  mayFail?: boolean;
}

/** The wanted platforms that the image is made for. If there is none, the user knows better. */
export function platformsFor(recipe: Recipe, wanted: string[]): string[] {
  const shared = wanted.filter((platform) => recipe.platforms?.includes(platform) ?? true);
  return shared.length > 0 ? shared : wanted;
}

/** What builds one image, and pushes it on request. Several platforms go under one name, as an image index. */
export function imageCommands(recipe: Recipe, build: ImageBuild): BuildCommand[] {
  const { builder, name, platforms, push, buildArg } = build;
  const flags = [
    `--platform=${platforms.join(',')}`,
    ...buildArg.map((it) => `--build-arg=${it}`),
    ...buildArguments(recipe),
  ];
  const command = (...args: string[]): BuildCommand => ({ argv: [builder, ...args] });
  const pushing = (...args: string[]): BuildCommand[] => (push ? [command(...args)] : []);
  if (platforms.length === 1) return [command('build', `--tag=${name}`, ...flags), ...pushing('push', name)];
  if (!/(podman|buildah)[^/]*$/.test(builder))
    return [command('buildx', 'build', `--tag=${name}`, push ? '--push' : '--load', ...flags)];
  return [
    // A build adds to an index that exists, and refuses a name that an image has.
    { ...command('manifest', 'rm', name), mayFail: true },
    { ...command('rmi', name), mayFail: true },
    command('build', `--manifest=${name}`, ...flags),
    ...pushing('manifest', 'push', '--all', name, `docker://${name}`),
  ];
}
