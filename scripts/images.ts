// `npm run images`: builds the release's images with docker, podman or buildah, and pushes them on request.
import { join } from 'node:path';
import { Command, Option } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { imageCommands, platformsFor } from './image-commands.ts';
import { ROOT } from './paths.ts';
import { attempt, onPath, reportFailure, run, say } from './process.ts';
import { AMD64, ARM64, PRODUCT_IMAGES, type Recipe } from './recipes.ts';

const BUILDERS = ['docker', 'podman', 'buildah'];

interface Options {
  registry: string;
  tag: string;
  push?: boolean;
  only: (keyof typeof PRODUCT_IMAGES)[];
  builder?: string;
  platform?: string;
  buildArg?: string[];
}

/** Returns the images that had to go without arm64. */
export async function buildImages(options: Options & { builder: string }): Promise<string[]> {
  const { registry, tag, push = false, only, builder, platform, buildArg = [] } = options;
  const incomplete: string[] = [];
  for (const recipe of only.map((which): Recipe => PRODUCT_IMAGES[which])) {
    const name = `${registry.replace(/\/$/, '')}/${recipe.name}:${tag}`;
    const build = async (platforms: string[]): Promise<void> => {
      say(`Building ${name} for ${platforms.join(' and ')}`);
      for (const { argv, mayFail } of imageCommands(recipe, { builder, name, platforms, push, buildArg }))
        await (mayFail ? attempt(argv) : run(argv, { show: true }));
    };
    const platforms = platformsFor(recipe, platform?.split(',') ?? [AMD64, ARM64]);
    await build(platforms).catch((error) => {
      if (platform || platforms.length === 1) throw error;
      incomplete.push(name);
      return build([AMD64]);
    });
  }
  return incomplete;
}

async function main({ builder = BUILDERS.find(onPath), ...options }: Options): Promise<void> {
  if (!builder) throw new Error(`Building images needs one of ${BUILDERS.join(', ')} on PATH`);
  await run([process.execPath, join(ROOT, 'scripts/build.ts')], { show: true });
  for (const name of await buildImages({ ...options, builder }))
    say(`Warning: ${name} runs only on ${AMD64}: its build for ${ARM64} failed. See docs/operating.md#images.`);
  const { registry, tag, push } = options;
  const values = `--set images.registry=${registry}${tag === manifest.version ? '' : ` --set-string images.tag=${tag}`}`;
  const install = `helm install tunelet charts/tunelet --namespace tunelet-system --create-namespace ${values}`;
  say(push ? `Pushed. To install:\n${install}` : 'Built. With --push they go to the registry.');
}

const names = Object.keys(PRODUCT_IMAGES);
const command = new Command('npm run images --')
  .requiredOption('--registry <prefix>', 'where the images go, such as registry.example/ml')
  .option('--tag <tag>', 'their tag', manifest.version)
  .option('--push', 'push each image')
  .addOption(new Option('--only <images...>', 'which to build').choices(names).default(names))
  .option('--builder <program>', `by default the first of ${BUILDERS.join(', ')} on PATH`)
  .option('--platform <platforms>', `with commas (default: ${AMD64}, and ${ARM64} where the builder can)`)
  .option('--build-arg <settings...>', 'such as NODE_IMAGE=mirror.example/node:24-bookworm-slim')
  .action(main);
if (import.meta.main) await command.parseAsync().catch(reportFailure);
